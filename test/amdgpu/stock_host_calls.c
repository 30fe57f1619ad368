// A stock image that calls the host is refused, since nothing would answer. The malloc of LLVM's
// device runtime needs no host, and works.
// DEVICES: hsa-sim
// REQUIRES: has-llvm19
// BUILD: stock() { %root/test/integration/Inputs/stock-clang 19 %arch %s -DCLIENT=$1 -o $1 ${@:2}; }
// BUILD: stock __llvm_rpc_client && stock __llvm_libc_rpc_client && stock harmless
// BUILD: stock __llvm_rpc_client -DWHOLE -o whole
// BUILD: stock __llvm_rpc_client -DWHOLE -DLIBC -o whole-with-libc
// RUN: passes davit-run %out/harmless && passes davit-run %out/whole
// RUN: not davit-run %out/__llvm_rpc_client 2>&1 | FileCheck %s -DNAME=__llvm_rpc_client
// RUN: not davit-run %out/__llvm_libc_rpc_client 2>&1 | FileCheck %s -DNAME=__llvm_libc_rpc_client
// RUN: not davit-run %out/whole-with-libc 2>&1 | FileCheck %s -DNAME=__llvm_rpc_client
// CHECK: calls the host through [[NAME]], as printf and malloc {{.*}}davit-cc
#include "davit_test.h"

#include <stdlib.h>

#ifndef CLIENT
#define CLIENT harmless
#endif

int CLIENT;
#pragma omp declare target to(CLIENT)

// Stands for an image that was not optimised, whose client says nothing about what it calls.
#ifdef WHOLE
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __llvm_omp_host_call;
#pragma omp declare target to(__llvm_omp_host_call)
#define PORTS 1
#else
#define PORTS 0
#endif

// The names in LLVM's C library are in such a namespace.
#ifdef LIBC
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int _ZN19__llvm_libc_22_1_0_6stdoutE;
#pragma omp declare target to(_ZN19__llvm_libc_22_1_0_6stdoutE)
#endif

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  {
    int *volatile block = malloc(sizeof *block);
    *block = ON_DEVICE;
    on_device = *block + CLIENT++ - PORTS;
    free(block);
  }
  return test_result(on_device);
}
