"""The device configurations that tests run on, and the environment of each."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
DEPS = ROOT / ".deps"
# Only a tree made by tools/pack has this folder. It holds lit, FileCheck and libomp.
PACKED = ROOT / "packed"
ABSENT = 77


@functools.cache
def clang_resources() -> Path:
    """PREFIX/lib/clang/VERSION, of the Clang that the build drives."""
    compiler = BUILD / "bin/davit-cc"
    if not compiler.exists():
        sys.exit(f"there is no {compiler}; build Davit first, or set BUILD_DIR")
    return Path(subprocess.check_output([compiler, "-print-resource-dir"], text=True).strip())


LLVM = PACKED if PACKED.is_dir() else clang_resources().parents[2]
LLVM_VERSION = "" if PACKED.is_dir() else clang_resources().name
IS_CONDA_TOOLCHAIN = LLVM.is_relative_to(DEPS.resolve())

Environment = dict[str, str]


@dataclass(frozen=True)
class Configuration:
    name: str
    device: str  # As tools/with-device names it.
    arch: str  # As --offload-arch= names it.
    traits: str

    @property
    def features(self) -> set[str]:
        return {self.name, self.device, self.arch, *self.traits.split()}

    @property
    def launcher(self) -> list[str]:
        """What must start a test, where an environment is not enough to select the device."""
        return [str(ROOT / "tools/with-device"), self.device] if self.device == "rusticl" else []


CONFIGURATIONS = {
    configuration.name: configuration
    for configuration in [
        Configuration("host", "host", "host", "libomp19"),
        Configuration("host-libomp22", "host", "host", "libomp22"),
        Configuration("host-checked", "host", "host", "libomp19 checked"),
        Configuration("pocl", "pocl", "spirv64", "opencl cpu-shape"),
        Configuration("pocl-gpu-shape", "pocl", "spirv64", "opencl gpu-shape"),
        Configuration("intel-cpu", "intel-cpu", "spirv64", "opencl cpu-shape"),
        Configuration("intel-cpu-gpu-shape", "intel-cpu", "spirv64", "opencl gpu-shape"),
        Configuration("rusticl", "rusticl", "spirv64", "opencl gpu-shape"),
        Configuration("level-zero-sim", "level-zero-sim", "spirv64", "level-zero gpu-shape sim"),
        Configuration("hsa-sim", "hsa-sim", "gfx90a", "amdgcn gpu-shape sim"),
        Configuration("cuda", "cuda", "sm_90", "nvptx gpu-shape real-gpu"),
        Configuration("nvidia-opencl", "nvidia-opencl", "sm_90", "opencl nvptx gpu-shape real-gpu"),
        Configuration("amd-gpu", "amd-gpu", "native", "amdgcn gpu-shape real-gpu"),
        Configuration("intel-gpu", "intel-gpu", "spirv64", "level-zero gpu-shape real-gpu"),
    ]
}


def prepend(environment: Environment, name: str, *folders: Path) -> None:
    environment[name] = ":".join(filter(None, [*map(str, folders), environment.get(name)]))


def base_environment() -> Environment:
    """The caller's environment, without any setting that would change a test's result."""
    settings = ("DAVIT_", "OMP_", "KMP_", "LIBOMPTARGET_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(settings)}
    environment.update(
        # Threads that spin would starve the tests that run beside this one.
        KMP_BLOCKTIME="1",
        BUILD_DIR=str(BUILD),
        OMP_TARGET_OFFLOAD="mandatory",
        DAVIT_STRICT="1",
        POCL_CACHE_DIR=str(BUILD / "lit/pocl-cache"),
    )
    prepend(environment, "PATH", BUILD / "bin", BUILD / "lib/davit", LLVM / "bin")
    environment["PATH"] += f":{LLVM / 'libexec/llvm'}:{ROOT / 'tools'}:{DEPS / 'gpu/bin'}"
    if IS_CONDA_TOOLCHAIN:
        # Its glibc has these libraries apart, and its linker follows an rpath only in its sysroot.
        linking = f"-lpthread,-ldl,-lrt,-rpath-link,{BUILD / 'lib'}"
        environment["CCC_OVERRIDE_OPTIONS"] = f"# +-Wl,{linking} +-Qunused-arguments"
    if PACKED.is_dir():
        prepend(environment, "LD_LIBRARY_PATH", BUILD / "lib", PACKED / "lib")
    return environment


@functools.cache
def probe(configuration: Configuration) -> Environment | str:
    """The environment that selects this configuration, or why it is absent."""
    command = [str(ROOT / "tools/with-device"), configuration.device, "env", "-0"]
    found = subprocess.run(command, env=base_environment(), capture_output=True, text=True)
    if found.returncode == ABSENT:
        return found.stderr.strip().removeprefix("with-device: ")
    if found.returncode != 0:
        raise RuntimeError(found.stderr)
    if configuration.launcher:
        return base_environment()
    environment = dict(entry.split("=", 1) for entry in found.stdout.split("\0") if entry)
    if configuration.name.endswith("-gpu-shape"):
        environment["DAVIT_KERNEL_SHAPE"] = "gpu"
    if "checked" in configuration.features:
        environment["DAVIT_REPORT"] = "check"
    if "libomp22" in configuration.features:
        if not (DEPS / "links/libomp22/libomp.so.5").exists():
            return "libomp 22 is absent: tools/setup installs it"
        prepend(environment, "LD_LIBRARY_PATH", DEPS / "links/libomp22")
    return environment


def machine_features() -> set[str]:
    """What this machine has, whichever device a test runs on."""
    features = {f"has-{name}" for name, c in CONFIGURATIONS.items() if isinstance(probe(c), dict)}
    features |= {f"has-{folder.name}" for folder in DEPS.glob("peers/*")}
    # That one needs Debian 12's libraries, and another system's root may see the same .deps.
    if platform.libc_ver() != ("glibc", "2.36"):
        features.discard("has-pocl3")
    if (DEPS / "gpu/bin/spirv-val").exists():
        features.add("has-spirv-val")
    if (DEPS / "gpu/lib/libhsa-runtime64.so.1").exists():
        features.add("has-current-rocr")
    if shutil.which("modulecmd"):
        features.add("has-modules")
    if shutil.which("ocloc"):
        features.add("has-ocloc")
    if not PACKED.is_dir():
        features |= {"has-compiler", f"clang{LLVM_VERSION}"}
    if (BUILD / "bin/davit-fc").exists():
        features.add("has-fortran")
    if (DEPS / "sysroot").exists() or IS_CONDA_TOOLCHAIN:
        features.add("has-old-glibc")
    if IS_CONDA_TOOLCHAIN:
        features.add("conda-toolchain")
    if LLVM.is_relative_to("/usr/lib") and shutil.which("dpkg"):
        features.add("debian")
    if Path("/usr/include/eigen3").exists():
        features.add("has-eigen")
    if Path("/opt/rocm").exists():
        features.add("has-rocm")
    if Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "lib64/libcublas.so").exists():
        features.add("has-cuda-toolkit")
    if os.geteuid() == 0:
        features.add("root")
    return features
