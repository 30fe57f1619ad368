"""The command line of tools/bench: build what can be built here, run it, report."""

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.report import Results, chart, table
from benchmarks.suites import SOURCES, Contender, Suite, Toolchain, suites
from harness.devices import ABSENT, PACKED, ROOT, Environment, base_environment, prepend

Samples = dict[tuple[str, str], list[float]]


def note(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def build(toolchain: Toolchain, source: str) -> bool:
    """A machine without the compiler, or a packed tree, uses the program that was built before."""
    program = toolchain.program(source)
    can_build = shutil.which(toolchain.command[0]) is not None
    if PACKED.is_dir():
        can_build = can_build and toolchain.suffix == ".cu" and not program.exists()
    if not can_build:
        return True
    program.parent.mkdir(parents=True, exist_ok=True)
    program.unlink(missing_ok=True)
    path = str(SOURCES / source) + toolchain.suffix
    compiler, *flags = toolchain.command
    return subprocess.run([compiler, path, *flags, "-o", program]).returncode == 0


def why_absent(contender: Contender) -> str | None:
    command = [str(ROOT / "tools/with-device"), contender.device, "true"]
    found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode == ABSENT:
        return found.stderr.strip().removeprefix("with-device: ")
    return None if contender.runtime.is_dir() else f"{contender.runtime} is missing"


def environment_of(contender: Contender) -> Environment:
    environment = base_environment()
    del environment["DAVIT_STRICT"]
    if "-DHOST_BASELINE" in contender.toolchain.command:
        del environment["OMP_TARGET_OFFLOAD"]
    environment.update(contender.settings)
    prepend(environment, "LD_LIBRARY_PATH", contender.runtime)
    return environment


def measure(contender: Contender, source: str, size: int, seconds: int, samples: Samples) -> bool:
    """Each program checks its own results, and prints lines of a name, a value and a unit."""
    program = contender.toolchain.program(source)
    command = ["timeout", seconds, ROOT / "tools/with-device", contender.device, program, size]
    ran = subprocess.run(
        list(map(str, command)), env=environment_of(contender), stdout=subprocess.PIPE, text=True
    )
    if ran.returncode != 0:
        note(f"{contender.name}: {program.name} exited with {ran.returncode} after\n{ran.stdout}")
        return False
    for line in ran.stdout.splitlines():
        row, value, unit = line.split()
        samples.setdefault((row, unit), []).append(float(value))
    return True


def run_suite(suite: Suite, options: argparse.Namespace) -> tuple[Results, bool]:
    present = []
    for contender in suite.contenders:
        if reason := None if options.build_only else why_absent(contender):
            note(f"skipping {contender.name}: {reason}")
        elif options.only is None or contender is suite.contenders[0]:
            present.append(contender)
        elif options.only.lower() in contender.name.lower():
            present.append(contender)
    if suite.contenders[0] not in present:
        return {}, True
    toolchains = {contender.toolchain.name: contender.toolchain for contender in present}
    good = all([build(each, source) for each in toolchains.values() for source in suite.sources])

    # Contenders take turns, so that a change in the machine's load meets them all.
    samples: dict[str, Samples] = {contender.name: {} for contender in present}
    for _ in range(0 if options.build_only else options.rounds):
        for source in suite.sources:
            for contender in present:
                size = options.size or suite.size
                good &= measure(contender, source, size, options.timeout, samples[contender.name])
    return {
        name: {row: (statistics.median(values), unit) for (row, unit), values in rows.items()}
        for name, rows in samples.items()
    }, good


def main() -> int:
    parser = argparse.ArgumentParser(description="Times Davit beside its peers in one run.")
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="gpu, forms, fortran, cpu, runtime, scaling")
    add("--size", type=int, help="log2 of the element count (27; forms 26, cpu 24)")
    add("--rounds", type=int, default=3, help="runs of each program, whose median is shown")
    add("--only", metavar="TEXT", help="the reference, and contenders with TEXT in their name")
    add("--timeout", type=int, default=300, help="seconds for one run of one program")
    add("--nvidia-arch", default="sm_90", help="the GPU to build for")
    add("--build-only", action="store_true", help="also for absent devices, before tools/pack")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the first suite that runs")
    options = parser.parse_args()
    known = suites(options.nvidia_arch)
    if unknown := set(options.suites) - set(known):
        parser.error(f"there is no suite named {unknown.pop()}; choose from {', '.join(known)}")

    all_good = True
    for name in options.suites or known:
        results, good = run_suite(known[name], options)
        all_good &= good
        if any(results.values()):
            print(f"\n{name}: median (ratio to the first column)\n\n{table(results)}", flush=True)
            if options.chart:
                options.chart.write_text(chart(results))
                options.chart = None
    return 0 if all_good else 1
