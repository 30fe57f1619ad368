# For rattler-build. packaging/conda/build runs it.
context:
  llvm: "22"

package:
  name: davit
  version: 0.1.0

source:
  path: ../..

build:
  skip: not (linux and x86_64)
  script:
    - >-
      cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" -DDAVIT_CONFORMANCE=OFF
      -DDAVIT_CUDA_INCLUDE="$PREFIX/targets/x86_64-linux/include"
    - ninja -C build -j "$CPU_COUNT"
    - cmake --install build --prefix "$PREFIX" --strip

requirements:
  build:
    - cmake >=3.25
    - ninja
  # Davit runs the Clang that built it, so that is in the package's own prefix.
  host:
    - clangdev ${{ llvm }}.*
    - clangxx ${{ llvm }}.*
    - lld ${{ llvm }}.*
    - llvmdev ${{ llvm }}.*
    - llvm-openmp ${{ llvm }}.*
    - sysroot_linux-64 2.28.*
    - libstdcxx-devel_linux-64 14.*
    - libgcc-devel_linux-64 14.*
    # Only their headers.
    - cuda-cudart-dev_linux-64 12.*
    - level-zero
    - libabseil
    - msgpack-cxx
    - nlohmann_json
    - opencl-headers
    - rocr-runtime
    - spirv-headers
    - xxhash
  run:
    - __glibc >=2.28
    # The older Clang inside PoCL would read the other variant's config files, and fail.
    - clangxx ${{ llvm }}.* default_nocfg_*
    - libclang-cpp ${{ llvm }}.*
    - lld ${{ llvm }}.*
    - llvm-openmp >=${{ llvm }}
    - llvm-tools ${{ llvm }}.*
    - libstdcxx >=14
    - ocl-icd
    - sysroot_linux-64 >=2.28
  ignore_run_exports:
    from_package:
      - cuda-cudart-dev_linux-64
      - level-zero
      - libabseil
      - msgpack-cxx
      - rocr-runtime
      - xxhash

tests:
  - script:
      - davit-cc -O3 -fopenmp --offload-arch=spirv64 "$PREFIX/share/doc/davit/examples/heat/heat.c" -o heat -lm
      - DAVIT_DEVICES=opencl OMP_TARGET_OFFLOAD=mandatory ./heat 64 10 > output
      - cat output
      - "grep '^Device 0 of 1: cpu-' output"
      - grep -x PASS output
    requirements:
      run:
        - pocl-cpu

about:
  summary: OpenMP offload runtime for stock Clang
  description: >-
    Runs OpenMP target regions on AMD, Intel and NVIDIA GPUs, on OpenCL devices that take SPIR-V,
    and on the host.
  license: Apache-2.0 WITH LLVM-exception
  license_file: LICENSE
