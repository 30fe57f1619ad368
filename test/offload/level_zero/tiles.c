// Each tile is a device, and a copy from one to the other does not pass through the host.
// DEVICES: level-zero-sim
// RUN: ZE_SIM_TILES=2 LIBOMPTARGET_DEBUG=2 passes %exe 2>calls
// RUN: grep zeDeviceCanAccessPeer calls
//
// Intel's real drivers show a card as two tiles in Level Zero, and again as one OpenCL device.
// RUN: card() { %root/test/level_zero/no-hardware pvc env CreateMultipleSubDevices=2 "$@"; }
// RUN: exits 2 card DAVIT_DEVICES=level_zero %exe count
// RUN: exits 2 card DAVIT_DEVICES= %exe count
// RUN: exits 3 card DAVIT_DEVICES=level_zero,opencl:gpu %exe count
#include "davit_test.h"

int main(int count, char **arguments) {
  if (count > 1)
    return omp_get_num_devices();
  CHECK_EQ(omp_get_num_devices(), 2);
  enum { kCount = 1000 };
  int *first = omp_target_alloc(kCount * sizeof(int), 0);
  int *second = omp_target_alloc(kCount * sizeof(int), 1);
#pragma omp target teams distribute parallel for device(0) is_device_ptr(first)
  for (int i = 0; i < kCount; ++i)
    first[i] = i + omp_get_device_num();
  CHECK_EQ(omp_target_memcpy(second, first, kCount * sizeof(int), 0, 0, 1, 0), 0);

  int on_device = 0, sum = 0;
#pragma omp target device(1) is_device_ptr(second) map(tofrom : on_device, sum)
  for (int i = 0; i < kCount; ++i) {
    on_device = ON_DEVICE;
    sum += second[i] + omp_get_device_num();
  }
  CHECK_EQ(sum, kCount * (kCount + 1) / 2);
  omp_target_free(first, 0);
  omp_target_free(second, 1);
  return test_result(on_device);
}
