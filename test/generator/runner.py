"""Runs built batches of generated programs, and counts each seed on each device."""

import collections
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.devices import CONFIGURATIONS, Environment, probe

SEED_LINE = re.compile(r"seed (\d+) \((\w+)\): host (\w+, device )?(\w+: (?:agrees|differs))?")


class Tally:
    def __init__(self) -> None:
        self.passed = 0
        self.failures: collections.Counter[str] = collections.Counter()
        self.skips: collections.Counter[str] = collections.Counter()

    def fail(self, what: str, kind: str, problem: str, count: int = 1) -> None:
        print(f"FAIL: {what}: {problem.strip()[-1500:]}", flush=True)
        self.failures[kind] += count

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failures += other.failures
        self.skips += other.skips

    def report(self) -> int:
        """Prints the last lines, and returns the exit status."""
        if self.failures:
            print("failed:", ", ".join(f"{count} {kind}" for kind, count in self.failures.items()))
        for reason, count in self.skips.items():
            print(f"skipped {count}: {reason}")
        print(f"{self.passed} passed, {self.failures.total()} failed, {self.skips.total()} skipped")
        return 1 if self.failures or not self.passed else 0


def batch_name(arch: str, build: str, seeds: range) -> str:
    return f"{arch}.{build}.{seeds[0]}.{seeds[-1]}"


def environment_for(device: str, cache: str) -> Environment | str:
    """The settings for one run, or why the device is absent."""
    found = probe(CONFIGURATIONS[device])
    if isinstance(found, str):
        return found
    # Nothing runs twice, and to fill Davit's cache PoCL would build each kernel a second time.
    homeless = {name: found[name] for name in found.keys() - {"HOME", "XDG_CACHE_HOME"}}
    return homeless | {
        "POCL_CACHE_DIR": cache,
        "CUDA_CACHE_DISABLE": "1",
        # The host's teams get the threads that they ask for, however few its cores.
        "KMP_TEAMS_THREAD_LIMIT": "256",
        "KMP_BLOCKTIME": "0",
        "KMP_WARNINGS": "0",
    }


def ending(status: int, seconds: int) -> str:
    if status == -signal.SIGALRM:
        return f"still running after {seconds} s"
    return signal.Signals(-status).name if status < 0 else f"exit status {status}"


def run_batch(program: Path, device: str, seconds: int, tally: Tally) -> None:
    """A seed that crashes or hangs ends the process, so another starts at the next seed."""
    _, build, *ends = program.name.split(".")
    first, last = map(int, ends)
    while first <= last:
        with tempfile.TemporaryDirectory() as cache:
            environment = environment_for(device, cache)
            if isinstance(environment, str):
                tally.skips[environment] += last + 1 - first
                return
            command = [os.fspath(program), str(first), str(seconds)]
            run = subprocess.run(
                command, env=environment, capture_output=True, text=True, errors="replace"
            )
        how = f"{ending(run.returncode, seconds)}\n{run.stderr}"
        lines = SEED_LINE.findall(run.stdout)
        if not lines:
            tally.fail(f"{program.name} on {device}", "at start", how, last + 1 - first)
            return
        for seed, kind, reached_device, verdict in lines:
            what = f"seed {seed} --kinds {kind}, {build}, on {device}"
            if verdict.endswith("agrees"):
                tally.passed += 1
            elif verdict:
                tally.fail(what, kind, "the result differs from the host's")
            else:
                tally.fail(what, kind, how if reached_device else f"on the host: {how}")
        if run.returncode != 0 and all(line[3].endswith("agrees") for line in lines):
            tally.fail(f"{program.name} on {device}", "at exit", how)
        first = int(lines[-1][0]) + 1
