"""A lit format in which BUILD lines run once for each target and RUN lines once for each device."""

import contextlib
import copy
import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lit import Test, TestRunner
from lit.BooleanExpression import BooleanExpression
from lit.formats.base import FileBasedTest

from .devices import BUILD, DEPS, LLVM_VERSION, PACKED, ROOT, Configuration, Environment
from .devices import base_environment, machine_features, probe
from .mode import Mode

TIMEOUT_SECONDS = 120
COSTS = BUILD / "lit/cpu-seconds"


def directives(source: Path, keyword: str) -> list[str]:
    """What follows each `KEYWORD:` in a test, with continued lines joined."""
    lines = re.findall(rf"^\W*{keyword}:[ \t]*(.*)$", source.read_text(errors="replace"), re.M)
    return "\n".join(lines).replace("\\\n", " ").splitlines()


def run_script(
    lines: list[str],
    folder: Path,
    environment: Environment,
    seconds: int,
    launcher: list[str] | None = None,
) -> str:
    """Runs lines of bash in an emptied folder. Returns what went wrong, or nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    script = [f"source {shlex.quote(str(Path(__file__).with_name('prelude.sh')))}"]
    for line in lines:
        # `set -e` alone overlooks a failure on the left of `&&`.
        script += [f"echo {shlex.quote('$ ' + line)}", line, "(exit $?)"]
    with tempfile.TemporaryFile() as log:
        shell = subprocess.Popen(
            [*(launcher or []), "bash", "-c", "\n".join(script)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            problem = f"exit status {shell.returncode}" if shell.wait(seconds) else ""
        except subprocess.TimeoutExpired:
            problem = f"still running after {seconds} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        log.seek(0)
        return problem and f"{log.read().decode(errors='replace')}{problem}\n"


class DeviceTest(Test.Test):
    """One file on one configuration, or on none for a test that runs once."""

    def __init__(
        self, suite: Any, path: Any, config: Any, on: Configuration | None, mode: Mode
    ) -> None:
        config = copy_with_features(config, mode.features | (on.features if on else set()))
        super().__init__(suite, path, config)
        self.on = on
        self.mode = mode
        self.source = Path(self.getSourcePath())
        self.out = BUILD.joinpath(mode.programs, on.arch if on else "once", *path)
        self.scratch = BUILD.joinpath("lit/run", on.name if on else "once", *path)

    def getFullName(self) -> str:
        # The device comes first, so that tests which wait for the same build are far apart.
        return f"{self.on.name if self.on else 'once'} :: {'/'.join(self.path_in_suite)}"

    def expand(self, lines: list[Any], under: str = "") -> list[str]:
        arch = self.on.arch if self.on else "host"
        common = f"-fopenmp --offload-arch={arch} -I{ROOT}/test/include"
        flags = f"{common} -Wall"
        names = {
            "%cc": f"davit-cc {flags}",
            "%cxx": f"davit-c++ -std=c++20 {flags}",
            "%fc": f"davit-fc {common}",
            "%arch": arch,
            "%exe": f"{under} {self.out / 'program'}".lstrip(),
            "%out": self.out,
            "%build": BUILD,
            "%deps": DEPS,
            "%root": ROOT,
            "%llvm": LLVM_VERSION,
        }
        substitutions = [(name, str(value)) for name, value in names.items()]
        substitutions += TestRunner.getDefaultSubstitutions(
            self, str(self.scratch), str(self.scratch / "tmp")
        )
        conditions = dict.fromkeys(self.config.available_features, True)
        expanded = TestRunner.applySubstitutions(lines, substitutions, conditions)
        expanded = [self.mode.with_options(line, common) for line in expanded]
        return [re.sub(r"^%dbg\([^)]*\)\s*", "", line).strip() for line in expanded]

    def inputs(self) -> Iterator[Path]:
        """Every file whose change makes the built programs stale."""
        folder = self.source.parent
        for pattern in [f"{self.source.stem}.*", "*.h", "Inputs/**/*"]:
            yield from folder.glob(pattern)
        yield from ROOT.glob("test/include/*")
        if "generate" in "".join(directives(self.source, "BUILD")):
            yield from ROOT.glob("test/generator/**/*")
        yield from BUILD.glob("bin/davit-[cf]*")
        yield from (file for file in BUILD.glob("lib/davit/*") if not file.match("lib*.so"))

    def build(self, lines: list[str], environment: Environment) -> str:
        stamp = self.out / "built"
        if PACKED.is_dir():
            return "" if stamp.exists() else "this test was not built into the pack"
        self.out.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self.out}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            newest = max(file.stat().st_mtime for file in self.inputs() if file.is_file())
            if stamp.exists() and stamp.stat().st_mtime > newest:
                return ""
            problem = run_script(self.expand(lines), self.out, environment, 5 * TIMEOUT_SECONDS)
            if not problem:
                stamp.touch()
            return problem


def copy_with_features(config: Any, features: set[str]) -> Any:
    result = copy.copy(config)
    result.available_features = config.available_features | features
    return result


class DeviceFormat(FileBasedTest):
    def __init__(
        self, configurations: list[Configuration], once: bool, build_only: bool, mode: Mode
    ) -> None:
        self.configurations = configurations
        self.once = once
        self.build_only = build_only
        self.mode = mode

    def getTestsForPath(self, suite: Any, path: Any, lit: Any, config: Any) -> Iterator[DeviceTest]:
        if ".lib." in path[-1] or not list(super().getTestsForPath(suite, path, lit, config)):
            return
        wanted = directives(Path(suite.getSourcePath(path)), "DEVICES")
        if not wanted and not config.each_device:
            yield from [DeviceTest(suite, path, config, None, self.mode)] if self.once else []
            return
        # Other tests read standard error, or make mistakes on purpose.
        runs = directives(Path(suite.getSourcePath(path)), "RUN")
        is_plain = config.each_device and all(run.endswith("passes %exe") for run in runs)
        for on in self.configurations:
            if ("checked" in on.features or self.mode.sanitize) and not is_plain:
                continue
            if all(BooleanExpression.evaluate(condition, on.features) for condition in wanted):
                yield DeviceTest(suite, path, config, on, self.mode)

    def execute(self, test: DeviceTest, lit: Any) -> Any:
        before = os.times()
        result = self.outcome(test)
        after = os.times()
        # Unlike lit's own figure, this does not depend on what else the machine is doing.
        seconds = after.children_user + after.children_system
        seconds -= before.children_user + before.children_system
        with open(COSTS, "a") as costs:
            print(f"{seconds:.2f} {test.getFullName()}", file=costs)
        return result

    def outcome(self, test: DeviceTest) -> Any:
        run = TestRunner.parseIntegratedTestScript(test, require_script=not test.on)
        why = " ".join(directives(test.source, "WHY"))
        if (test.xfails or test.unsupported) and not why:
            return Test.Result(Test.UNRESOLVED, "XFAIL and UNSUPPORTED need a WHY line")
        if isinstance(run, Test.Result):
            if run.code == Test.UNSUPPORTED:
                run.output = why or "needs " + ", ".join(test.getMissingRequiredFeatures())
            return run
        if "fortran" in test.path_in_suite and "has-fortran" not in test.config.available_features:
            return Test.Result(Test.UNSUPPORTED, "needs davit-fc, and so Flang 22")

        found = probe(test.on) if test.on else None
        environment = found if isinstance(found, dict) else base_environment()
        environment = self.mode.with_settings(environment)
        build = directives(test.source, "BUILD")
        compiler = {".c": "%cc", ".cpp": "%cxx", ".f90": "%fc"}.get(test.source.suffix)
        if test.on and compiler and not build:
            build = [f"{compiler} -O2 %s -o %exe -lm"]
        problem = test.build(build, environment) if build else ""
        if not problem and not self.build_only:
            environment["DAVIT_CACHE_DIR"] = str(test.scratch / "cache")
            seconds = int((directives(test.source, "TIMEOUT") or [str(TIMEOUT_SECONDS)])[0])
            script = test.expand(run or ["passes %exe"], self.mode.under)
            launcher = shlex.split(self.mode.inside) + (test.on.launcher if test.on else [])
            problem = run_script(script, test.scratch, environment, seconds, launcher)
        if self.build_only and not problem:
            test.xfails = []
        if problem and test.isExpectedToFail():
            problem = why
        return Test.Result(Test.FAIL if problem else Test.PASS, problem)


def configure(config: Any, test_format: DeviceFormat) -> None:
    config.name = "davit"
    config.test_format = test_format
    config.test_source_root = str(ROOT / "test")
    config.test_exec_root = str(BUILD / "lit")
    config.suffixes = {".test"}
    config.excludes = {"Inputs"}
    config.each_device = False
    config.available_features = machine_features()
