# shellcheck shell=bash
# finds_no_gpu PROGRAM PREFIX: with the ROCr library under PREFIX, the program finds no devices and
# says nothing; the plugin found every symbol that it needs, and shuts nothing down.
finds_no_gpu() {
  unset OMP_TARGET_OFFLOAD
  [[ $("$1" 2>&1) == "0 devices, loaded $2"*/libhsa-runtime64.so* ]] &&
    LIBOMPTARGET_DEBUG=2 "$1" >log 2>&1 &&
    grep -F 'amdgpu: no devices, as there is no /dev/kfd (hsa_init returned 0x1008)' log &&
    not grep hsa_shut_down log
}
