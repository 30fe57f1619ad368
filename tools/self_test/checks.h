// The offload checks of davit-info --self-test. Each runs in a process of its own.
#pragma once

#include <stdbool.h>

/// Reports a wrong value, which fails the check.
#define EXPECT(actual, expected) expect((double)(actual), (double)(expected), #actual, __LINE__)
bool expect(double actual, double expected, const char *text, int line);

// The name, and the feature of davit-info that the device must have.
#define CHECKS(CHECK)                                                                              \
  CHECK(maps, "")                                                                                  \
  CHECK(large_copies, "")                                                                          \
  CHECK(reductions, "")                                                                            \
  CHECK(atomics, "")                                                                               \
  CHECK(teams, "")                                                                                 \
  CHECK(calls, "")                                                                                 \
  CHECK(rounding, "")                                                                              \
  CHECK(doubles, "fp64")                                                                           \
  CHECK(printing, "")                                                                              \
  CHECK(heap, "")                                                                                  \
  CHECK(dependences, "")                                                                           \
  CHECK(threads, "")                                                                               \
  CHECK(shared_memory, "")                                                                         \
  CHECK(bandwidth, "")                                                                             \
  CHECK(launch_time, "")

#define DECLARE_CHECK(name, feature) void check_##name(void);
CHECKS(DECLARE_CHECK)

// Extensions of LLVM's, which omp.h does not declare.
void *llvm_omp_target_alloc_host(unsigned long size, int device);
void *llvm_omp_target_alloc_shared(unsigned long size, int device);
