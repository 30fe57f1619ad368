// A constructor that waits for another thread, which offloads or, without OpenMP, calls dlopen.
#include "Inputs/offload.h"

#include <dlfcn.h>
#include <pthread.h>

static void *work(void *unused) {
#ifdef _OPENMP
  offload(1);
#else
  dlopen("libm.so.6", RTLD_NOW);
#endif
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}
