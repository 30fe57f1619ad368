"""Builds batches of generated programs."""

import filecmp
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.devices import BUILD

from .runner import Tally, batch_name
from .source import kind_of, source

# The host's unoptimised code is the reference, and is quick to compile.
OPTIMISED = ["-O2", "-Xarch_host", "-O0"]
BUILDS = {
    "optimised": OPTIMISED,
    "general": [*OPTIMISED, "-Xoffload-linker", "--disable=all"],
    "debug": ["-O0", "-g"],
}
# A link that runs away must not take the machine with it.
LIMITS = ["timeout", "300", "prlimit", "--as=4000000000"]


class Builder:
    def __init__(self, folder: Path, kinds: Sequence[str], arch: str, tally: Tally) -> None:
        self.folder, self.kinds, self.arch, self.tally = folder, kinds, arch, tally

    def compile(self, seeds: range, build: str, program: Path) -> str:
        """Returns what went wrong, or nothing."""
        # One name for all builds, because kernels are named after their file.
        file = self.folder / f"{batch_name(self.arch, 'source', seeds)}.c"
        file.write_text(source(seeds, self.kinds))
        command = [*LIMITS, str(BUILD / "bin/davit-cc"), "-w", "-fopenmp", *BUILDS[build]]
        command += [f"--offload-arch={self.arch}", file.name, "-o", program.name, "-s", "-lm"]
        # The host's complex reductions need it, and another machine may not have it.
        command += ["-l:libatomic.a"]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, errors="replace"
        )
        return f"exit status {done.returncode}\n{done.stderr[:600]}" if done.returncode else ""

    def build(self, seeds: range, build: str) -> list[Path]:
        """One executable, or several that leave out the seeds which do not build."""
        if build == "general" and self.arch == "host":
            self.tally.skips["davit-link does not compile for the host device"] += len(seeds)
            return []
        program = self.folder / batch_name(self.arch, build, seeds)
        problem = self.compile(seeds, build, program)
        if problem and len(seeds) > 1:
            half = len(seeds) // 2
            return self.build(seeds[:half], build) + self.build(seeds[half:], build)
        if problem:
            kind = kind_of(seeds[0], self.kinds)
            what = f"seed {seeds[0]} --kinds {kind}, {build}, building for {self.arch}"
            self.tally.fail(what, kind, problem)
            return []
        optimised = self.folder / batch_name(self.arch, "optimised", seeds)
        if build == "general" and optimised.exists() and filecmp.cmp(program, optimised, False):
            self.tally.skips["--disable=all changed nothing in their batch"] += len(seeds)
            program.unlink()
            return []
        return [program]
