// A stock image that calls the host is refused, since nothing would answer.
// DEVICES: hsa-sim
// REQUIRES: has-llvm19
// BUILD: stock() { %root/test/integration/Inputs/stock-clang 19 %arch %s -DCLIENT=$1 -o $1; }
// BUILD: stock __llvm_rpc_client && stock __llvm_libc_rpc_client && stock harmless
// RUN: passes davit-run %out/harmless
// RUN: not davit-run %out/__llvm_rpc_client 2>&1 | FileCheck %s -DNAME=__llvm_rpc_client
// RUN: not davit-run %out/__llvm_libc_rpc_client 2>&1 | FileCheck %s -DNAME=__llvm_libc_rpc_client
// CHECK: calls the host through [[NAME]]{{.*}}davit-cc
#include "davit_test.h"

#ifndef CLIENT
#define CLIENT harmless
#endif

int CLIENT;
#pragma omp declare target to(CLIENT)

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE + CLIENT++;
  return test_result(on_device);
}
