// Nothing on the host refers to this, so the host's linker leaves it in its archive.
int only_on_device(void) { return 1; }
#pragma omp declare target to(only_on_device) device_type(nohost)
