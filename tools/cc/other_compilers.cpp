#include "tools/cc/other_compilers.h"

namespace davit::cc {
namespace {

/// How upstream LLVM compiles and links device code, and where it finds its device runtime.
bool is_for_llvm(const Option &option) {
  return option.is({"-foffload-lto*",
                    "-fno-offload-lto",
                    "-fopenmp-target-jit",
                    "-fopenmp-new-driver",
                    "-fno-openmp-new-driver",
                    "--offload-new-driver",
                    "--no-offload-new-driver",
                    "-fopenmp-target-new-runtime",
                    "-fgpu-rdc",
                    "-fno-gpu-rdc",
                    "--offloadlib",
                    "-gpulibc",
                    "-nogpulibc",
                    "--libomptarget-*",
                    "-Xcuda-ptxas",
                    "-Xcuda-fatbinary",
                    "--ptxas-path=*",
                    "--cuda-path=*",
                    "--cuda-noopt-device-debug",
                    "--rocm-device-lib-path=*",
                    "-fopenmp-cuda-mode",
                    "-fno-openmp-cuda-mode",
                    "-fopenmp-cuda-force-full-runtime",
                    "-fopenmp-cuda-parallel-target-regions",
                    "-fopenmp-target-debug*",
                    "--offload-compress",
                    "-static-openmp"});
}

/// The forms of kernel that AOMP and ROCm's Clang can be told to make.
bool is_for_amd(const Option &option) {
  return option.is(
      {"-fopenmp-target-fast*", "-fno-openmp-target-fast*", "-fopenmp-target-ignore-env-vars",
       "-fno-openmp-target-ignore-env-vars", "-fopenmp-target-xteam-*",
       "-fno-openmp-target-xteam-*", "-fopenmp-target-no-loop", "-fno-openmp-target-no-loop",
       "-fopenmp-target-big-jump-loop", "-fno-openmp-target-big-jump-loop",
       "-fopenmp-gpu-threads-per-team=*", "-fopenmp-allow-kernel-io", "-fno-openmp-allow-kernel-io",
       "-fopenmp-runtimelib=*", "-famd-opt", "-fno-amd-opt", "--opaque-offload-linker"});
}

/// IBM's Clang, for which many mini-apps were first written. It needed these to offload well.
bool is_for_ibm(const Option &option) {
  return option.is({"-fopenmp-nonaliased-maps", "-fopenmp-implicit-declare-target",
                    "-fopenmp-implicit-map-lambdas", "-fopenmp-ignore-unmappable-types",
                    "-fopenmp-combine-dirs", "-fopenmp-nvptx-*"});
}

/// Options for Intel's device compiler, which Davit leaves to the driver at run time.
bool is_for_intel(const Option &option) {
  return option.is({"-Xopenmp-target-backend*", "-Xopenmp-target-linker*", "-Xs*",
                    "-fopenmp-device-code-split*", "-fopenmp-max-parallel-link-jobs=*",
                    "-fopenmp-device-lib=*", "-fno-openmp-device-lib=*", "-fopenmp-target-simd",
                    "-fopenmp-target-buffers=*", "-fopenmp-target-loopopt",
                    "-fopenmp-target-default-sub-group-size=*", "-fopenmp-device-link",
                    "-ftarget-register-alloc-mode=*", "-ftarget-compile-fast",
                    "-flink-huge-device-code", "-qopenmp-link=*", "-qopenmp-lib=*"}) ||
         (option.is({"-mllvm"}) && matches(option.next.value_or(""), {"-vpo-*", "-paropt*"}));
}

} // namespace

void translate_vendor_options(Options &options) {
  for (Option &option : options)
    if (option.is({"-fiopenmp", "-qopenmp"}))
      option.text = "-fopenmp";
    else if (option.is({"-fiopenmp-simd", "-qopenmp-simd"}))
      option.text = "-fopenmp-simd";
    else if (option.is({"-xHost", "-xHOST", "-xhost"}))
      option.text = "-march=native";
  std::erase_if(options, [](const Option &option) {
    return is_for_amd(option) || is_for_ibm(option) || is_for_intel(option);
  });
}

void drop_llvm_offload_options(Options &options) {
  // A program that offloads runs on libomp, which has the entry points of these too.
  std::erase_if(options, [](const Option &option) {
    return option.is({"-fopenmp=libgomp", "-fopenmp=libiomp5"}) || is_for_llvm(option);
  });
}

} // namespace davit::cc
