// Programs that only look suspicious get no report.
// BUILD: %cc -O2 -fPIC -shared %S/Inputs/library.c -o libplain.so
// BUILD: %cc -O2 -fsanitize=offload %s -L. -lplain '-Wl,-rpath,$ORIGIN' -o %exe
// RUN: passes %exe
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "Inputs/cases.h"
#include "davit_test.h"

void fill(int *values, int count, int value);
void start_receiving(int *values);
void finish_receiving(int count, int value);
void fill_on_device(int *values, int count, int value);
char *replace_on_device(char *block, int bytes);

static void set_on_device(int *a, int value) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; ++i)
    a[i] = value;
}

static int sum_on_device(const int *a) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < N; ++i)
    sum += a[i];
  return sum;
}

static void libraries_write(void) {
  int a[N] = {0};
#pragma omp target data map(to : a)
  {
    set_on_device(a, 1);
    fill(a, N, 0);
    CHECK_EQ(a[5], 0);
    start_receiving(a);
    set_on_device(a, 2);
    finish_receiving(N, 3);
    CHECK_EQ(a[5], 3);
#pragma omp target update to(a)
    CHECK_EQ(sum_on_device(a), 3 * N);
  }
  int *b = counting(N);
#pragma omp target data map(alloc : b[0 : N])
  {
#pragma omp target data use_device_ptr(b)
    fill_on_device(b, N, 4);
    CHECK_EQ(sum_on_device(b), 4 * N);
  }
}

static void both_sides_share_an_array(void) {
  int *a = counting(N), first = 0;
#pragma omp target data map(to : a[0 : N])
  {
#pragma omp target
    a[0] = -1;
    a[1] = -2;
    CHECK_EQ(a[2], 2);
#pragma omp target map(from : first)
    first = a[0] + a[2];
    a[3] = 3;
#pragma omp target update to(a[1 : 1])
    CHECK_EQ(sum_on_device(a), N * (N - 1) / 2 - 4);
  }
  CHECK_EQ(first, 1);
}

// Each side starts from the same state, and keeps its own.
static void state_is_private(void) {
  int *state = counting(N), *result = counting(N);
#pragma omp target teams distribute parallel for map(to : state[0 : N]) map(from : result[0 : N])
  for (int i = 0; i < N; ++i) {
    state[i] = 3 * state[i] + 1;
    result[i] = state[i] / 2;
  }
  for (int i = 0; i < N; ++i)
    CHECK_EQ(result[i], (3 * state[i] + 1) / 2);
}

struct Record {
  char on_host, on_device;
  unsigned low : 3, high : 5;
  double value;
  int *unused;
};

static void parts_of_structs(void) {
  struct Record made[2], kept = {.unused = counting(1)};
#pragma omp target map(from : made)
  {
    made[0].low = 1;
    made[0].value = 2;
    made[1] = made[0];
  }
  const struct Record copy = made[1];
  CHECK_EQ(copy.low + (int)copy.value, 3);
#pragma omp target data map(to : kept)
  {
    kept.on_host = 1;
    int *spare = kept.unused, seen = 1;
#pragma omp target map(seen)
    seen = kept.on_device + (spare == (int *)&seen);
    CHECK_EQ(seen, 0);
  }
}

static void waits(void) {
  int a[N], b = 0;
#pragma omp target map(from : a) nowait depend(out : a)
  a[0] = 6;
#pragma omp task depend(in : a) shared(a, b)
  b = a[0];
#pragma omp taskgroup
  {
#pragma omp target map(tofrom : a[1 : 1]) nowait depend(inout : a)
    a[1] = 7;
  }
#pragma omp taskwait
  CHECK_EQ(a[1] + b, 13);
}

// Each wait reaches the region whose result is read only through other tasks.
static void waits_through_others(void) {
  int x = 0, y = 0, z = 0, link = 0;
#pragma omp target map(from : x) nowait depend(out : x)
  x = 1;
#pragma omp target map(from : y) nowait depend(in : x) depend(out : y)
  y = 2;
#pragma omp target map(from : z) nowait depend(in : z)
  z = 3;
#pragma omp task depend(out : z, link) shared(link)
  link = 4;
#pragma omp taskwait depend(in : y)
  CHECK_EQ(x + y, 3);
#pragma omp taskwait depend(in : link)
  CHECK_EQ(z + link, 7);
#pragma omp taskwait
}

