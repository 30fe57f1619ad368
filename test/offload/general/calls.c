// Regions, barriers and queries mean the same behind pointers and in recursion as anywhere else.
#include "../device/device_test.h"

#pragma omp begin declare target
typedef struct {
  long words[20];
} Large;

static void count_threads(int *count) {
#pragma omp parallel num_threads(3)
#pragma omp atomic
  ++*count;
}

static void want_two(int *unused) {
  (void)unused;
  omp_set_num_threads(2);
}

static void rotate(int *slots) {
  const int me = omp_get_thread_num(), next = slots[(me + 1) % omp_get_num_threads()];
#pragma omp barrier
  slots[me] = next;
#pragma omp barrier
}

static void broadcast(int *slots) {
  int chosen[2] = {-1, -1};
#pragma omp single copyprivate(chosen)
  chosen[1] = slots[0];
  slots[omp_get_thread_num()] += 10 * chosen[1];
}

static Large squares(int first) {
  Large result;
  for (int i = 0; i < 20; ++i)
    result.words[i] = (long)(first + i) * (first + i);
  return result;
}

// NOLINTBEGIN(misc-no-recursion)
static void rotate_often(int *slots, int times) {
  if (times == 0)
    return;
  rotate_often(slots, times / 2);
  rotate_often(slots, times / 2);
  if (times % 2)
    rotate(slots);
}

static int regions_in_a_tree(int depth) {
  int count = 0;
  count_threads(&count);
  return depth ? count + regions_in_a_tree(depth - 1) * regions_in_a_tree(0) : count;
}
// NOLINTEND(misc-no-recursion)

typedef struct Step {
  int (*apply)(const struct Step *, int);
} Step;
static int twice(const Step *step, int x) { return 2 * step[1].apply(step + 1, x); }
static int less_one(const Step *step, int x) { return step[1].apply(step + 1, x) - 1; }
static int same(const Step *step, int x) { return step ? x : 0; }

static int interpret(const char *program) {
  const void *const labels[] = {&&end, &&add, &&triple};
  int value = 0;
add:
  value += 1;
  goto *labels[*program++];
triple:
  value *= 3;
  goto *labels[*program++];
end:
  return value;
}

void (*volatile actions[])(int *) = {count_threads, want_two, rotate, broadcast};
Large (*volatile maker)(int) = squares;
#pragma omp end declare target

int main(int argc, char **argv) {
  (void)argv;
#pragma omp target thread_limit(8)
  {
    NOTE_DEVICE();
    int count = 0, slots[8] = {1, 2, 3, 4, 5};
    actions[0](&count);
#pragma omp parallel if (argc > 5)
    actions[0](&count);
    EXPECT(count == 6);

    const Large shared = maker(argc);
#pragma omp parallel num_threads(5)
    {
      actions[2](slots);
      actions[3](slots);
      EXPECT(shared.words[omp_get_thread_num()] == squares(1).words[omp_get_thread_num()]);
    }
    EXPECT(slots[0] == 22 && slots[3] == 25 && slots[4] == 21);

    actions[1](&count);
#pragma omp parallel reduction(+ : count)
    count += omp_get_num_threads();
    EXPECT(count == 10);
  }

#pragma omp target thread_limit(8)
  {
    int slots[8] = {0, 1, 2, 3, 4};
#pragma omp parallel num_threads(5)
    rotate_often(slots, 6 + argc);
    EXPECT(slots[0] == 2 && slots[4] == 1);
    EXPECT(regions_in_a_tree(1 + argc) == 39);
  }

#pragma omp target
  {
    Step steps[13];
    for (int i = 0; i < 12; ++i)
      steps[i].apply = i % (1 + argc) ? less_one : twice;
    steps[12].apply = same;
    EXPECT(steps[0].apply(steps, 3) == 66);
    const char program[] = {2, (char)argc, 2, 0};
    EXPECT(interpret(program) == 12);
  }
  return device_result();
}
