// What docs/lifecycle.md lists as impossible. This program, which does not use Davit, shows that
// each case hangs anyway. With Davit there is a message; fork.c checks the one for fork.
//
// DEVICES: host && libomp19 || pocl && cpu-shape
// TIMEOUT: 7200
// BUILD: clang -Wall -O1 %s -o %exe -lOpenCL
// BUILD: clang -Wall -O1 -fPIC -shared %S/limits.lib.c -o plain.so
// BUILD: %cc -O1 -fPIC -shared %S/limits.lib.c -o offloading.so
// RUN: source %S/Inputs/common.sh
// RUN: hangs_until() { : >err; %exe "${@:2}" >out 2>err & \
// RUN:   for _ in {1..600}; do grep -q "$1" err && break; sleep 0.1; done; \
// RUN:   sleep 0.5; kill $! && said "$1"; }
// RUN: %if host %{ scenario "dlopen without Davit" hangs_until opening open %out/plain.so %}
// RUN: DAVIT_TIMEOUT=1 scenario "dlopen with Davit" \
// RUN:   hangs_until 'waiting for the dynamic loader' open %out/offloading.so
// RUN: child_hangs() { ends 0 %exe fork && printed "the child hung"; }
// RUN: %if pocl %{ scenario "fork without Davit" child_hangs %}
#include "Inputs/offload.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void use_opencl_in_a_child(void) {
  cl_platform_id platform;
  cl_device_id device;
  REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
  REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, NULL);
  int value = 0;
  REQUIRE(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
  if (fork() == 0) {
    alarm(1);
    _exit(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
  }
  int status = 0;
  wait(&status);
  puts(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "the child hung" : "the child ended");
}

int main(int argc, char **argv) {
  if (SCENARIO("fork")) {
    use_opencl_in_a_child();
  } else {
    fputs("opening\n", stderr);
    dlopen(argv[2], RTLD_NOW);
  }
}
