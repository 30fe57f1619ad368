"""Puts the programs of many seeds into one C file."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from .grammar import BASIC, KERNEL, MIXED, Program, Scope
from .kinds import arithmetic

INPUTS = Path(__file__).with_name("Inputs")
KINDS = [
    *["arithmetic", "loops", "counters", "reductions", "sections", "floating", "scans", "ordered"],
    *["regions", "tasks", "locks", "polling", "calls", "pointers", "recursion", "escapes"],
    *["arrays", MIXED],
]


def kind_of(seed: int, kinds: Sequence[str]) -> str:
    return kinds[seed % len(kinds)]


def make_program(seed: int, kind: str) -> tuple[Program, str]:
    """The first attempt that uses what its kind is about, and the body of its function."""
    for attempt in itertools.count():
        program = Program(seed, kind, attempt)
        if kind == "arithmetic":
            return program, arithmetic.kernel(program)
        body = KERNEL.one(Scope(program, "x"))
        if kind in program.used or kind == MIXED and len(program.used - {BASIC}) >= 3:
            break
    return program, body


def indented(code: str) -> str:
    lines, depth = [], 0
    for line in code.splitlines():
        margin = 0 if line.startswith("#") else depth - line.startswith("}")
        lines.append("  " * margin + line + "\n")
        depth += line.count("{") - line.count("}")
    return "".join(lines)


def source(seeds: Sequence[int], kinds: Sequence[str]) -> str:
    text = table = ""
    for seed in seeds:
        program, body = make_program(seed, kind_of(seed, kinds))
        text += f"\n// Seed {seed}, of the kind {program.kind}.\n"
        if program.definitions:
            text += f"#pragma omp declare target\n{program.definitions}"
            text += "#pragma omp end declare target\n"
        text += f"static uint64_t program{seed}(uint64_t x, int offload) {{\n{body}return x;\n}}\n"
        table += f'{{{seed}, "{program.kind}", program{seed}}},\n'
    text += f"\nstatic const Program programs[] = {{\n{table}}};\n\n"
    return (INPUTS / "prelude.h").read_text() + indented(text) + (INPUTS / "main.h").read_text()
