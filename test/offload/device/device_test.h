// Checks that run inside target regions, so that one kernel can cover a whole topic.
#pragma once

#include "davit_test.h"

#pragma omp begin declare target
struct DeviceChecks {
  int on_device;
  int failed_lines[400];
} device_checks; // NOLINT(misc-definitions-in-headers): each test is one file.
#pragma omp end declare target

#define EXPECT(condition)                                                                          \
  do {                                                                                             \
    if (!(condition))                                                                              \
      device_checks.failed_lines[__LINE__] = 1;                                                    \
  } while (0)

/// Call it from one thread of one region.
#define NOTE_DEVICE() (device_checks.on_device = ON_DEVICE)

/// Reports each EXPECT that failed, and gives main's result.
static inline int device_result(void) {
#pragma omp target update from(device_checks)
  for (int line = 0; line < (int)(sizeof device_checks.failed_lines / sizeof(int)); ++line)
    test_check(!device_checks.failed_lines[line], line, "an EXPECT on the device");
  return test_result(device_checks.on_device);
}
