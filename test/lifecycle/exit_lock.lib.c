// Lets only one thread into exit, as glibc does since 2.41.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

void exit(int status) {
  static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&lock);
  ((void (*)(int))dlsym(RTLD_NEXT, "exit"))(status);
  abort();
}
