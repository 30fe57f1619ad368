// The program, a library or a tool has loaded and started the driver before Davit does. An exit
// handler that is older than all of the driver's can still offload, and teardown releases
// everything.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape && !host-checked
// TIMEOUT: 7200
// BUILD: %cc -O1 -fPIC -shared %S/driver_first.lib.c -o libwork.so
// BUILD: %cc -O2 -fPIC -shared -Dmain=first_kernel %root/test/offload/device/last_values.c \
// BUILD:   -Wl,--defsym,second_kernel=first_kernel -o libloops.so
// BUILD: clang -Wall -O1 -fPIC -shared -DAT_LOAD %s -o tool.so
// BUILD: clang -Wall -O1 -fPIC -shared -DAT_UNLOAD %s -o late_tool.so
// BUILD: plain() { clang -Wall -O1 %s -L. -Wl,--no-as-needed,-rpath,'$ORIGIN' -o "$@"; }
// BUILD: plain opens-both && plain links-davit -lwork && mkdir -p empty
// BUILD: for name in libOpenCL.so.1 libze_loader.so.1 libhsa-runtime64.so.1 libcuda.so.1; do \
// BUILD:   clang -shared -x c /dev/null -Wl,-soname,$name -o empty/$name && \
// BUILD:   plain links-$name empty/$name && plain links-davit-and-$name empty/$name -lwork; done
//
// RUN: source %S/Inputs/common.sh
// RUN: export DRIVER=$(driver_library) WORK=%out/libwork.so
// RUN: real() { scenario "$*" succeeds %out/"$@"; }
// RUN: %if !host %{ real opens-both && real links-$DRIVER at-exit && real links-davit at-exit && \
// RUN:   real links-davit-and-$DRIVER && LD_PRELOAD=%out/tool.so real links-davit %}
// Intel's CPU runtime has by then chosen its faulty vectoriser.
// RUN: %if intel-cpu %{ WORK=%out/libloops.so real opens-both && not grep FAIL out %}
//
// The hostile layer dies in its first handler, on any device, and counts the real driver's objects.
// RUN: export SECOND_DRIVER=$layers/libdavit-plugin-hostile.so
// RUN: scenario "opened before Davit" releases_all succeeds %out/opens-both
// RUN: scenario "opened after Davit" releases_all succeeds %out/links-davit at-exit
// RUN: LATE_TOOL=%out/late_tool.so scenario "a tool's last call" releases_all succeeds %out/links-davit
// RUN: %if !host %{ scenario "linked" releases_all succeeds %out/links-davit-and-$DRIVER %}
//
// RUN: unheld() { ends 134 %out/opens-both && said 'was called after the static'; }
// RUN: %if host %{ DAVIT_HOLD_EXIT_HANDLERS=off scenario "not held back" hostile unheld %}
// Without the edits Davit ends before the driver does, and says why the older handler is refused.
// RUN: early() { ends 99 %out/opens-both && said 'Davit had to shut down early'; }
// RUN: %if hsa-sim || pocl %{ DAVIT_EDIT_PROCESS=off scenario "no edits" hostile early %}
#define _GNU_SOURCE
#include "Inputs/offload.h"

#include <dlfcn.h>
#include <stdint.h>

/// All of the drivers' functions here take only integers and pointers.
typedef intptr_t (*Function)(intptr_t, intptr_t, void *, void *, void *, void *);

static void start_opencl(void *loader) {
  enum { ALL_TYPES = -1U };
  void *platform = NULL, *device = NULL;
  const Function list_platforms = (Function)dlsym(loader, "clGetPlatformIDs");
  int (*list_devices)(void *, uint64_t, unsigned, void *, void *) = dlsym(loader, "clGetDeviceIDs");
  REQUIRE((int)list_platforms(1, (intptr_t)&platform, 0, 0, 0, 0) == 0);
  REQUIRE(list_devices(platform, ALL_TYPES, 1, &device, NULL) == 0);
  REQUIRE(((Function)dlsym(loader, "clCreateContext"))(0, 1, &device, 0, 0, 0));
}

static void start(const char *library) {
  if (!library || !*library)
    return;
  void *driver = dlopen(library, RTLD_NOW);
  REQUIRE(driver);
  if (dlsym(driver, "clCreateContext"))
    return start_opencl(driver);
  const char *const starters[] = {"zeInit", "hsa_init", "cuInit", "hostile_start"};
  Function function = NULL;
  for (int i = 0; i < 4 && !function; ++i)
    function = (Function)dlsym(driver, starters[i]);
  REQUIRE(function && (int)function(0, 0, 0, 0, 0, 0) == 0);
}

#ifdef AT_UNLOAD
// As compute-sanitizer does, after Davit's own destructor.
__attribute__((destructor)) static void call_driver_last(void) { start(getenv("SECOND_DRIVER")); }
#elif defined(AT_LOAD)
// A preloaded library also reaches the commands that start the program.
__attribute__((constructor)) static void start_in_program(void) {
  if (dlsym(RTLD_DEFAULT, "first_kernel"))
    start(getenv("DRIVER"));
}
#else
static void *work;

static void run(const char *kernel) { ((void (*)(void))dlsym(work, kernel))(); }

static void last(void) {
  run("first_kernel");
  run("second_kernel");
  // The library that is opened last is finalized last.
  if (getenv("LATE_TOOL"))
    REQUIRE(dlopen(getenv("LATE_TOOL"), RTLD_NOW));
  puts("PASS");
}

int main(int argc, char **argv) {
  atexit(last);
  start(getenv("DRIVER"));
  start(getenv("SECOND_DRIVER"));
  work = dlopen(getenv("WORK"), RTLD_NOW);
  REQUIRE(work);
  if (!SCENARIO("at-exit"))
    run("first_kernel");
}
#endif
