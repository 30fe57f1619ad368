// A host image takes OpenMP from libomp, which believes that all code runs on the initial device.
// host.cfg redirects the one call for which that matters.

/// The start of the struct that the runtime fills in when it loads the image.
struct {
  int debug_kind, device_count, device_number;
} __omp_rtl_device_environment;

int __wrap_omp_get_device_num(void) { return __omp_rtl_device_environment.device_number; }
