"""The command line of tools/test."""

import argparse
import collections
import contextlib
import functools
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import lit.main

from .devices import ABSENT, CONFIGURATIONS, ROOT, probe
from .format import COSTS, DeviceFormat, configure
from .mode import Mode


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="tools/test",
        description="Runs lit tests. Other options, such as -j1 or --filter=REGEX, go to lit.",
        epilog="Devices: " + ", ".join(CONFIGURATIONS) + "; and once, for tests that name none.",
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="*", default=[str(ROOT / "test")], help="files or folders")
    parser.add_argument("-d", "--devices", help="separated by commas; by default all that are here")
    parser.add_argument("--build-only", action="store_true", help="needs no device to be present")
    parser.add_argument("--arch", help="builds for this --offload-arch, not the device's own")
    parser.add_argument("--debug", action="store_true", help="%%cc and %%cxx build with -O0 -g")
    parser.add_argument(
        "--default-settings",
        action="store_true",
        help="runs without DAVIT_STRICT=1 and OMP_TARGET_OFFLOAD=mandatory, as users do",
    )
    parser.add_argument(
        "--sanitize",
        action="store_true",
        help="builds the correct programs with -fsanitize=offload, and leaves out the others",
    )
    parser.add_argument("--under", default="", metavar="COMMAND", help="runs each %%exe under it")
    parser.add_argument("--inside", default="", metavar="COMMAND", help="starts RUN lines' shell")
    arguments, for_lit = parser.parse_known_intermixed_args()
    arguments.names = arguments.devices.split(",") if arguments.devices else list(CONFIGURATIONS)
    for name in arguments.names:
        if name not in [*CONFIGURATIONS, "once"]:
            parser.error(f"there is no device named '{name}'. {parser.epilog}")
    return arguments, for_lit


def run_lit(test_format: DeviceFormat, arguments: list[str]) -> list[dict[str, str]]:
    COSTS.parent.mkdir(parents=True, exist_ok=True)
    COSTS.write_text("")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        sys.argv[1:] = ["-sv", "--no-progress-bar", "--order=lexical", f"-o{report}", *arguments]
        with contextlib.suppress(SystemExit):
            lit.main.main({"configure": functools.partial(configure, test_format=test_format)})
        return json.loads(report.read_text())["tests"] if report.exists() else []


def main() -> int:
    arguments, for_lit = parse_arguments()
    skips: collections.Counter[str] = collections.Counter()
    present = []
    for configuration in (CONFIGURATIONS[name] for name in arguments.names if name != "once"):
        found = probe(configuration)
        if isinstance(found, str) and not arguments.build_only:
            skips[found] += 1
        else:
            present.append(replace(configuration, arch=arguments.arch or configuration.arch))
    if skips and arguments.devices and not present:
        print(*skips, sep="\n", file=sys.stderr)
        return ABSENT

    once = not arguments.devices or "once" in arguments.names
    mode = Mode(
        arguments.debug,
        arguments.default_settings,
        arguments.under,
        arguments.inside,
        arguments.sanitize,
    )
    test_format = DeviceFormat(present, once, arguments.build_only, mode)
    results = run_lit(test_format, for_lit + arguments.paths)
    passed = failed = 0
    for result in results:
        if result["code"] == "PASS":
            passed += 1
        elif result["code"] in ("UNSUPPORTED", "XFAIL"):
            kind = "expected to fail: " if result["code"] == "XFAIL" else ""
            skips[f"{result['name'].split(' :: ')[1]}: {kind}{result['output']}"] += 1
        elif result["code"] != "EXCLUDED":
            failed += 1
    for reason, count in skips.items():
        print(f"skipped {count}: {reason}")
    print(f"{passed} passed, {failed} failed, {skips.total()} skipped")
    return 1 if failed or not results else 0
