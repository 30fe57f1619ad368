"""The headers of the loops that a directive shares out."""

from dataclasses import dataclass

from .grammar import Scope

WIDE = {
    "int": (-(2**31) + 1, 2**31 - 1),
    "unsigned": (0, 2**32 - 1),
    "long": (-(2**63) + 1, 2**63 - 1),
    "unsigned long": (0, 2**64 - 1),
}
NARROW = {
    "signed char": (-128, 127),
    "unsigned char": (0, 255),
    "short": (-32768, 32767),
    "unsigned short": (0, 65535),
}


@dataclass(frozen=True)
class Nest:
    setup: str
    headers: str
    # Different in each iteration, and below the capacity. In one loop it is the iteration's number.
    index: str
    capacity: int
    depth: int = 1
    is_triangular: bool = False


def literal(value: int) -> str:
    return f"{value}ul" if value >= 2**63 else f"({value})" if value < 0 else str(value)


def single_loop(scope: Scope, longest: int, shortest: int) -> Nest:
    program = scope.program
    counter, trips, capacity = program.name("i"), program.name("n"), program.number(2, longest)
    type_name, step, start, sign = "int", 1, 0, "+"
    is_narrow = program.wants("counters", 0.9)
    if is_narrow or program.wants("loops", 0.7):
        type_name, (low, high) = program.pick(*(NARROW if is_narrow else WIDE).items())
        # OpenMP counts the iterations in the counter's type, so the span and a step must fit in it.
        capacity = min(capacity, high - 3)
        step = program.number(1, min(program.pick(1, 3, 300), high // (capacity + 3)))
        span = (capacity + 1) * step
        start = program.pick(low + step, high - span, max(low + step, -span // 2))
        if program.chance(0.4):
            start, sign = start + span - step, "-"

    setup = f"int {trips} = {scope.size(shortest, capacity)};\n"
    if program.chance(0.3):
        setup, trips = "", str(capacity)
    before = "<" if sign == "+" else ">"
    test, distance = program.pick(
        (before if step > 1 or program.chance(0.7) else "!=", f"{trips} * {step}"),
        (before, f"({trips} * {step} - {program.number(0, step - 1)})"),
        (f"{before}=", f"({trips} - 1) * {step}"),
    )
    first = f"({type_name}){literal(start)}"
    advance = f"{sign * 2}{counter}" if step == 1 else f"{counter} {sign}= {step}"
    bound = f"({type_name})({first} {sign} {distance})"
    offset = f"{counter} - {first}" if sign == "+" else f"{first} - {counter}"
    header = f"for ({type_name} {counter} = {first}; {counter} {test} {bound}; {advance})\n"
    return Nest(setup, header, f"(int)(({offset}) / {step})", capacity)


def triangle(scope: Scope, side: int) -> Nest:
    row, column, trips = (scope.program.name(stem) for stem in "ijn")
    start, end = scope.program.pick(("0", f"{row} + 1"), (row, trips))
    headers = f"for (int {row} = 0; {row} < {trips}; ++{row})\n"
    headers += f"for (int {column} = {start}; {column} < {end}; ++{column})\n"
    setup = f"int {trips} = {scope.size(1, side)};\n"
    return Nest(setup, headers, f"{row} * {side} + {column}", side * side, 2, True)


def collapsed(scope: Scope, longest: int, shortest: int, may_be_triangular: bool) -> Nest:
    depth = scope.program.pick(2, 2, 3)
    side = max(2, round(longest ** (1 / depth)))
    if may_be_triangular and scope.program.chance(0.25):
        return triangle(scope, side)
    setup, headers, index, capacity = "", "", "0", 1
    for _ in range(depth):
        loop = single_loop(scope, side, shortest)
        setup, headers = setup + loop.setup, headers + loop.headers
        index, capacity = f"({index}) * {loop.capacity} + {loop.index}", capacity * loop.capacity
    return Nest(setup, headers, index, capacity, depth)
