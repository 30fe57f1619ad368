"""Reductions whose result is the same in any order of combining."""

from dataclasses import dataclass, replace

from .grammar import Program, Scope
from .variables import Variable

INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATING_DIGEST = "(int64_t)(@ * 0x1p22)"


@dataclass(frozen=True)
class Operator:
    name: str
    # Its type, first value and digest.
    element: Variable
    # A statement that combines $, a random number, into the element @ in the iteration #.
    update: str


def combining(name: str, type_name: str, value: str) -> str:
    value = f"({type_name})({value})"
    if name in ("min", "max"):
        return f"if ({value} {'<' if name == 'min' else '>'} @) @ = {value};"
    return f"@ = @ {name} {value};"


def integer_operator(program: Program) -> Operator:
    name = program.pick("+", "+", "-", "*", "&", "|", "^", "&&", "||", "min", "max")
    type_name = program.pick(*INTEGERS)
    # The other types are, or are promoted to, signed ones, which must not overflow.
    wraps = type_name in ("uint32_t", "uint64_t")
    value, initial = {
        "+": ("$" if wraps else "(int)($ % 201) - 100", "5"),
        "-": ("$" if wraps else "$ % 100", "5"),
        "*": ("$ | 1" if wraps else "# < 4 ? 1 + (int)($ % 2) * 2 : 1", "1"),
        # Few iterations change these, or every result would be the same.
        "&": ("$ % 4 ? ~0ul : ~(1ul << $ / 4 % 64)", "-2"),
        "|": ("$ % 4 ? 0 : 1ul << $ / 4 % 64", "2"),
        "&&": ("$ % 29 != 0", "1"),
        "||": ("$ % 29 == 0", "0"),
    }.get(name, ("$", "100"))
    return Operator(name, Variable("", type_name, (), initial), combining(name, type_name, value))


def floating_operator(program: Program) -> Operator:
    """Sums of under 2^12 quarters up to 2^6 are exact, as are products of 20 powers of two."""
    name, type_name = program.pick("+", "+", "*", "min", "max"), program.pick("float", "double")
    value = "((int)($ % 512) - 256) * 0.25f"
    element = Variable("", type_name, (), "1.5f", FLOATING_DIGEST)
    if name == "*":
        value = "($ & 1 ? -1 : 1) * (# >= 20 ? 1 : $ & 2 ? 2 : 0.5f)"
    elif name == "+" and program.chance(0.25):
        value += " + (int)($ % 7) * 1.0if"
        digest = "(int64_t)(__real__ @ * 4) * 1000003 + (int64_t)__imag__ @"
        element = replace(element, type=f"_Complex {type_name}", digest=digest)
    return Operator(name, element, combining(name, element.type, value))


# Inputs/prelude.h declares these.
USER_DEFINED = [
    Operator(
        "best",
        Variable("", "Best", (), "(Best){3, -1}", "@.score * 4096 + @.where"),
        "@ = better(@, (Best){$ % 50, #});",
    ),
    Operator(
        "tally",
        Variable("", "Tally", (), "(Tally){1, {2, 3, 4}}", "digest_tally(&@)"),
        "@.sum += $, @.counts[$ % 3] += 1;",
    ),
    Operator(
        "modular",
        Variable("", "Residue", (), "(Residue){1009, 7}", "@.value"),
        "@.value = (@.value + $ % 1000) % @.modulus;",
    ),
]


def operator(program: Program) -> Operator:
    if program.wants("floating", 0.9):
        return floating_operator(program)
    if program.wants("reductions", 0.25):
        return program.pick(*USER_DEFINED)
    return integer_operator(program)


@dataclass(frozen=True)
class Reduction:
    operator: Operator
    variable: Variable
    item: str
    # The element that an iteration updates.
    target: str
    setup: str = ""

    def clause(self, modifier: str = "") -> str:
        return f" reduction({modifier}{self.operator.name} : {self.item})"

    def update(self, value: str, index: str) -> str:
        text = self.operator.update.replace("@", self.target)
        return text.replace("$", value).replace("#", index) + "\n"


def scalar_reduction(scope: Scope, chosen: Operator) -> Reduction:
    name = scope.program.name("r")
    if scope.is_orphaned:
        variable = replace(chosen.element, name=name, extents=(1,))
        return Reduction(chosen, variable, f"{name}[0:1]", f"{name}[0]")
    variable = replace(chosen.element, name=name)
    if chosen.name in ("&&", "||") and scope.program.chance(0.4):
        variable = replace(variable, type="_Bool")
    return Reduction(chosen, variable, name, name)


def any_reduction(scope: Scope, is_simd: bool) -> Reduction:
    program = scope.program
    chosen = operator(program)
    name, length, low = program.name("r"), program.number(1, 6), program.pick(0, 0, 1, 3)
    low = 0 if is_simd else low
    extents: tuple[int, ...] = (low + length + program.number(0, 2),)
    if program.wants("arrays", 0.8):
        size = program.name("n")
        item, target = f"{name}[{low}:{size}]", f"{name}[{low} + $ / 64 % {size}]"
        variable = replace(chosen.element, name=name, extents=extents)
        return Reduction(chosen, variable, item, target, f"int {size} = {scope.size(1, length)};\n")
    if not program.wants("sections", 0.8):
        return scalar_reduction(scope, chosen)
    item, target = f"{name}[{low}:{length}]", f"{name}[{low} + $ / 64 % {length}]"
    if not scope.is_orphaned and program.chance(0.4):
        length = program.pick(length, length, 150) if scope.runs < 4 else length
        item, target, extents = name, f"{name}[$ / 64 % {length}]", (length,)
    elif program.chance(0.25):
        item, target = f"{name}[{low}:{length}][0:3]", f"{target}[$ / 8 % 3]"
        extents += (3,)
    return Reduction(chosen, replace(chosen.element, name=name, extents=extents), item, target)
