// Random graphs of target tasks and host tasks give what they would if each task ran in its turn,
// whoever their parent is.
// RUN: passes %exe
// RUN: %if host || hsa-sim %{ OMP_CANCELLATION=true passes %exe 7 %}
// RUN: %if host %{ DAVIT_EDIT_PROCESS=off passes %exe 8 %}
#include "davit_test.h"

#include <pthread.h>
#include <stdlib.h>

enum { kVariables = 5, kSteps = 120 };
static int on_device;

typedef struct {
  unsigned values[kVariables]; ///< Present on the device, where they are also the dependences.
  unsigned host_model[kVariables], device_model[kVariables];
  unsigned random;
} Graph;

static unsigned draw(Graph *graph, unsigned choices) { return rand_r(&graph->random) % choices; }

static void add_target_task(Graph *graph, int to, int from, unsigned step) {
  unsigned *v = graph->values, *host = graph->host_model, *device = graph->device_model;
  const int number = omp_get_default_device();
  switch (draw(graph, 12)) {
  case 0:
    host[to] = device[to];
#pragma omp target update from(v[to : 1]) depend(inout : v[to]) nowait
    break;
  case 1:
    device[to] = host[to];
#pragma omp target update to(v[to : 1]) depend(inout : v[to]) nowait
    break;
  case 2:
    // Left to libomp, such tasks sometimes outlast a barrier, also in programs that never offload.
    if (getenv("DAVIT_EDIT_PROCESS"))
      break;
#pragma omp target map(always, from : v[to : 1]) depend(mutexinoutset : v[to]) nowait
    v[to] += step;
#pragma omp target map(always, from : v[to : 1]) depend(mutexinoutset : v[to]) nowait
    v[to] += 1;
    // A write keeps the next set apart from this one.
#pragma omp target depend(inout : v[to]) nowait
    v[to] *= 3;
    host[to] = device[to] + step + 1;
    device[to] = 3 * host[to];
    break;
  case 3: {
    const int offloads = step % 2;
#pragma omp target if (offloads) depend(in : v[from]) depend(inout : v[to]) nowait
    v[to] = 7 * v[to] + v[from];
    unsigned *model = offloads ? device : host;
    model[to] = 7 * model[to] + model[from];
    break;
  }
  case 4: {
    omp_depend_t object;
#pragma omp depobj(object) depend(inout : v[to])
    CHECK_EQ(omp_target_memcpy_async(v + to, omp_get_mapped_ptr(v + to, number), sizeof *v, 0, 0,
                                     omp_get_initial_device(), number, 1, &object),
             0);
#pragma omp depobj(object) destroy
    host[to] = device[to];
    break;
  }
  default:
#pragma omp target depend(in : v[from]) depend(inout : v[to]) nowait
    v[to] = 3 * v[to] + v[from] + step;
    device[to] = 3 * device[to] + device[from] + step;
  }
}

static void check_device(const unsigned *value, unsigned expected) {
  const int device = omp_get_default_device();
  unsigned seen = ~expected;
  omp_target_memcpy(&seen, omp_get_mapped_ptr(value, device), sizeof seen, 0, 0,
                    omp_get_initial_device(), device);
  CHECK_EQ(seen, expected);
}

static void add_other_task(Graph *graph, int to, int from, unsigned step) {
  unsigned *v = graph->values, *host = graph->host_model, *device = graph->device_model;
  const unsigned expected = device[to];
  switch (draw(graph, 8)) {
  case 0:
#pragma omp task depend(in : v[to])
    check_device(v + to, expected);
    break;
  case 1:
#pragma omp task depend(inoutset : v[to])
    check_device(v + to, expected);
    break;
  case 2: {
    // With a tool, libomp aborts at this directive on a thread that has been in an earlier team.
    if (omp_get_thread_num() != 0)
      break;
#pragma omp taskwait depend(in : v[to])
    CHECK_EQ(v[to], host[to]);
    check_device(v + to, expected);
    break;
  }
  case 3:
#pragma omp taskgroup
    add_target_task(graph, to, from, step);
    check_device(v + to, device[to]);
    break;
  case 4:
#pragma omp task depend(inout : omp_all_memory)
    check_device(v + to, expected);
    break;
  case 5:
    if (step % 2) {
#pragma omp target depend(inout : omp_all_memory) nowait
      v[to] ^= step;
    } else {
      // The writers keep this set apart from those of the host's tasks.
#pragma omp target depend(inout : v[to]) nowait
      v[to] |= 0;
#pragma omp target depend(inoutset : v[to]) nowait
      v[to] ^= step;
#pragma omp task depend(inout : v[to])
      check_device(v + to, expected ^ step);
    }
    device[to] ^= step;
    break;
  default:
#pragma omp task depend(in : v[from]) depend(inout : v[to])
    v[to] = 5 * v[to] + v[from] + step;
    host[to] = 5 * host[to] + host[from] + step;
  }
}

/// A task of the host's stands in the first half only, so that the second is the device's alone.
static void start(Graph *graph, unsigned seed) {
  *graph = (Graph){.random = seed};
  unsigned *v = graph->values;
#pragma omp target enter data map(to : v[0 : kVariables])
  for (unsigned step = 1; step <= kSteps; ++step) {
    const int to = draw(graph, kVariables), from = draw(graph, kVariables);
    const int is_other = step < kSteps / 2 && draw(graph, 3) == 0;
    (is_other ? add_other_task : add_target_task)(graph, to, from, step);
  }
}

static void check(Graph *graph) {
  unsigned *v = graph->values;
  for (int i = 0; i < kVariables; ++i) {
    CHECK_EQ(v[i], graph->host_model[i]);
    check_device(v + i, graph->device_model[i]);
  }
#pragma omp target exit data map(release : v[0 : kVariables])
  CHECK(!omp_target_is_present(v, omp_get_default_device()));
}

static Graph graphs[2];
static unsigned seed = 1;

static void *start_and_end_thread(void *unused) {
  start(graphs, ++seed);
  return unused;
}

int main(int argc, char **argv) {
  if (argc > 1)
    seed = 100 * atoi(argv[1]);
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;

  start(graphs, ++seed);
#pragma omp taskwait
  check(graphs);

  // A team's work in between does not disturb the initial task's children.
#pragma omp taskgroup
  {
    start(graphs, ++seed);
#pragma omp parallel num_threads(2)
#pragma omp single
    start(graphs + 1, ++seed);
    check(graphs + 1);
  }
  check(graphs);

#pragma omp task
  start(graphs, ++seed);
#pragma omp barrier
  check(graphs);

  for (int threads = 1; threads <= 2; ++threads) {
#pragma omp parallel num_threads(threads)
    start(graphs + omp_get_thread_num(), seed + 1 + omp_get_thread_num());
    for (int i = 0; i < threads; ++i)
      check(graphs + i);
    seed += 2;

    // Only the barrier waits for the children of a task that has ended.
#pragma omp parallel num_threads(threads)
    {
#pragma omp single
#pragma omp task
      start(graphs, ++seed);
#pragma omp single
      check(graphs);
    }
  }

  pthread_t thread;
  pthread_create(&thread, NULL, start_and_end_thread, NULL);
  pthread_join(thread, NULL);
  check(graphs);
  return test_result(on_device);
}
