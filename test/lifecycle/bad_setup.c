// A missing, unfit or failing plugin or driver gets one message with the cause and the remedy. The
// program then fails if offloading is mandatory, and otherwise runs on what is left.
//
// DEVICES: host || pocl || intel-cpu && cpu-shape || real-gpu
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: once() { said "$1" && (($(grep -Ec -- "$1" err) == 1)); }
// RUN: optional() { OMP_TARGET_OFFLOAD=default ends 0 %exe && printed "$1"; }
// RUN: refused() { ends 1 %exe && once "$1" && optional host; }
//
// RUN: flawed() { DAVIT_PLUGIN_PATH=$layers/flawed DAVIT_DEVICES=$1 "${@:2}"; }
// RUN: scenario "a newer plugin" \
// RUN:   flawed newer refused 'has plugin ABI version 2, and this Davit needs 1; rebuild it'
// RUN: scenario "an incomplete plugin" \
// RUN:   flawed incomplete refused "lacks the required table entry 'load'"
// RUN: carries_on() { ends 0 %exe && printed device; }
// RUN: scenario "a good plugin after a bad one" flawed newer,$DAVIT_DEVICES carries_on
//
// A failed init is unwound, and leaves the other plugins and devices usable under their numbers.
// RUN: export HOSTILE_FAULT=fail:init:1
// RUN: scenario "init fails" releases_all refused 'init.*refused|refused.*init'
// RUN: DEVICES=hostile,$DAVIT_DEVICES scenario "one init fails" releases_all optional device
// RUN: HOSTILE_FAULT=fail:device_open:1 HOSTILE_DEVICES=2 \
// RUN:   scenario "one device does not open" releases_all ends 0 %exe survivor
//
// RUN: fails() { ends 1 %exe "${@:2}" && once "$1"; }
// RUN: HOSTILE_FAULT=fail:module_load:1 \
// RUN:   scenario "an image does not load" releases_all fails 'the hostile layer refused'
// RUN: %if opencl %{ HOSTILE_FAULT=fail:clBuildProgram:1 DAVIT_CACHE_DIR=$PWD/cold \
// RUN:   scenario "a build fails" releases_all fails 'building kernel.*clBuildProgram' %}
//
// A device that is lost may hold the only copy of data, so the host cannot take over.
// RUN: HOSTILE_FAULT=lose:launch:1 OMP_TARGET_OFFLOAD=default \
// RUN:   scenario "a device is lost" hostile fails 'the hostile layer refused' lost
//
// RUN: mkdir none && old=%deps/peers/pocl3/usr/lib/x86_64-linux-gnu
// RUN: %if pocl %{ OCL_ICD_VENDORS=$PWD/none/ \
// RUN:   scenario "no driver" refused 'no OpenCL driver.*install' %}
// RUN: %if pocl && has-pocl3 %{ LD_LIBRARY_PATH=$old OCL_ICD_VENDORS=$old/libpocl.so.2 \
// RUN:   scenario "an old driver" refused 'does not take SPIR-V; install PoCL 7' %}
#include "Inputs/offload.h"

int main(int argc, char **argv) {
  if (SCENARIO("survivor")) {
    REQUIRE(omp_get_num_devices() == 2);
    REQUIRE(!omp_target_alloc(8, 0));
    REQUIRE(omp_get_num_devices() == 2);
    offload_to(1, 5);
    return 0;
  }
  int on_device = 0;
  const int lose = SCENARIO("lost");
#pragma omp target data map(tofrom : on_device) if (lose)
#pragma omp target map(tofrom : on_device)
  on_device = !omp_is_initial_device();
  puts(on_device ? "device" : "host");
}