// One half is copied back while a region works on the other.
static void pipeline(void) {
  int *a = counting(N), *second = a + N / 2;
#pragma omp target data map(to : a[0 : N])
  {
#pragma omp target nowait depend(out : a[0])
    a[0] = -1;
#pragma omp target nowait depend(out : second[0])
    second[0] = -2;
#pragma omp target update from(a[0 : N / 2]) depend(in : a[0])
    CHECK_EQ(a[0], -1);
#pragma omp taskwait
#pragma omp target nowait
    a[1] = -3;
#pragma omp target update from(second[0 : N / 2])
    CHECK_EQ(second[0], -2);
#pragma omp taskwait
  }
}

static void ordered_threads(void) {
  char letters[N];
  int *a = counting(N), count = 0, largest = 0, found = 0, turned[N];
#pragma omp target teams distribute parallel for map(a[0 : N], count, found) map(from : letters)
  for (int i = 0; i < N; ++i) {
    letters[i] = (char)i;
    if (a[i] % 2)
      found = 1;
#pragma omp atomic
    ++count;
  }
#pragma omp target teams num_teams(1) thread_limit(8) map(a[0 : N], largest) map(from : turned)
  {
    int tile[N];
#pragma omp parallel
    {
#pragma omp for
      for (int i = 0; i < N; ++i)
        tile[i] = a[i];
#pragma omp for
      for (int i = 0; i < N; ++i)
        turned[i] = tile[N - 1 - i];
      if (turned[omp_get_thread_num()] > 0) {
#pragma omp critical
        largest = largest < turned[0] ? turned[0] : largest;
      }
    }
  }
  CHECK_EQ(count + found + largest + letters[3], N + 1 + N - 1 + 3);
}

static void counter_is_not_mapped(void) {
  int next = 0, taken[N] = {0};
#pragma omp target teams distribute parallel for num_teams(4) map(taken)
  for (int i = 0; i < N; ++i) {
    int mine;
#pragma omp atomic capture
    mine = next++;
    taken[mine] = 1;
  }
  CHECK_EQ(taken[N - 1], 1);
}

static void nested_reductions(void) {
  int total = 0, rows[4] = {0};
#pragma omp target teams distribute num_teams(2) reduction(+ : total) map(rows)
  for (int row = 0; row < 4; ++row) {
#pragma omp parallel for reduction(+ : total, rows[row : 1])
    for (int i = 0; i < N; ++i) {
      ++total;
      ++rows[row];
    }
  }
  CHECK_EQ(total + rows[3], 5 * N);
}

static void device_heap(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) thread_limit(8)
  for (int i = 0; i < 16; ++i) {
    char *text = calloc(i + 1, 1);
    sum += text[i];
    text = realloc(text, i + 3);
    text[i + 2] = 1;
    int *values = omp_aligned_alloc(64, (i + 1) * sizeof(int), omp_default_mem_alloc);
    values[i] = text[i + 2];
    const int *from_one = values - 1;
    sum += from_one[i + 1];
    omp_free(values, omp_default_mem_alloc);
    free(text);
  }
  CHECK_EQ(sum, 16);
}

// The library has the memory of a block that checked code has allocated, for a larger one.
static void library_reuses_heap(void) {
  char *block = NULL;
  int last = 0;
#pragma omp target map(from : block)
  block = malloc(20);
  block = replace_on_device(block, 24);
#pragma omp target is_device_ptr(block) map(from : last)
  {
    last = block[23] = 5;
    free(block);
  }
  CHECK_EQ(last, 5);
}

int main(void) {
  libraries_write();
  both_sides_share_an_array();
  state_is_private();
  parts_of_structs();
  waits();
  waits_through_others();
  pipeline();
  ordered_threads();
  counter_is_not_mapped();
  nested_reductions();
  device_heap();
  library_reuses_heap();
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return test_result(on_device);
}
