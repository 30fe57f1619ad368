"""What is compared with what: how each contender's programs are built and started."""

from dataclasses import dataclass
from pathlib import Path

from harness.devices import BUILD, DEPS, ROOT

SOURCES = ROOT / "test/benchmarks"
LLVM19 = DEPS / "peers/llvm19/usr/lib/llvm-19/lib"
LLVM22 = DEPS / "peers/llvm22/usr/lib/llvm-22/lib"


@dataclass(frozen=True)
class Toolchain:
    name: str
    command: list[str]  # Without the source and the output.
    suffix: str = ".c"

    def program(self, source: str) -> Path:
        return BUILD / "test/benchmarks" / f"{Path(source).name}-{self.name}"


@dataclass(frozen=True)
class Contender:
    name: str
    device: str  # As tools/with-device names it.
    toolchain: Toolchain
    runtime: Path = BUILD / "lib"  # Where its libomptarget is.
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Suite:
    sources: list[str]
    size: int
    contenders: list[Contender]  # The first is what the others are divided by.


def davit(arch: str) -> Toolchain:
    compiler = str(BUILD / "bin/davit-cc")
    return Toolchain(arch, [compiler, "-O3", "-fopenmp", f"--offload-arch={arch}", "-lm"])


def fortran(name: str, device: str, arch: str) -> list[Contender]:
    """Empty in a build without Flang."""
    compiler = BUILD / "bin/davit-fc"
    flags = ["-O3", "-fopenmp", f"--offload-arch={arch}", f"-J{BUILD}/test/benchmarks"]
    toolchain = Toolchain(f"fortran-{arch}", [str(compiler), *flags], ".f90")
    return [Contender(name, device, toolchain)] if compiler.exists() else []


def llvm19(arch: str) -> Toolchain:
    """With the flags that make it fastest. They also forbid some of OpenMP."""
    flags = "-O3 -fopenmp -foffload-lto -fopenmp-assume-no-thread-state"
    flags += f" -fopenmp-assume-no-nested-parallelism --offload-arch={arch} -lm"
    paths = [
        f"--cuda-path={DEPS / 'links/cuda'}",
        f"--libomptarget-nvptx-bc-path={LLVM19}",
        f"-L{LLVM19}",
        f"-idirafter{LLVM19 / 'clang/19/include'}",
    ]
    return Toolchain(f"llvm19-{arch}", ["clang-19", *flags.split(), *paths])


def suites(nvidia_arch: str) -> dict[str, Suite]:
    by_hand = Toolchain(f"nvcc-{nvidia_arch}", ["nvcc", "-O3", f"-arch={nvidia_arch}"], ".cu")
    no_offload = Toolchain(
        "baseline", ["clang-22", "-O3", "-march=native", "-fopenmp", "-DHOST_BASELINE", "-lm"]
    )
    kernels = "yardstick/kernels"
    gpu = [
        Contender("CUDA by hand", "cuda", by_hand),
        Contender("Davit, CUDA", "cuda", davit(nvidia_arch)),
        Contender("Davit, OpenCL", "nvidia-opencl", davit(nvidia_arch)),
        Contender("LLVM 19, tuned", "cuda", llvm19(nvidia_arch), LLVM19),
    ]
    cpu = [
        Contender("No offloading", "host", no_offload),
        Contender("Davit, PoCL", "pocl", davit("spirv64")),
        Contender("Davit, Intel", "intel-cpu", davit("spirv64")),
        *fortran("Fortran, PoCL", "pocl", "spirv64"),
    ]
    runtime = [
        Contender("LLVM 22", "host", davit("host"), LLVM22),
        Contender("Davit", "host", davit("host")),
    ]
    timeline = ("LIBOMPTARGET_PROFILE", str(BUILD / "test/benchmarks/timeline.json"))
    profiled = Contender("With a timeline", "host", davit("host"), settings=(timeline,))
    return {
        "gpu": Suite([kernels, "workloads"], 27, gpu),
        "forms": Suite(["yardstick/forms"], 26, gpu[:2]),
        "fortran": Suite([kernels], 27, gpu[:2] + fortran("Fortran, CUDA", "cuda", nvidia_arch)),
        "cpu": Suite([kernels], 24, cpu),
        "runtime": Suite(["yardstick/overheads"], 0, runtime),
        "scaling": Suite(["scaling"], 0, [runtime[1], profiled]),
    }
