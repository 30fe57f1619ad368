// A program without OpenMP can open, use and close an offloading library again and again, and
// finds its variables fresh each time. Its constructors and destructors can offload meanwhile.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// BUILD: %cxx -O1 -fPIC -shared %S/dlopen.lib.cpp -o library.so && cp library.so twin.so
// BUILD: clang -Wall -O1 %s -o %exe
// RUN: source %S/Inputs/common.sh
// RUN: export LIBRARY_MODE="constructor destructor"
// RUN: scenario "cycle" releases_all succeeds %exe %out/library.so
// RUN: ASAN_OPTIONS=detect_leaks=0 scenario "ctypes" succeeds python3 %S/Inputs/host.py %out/library.so
//
// The others' first build needs the loader's lock while it holds one of the driver's.
// RUN: crowded() { rm -rf cold && DAVIT_CACHE_DIR=$PWD/cold succeeds %exe %out/{library,twin}.so; }
// RUN: scenario "constructors offload while others launch" crowded
// RUN: LIBRARY_MODE= scenario "while others launch" crowded
#include "Inputs/offload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 4 };
static atomic_int stop;

static int call(void *library, const char *name) {
  int (*function)(void) = (int (*)(void))dlsym(library, name);
  REQUIRE(function);
  return function();
}

static void *launch(void *function) {
  while (!stop)
    REQUIRE(((int (*)(void))function)() > 100);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  const int others = argc > 2 ? THREADS : 0;
  for (int i = 0; i < others; ++i) {
    void *twin = dlopen(argv[2], RTLD_NOW);
    REQUIRE(twin);
    pthread_create(&threads[i], NULL, launch, dlsym(twin, "next_ticket"));
  }
  for (int round = 0; round < ROUNDS; ++round) {
    void *library = dlopen(argv[1], RTLD_NOW);
    REQUIRE(library);
    REQUIRE(call(library, "next_ticket") == 101);
    REQUIRE(call(library, "next_ticket") == 102);
    REQUIRE(dlclose(library) == 0);
    REQUIRE(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
  }
  stop = 1;
  for (int i = 0; i < others; ++i)
    pthread_join(threads[i], NULL);
  puts("PASS");
}
