from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage, generator

from spack.package import depends_on, license, requires, resource, variant, version

CHECKOUT = Path(__file__).resolve().parents[6]


class Davit(CMakePackage):
    """An OpenMP offload runtime for stock Clang. It runs target regions on AMD, Intel and NVIDIA
    GPUs, on OpenCL devices that take SPIR-V, and on the host."""

    git = CHECKOUT.as_uri()

    license("Apache-2.0 WITH LLVM-exception")

    version("main", branch="main")

    variant("cuda", default=False, description="Build the plugin for NVIDIA GPUs")
    variant("rocm", default=False, description="Build the plugin for AMD GPUs")
    variant("level_zero", default=False, description="Build the plugin for Intel GPUs")

    generator("ninja")
    requires("platform=linux target=x86_64:")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("llvm@22:23 +clang +lld +llvm_dylib +link_llvm_dylib targets=amdgpu,nvptx,x86")

    # Only their headers: plugins open their drivers at run time.
    depends_on("abseil-cpp", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("opencl-c-headers", type="build")
    depends_on("xxhash", type="build")
    depends_on("cuda", type="build", when="+cuda")
    depends_on("hsa-rocr-dev", type="build", when="+rocm")
    depends_on("oneapi-level-zero", type="build", when="+level_zero")

    # Headers for which Spack has no package, or none that is recent.
    resource(
        name="spirv-headers",
        git="https://github.com/KhronosGroup/SPIRV-Headers.git",
        tag="vulkan-sdk-1.4.350.0",
        placement="spirv-headers",
    )
    resource(
        name="msgpack",
        git="https://github.com/msgpack/msgpack-c.git",
        tag="cpp-7.0.0",
        placement="msgpack",
    )

    def cmake_args(self) -> list[str]:
        source = self.stage.source_path
        llvm = self.spec["llvm"].prefix.bin
        return [
            self.define("DAVIT_LLVM_CONFIG", llvm.join("llvm-config")),
            # Davit is tested with no other compiler than the Clang that it drives.
            self.define("CMAKE_C_COMPILER", llvm.join("clang")),
            self.define("CMAKE_CXX_COMPILER", llvm.join("clang++")),
            self.define("DAVIT_SPIRV_HEADERS", f"{source}/spirv-headers/include"),
            self.define("DAVIT_MSGPACK", f"{source}/msgpack/include"),
            self.define("DAVIT_CONFORMANCE", False),
        ]
