"""The state of a program that is being made, and the tables of rules that make its statements.

Each statement turns one 64-bit variable, the state, into a new value that depends on the old one
alone. So any statement fits wherever another of its level does. There are three levels:

- A kernel is host code around one target construct.
- A serial statement is run by one thread, whether or not others run it too.
- A collective statement is run by all threads of a team. Each has its own, equal, state.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from .variables import Variable, define, fold

Item = TypeVar("Item")
# The kind of the rules that every program may use.
BASIC = "basic"
MIXED = "mixed"


class Program:
    def __init__(self, seed: int, kind: str, attempt: int) -> None:
        self.seed = seed
        self.kind = kind
        self.random = random.Random(f"{kind} {seed} {attempt}")
        self.used: set[str] = set()
        self.definitions = ""
        # A driver's time to build a kernel grows faster than the kernel does.
        self.statements_left = self.random.randint(2, 5)
        self.name_count = 0
        self.has_teams = False

    def name(self, stem: str) -> str:
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def global_name(self, stem: str) -> str:
        return f"{self.name(stem)}_{self.seed}"

    def allows(self, kind: str) -> bool:
        return kind in (BASIC, self.kind) or self.kind == MIXED

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def wants(self, kind: str, probability: float) -> bool:
        """Whether to use a feature of that kind here. A mixed program has many to share out."""
        if not self.allows(kind) or not self.chance(probability / (1 + 2 * (self.kind == MIXED))):
            return False
        self.used.add(kind)
        return True

    def pick(self, *items: Item) -> Item:
        return self.random.choice(items)

    def number(self, low: int, high: int) -> int:
        return self.random.randint(low, high)


@dataclass(frozen=True)
class Scope:
    """Where a statement stands."""

    program: Program
    state: str
    # About how often it is run, so that nested loops can be kept short.
    runs: int = 1
    # The variables that the team shares, which are defined before its region.
    shared: list[Variable] = field(default_factory=list)
    # A team may run it more than once.
    is_repeated: bool = False
    # It is in another function than its region, and has shared variables as pointers to arrays.
    is_orphaned: bool = False

    def inner(self, state: str, times: int = 1) -> "Scope":
        """The scope of serial code that has a state of its own."""
        return Scope(self.program, state, self.runs * times)

    def repeated(self, times: int) -> "Scope":
        return replace(self, runs=self.runs * times, is_repeated=True)

    def longest_loop(self) -> int:
        return max(2, min(40, 300 // self.runs))

    def condition(self) -> str:
        return f"({self.state} >> {self.program.number(0, 40)}) % {self.program.number(2, 4)}"

    def size(self, low: int, high: int) -> str:
        """A number in that range that no compiler can know."""
        shift = self.program.number(0, 40)
        return f"{low} + (int)(({self.state} >> {shift}) % {high - low + 1})"


@dataclass
class Work:
    """A construct, and the variables that it needs from the code around it."""

    code: str
    variables: list[Variable]
    ends_with_barrier: bool = False

    def as_serial(self, scope: Scope) -> str:
        return f"{{\n{define(self.variables)}{self.code}{fold(self.variables, scope.state)}}}\n"

    def as_collective(self, scope: Scope) -> str:
        scope.shared.extend(self.variables)
        reset = "".join(variable.reset() for variable in self.variables)
        # Slower threads may still be reading the results of the time before.
        start = BARRIER + omp("single", block(reset)) if scope.is_repeated else ""
        end = "" if self.ends_with_barrier else BARRIER
        return block(start + self.code + end + fold(self.variables, scope.state))


def omp(directive: str, statement: str = "") -> str:
    return f"#pragma omp {' '.join(directive.split())}\n{statement}"


def block(statements: str) -> str:
    return f"{{\n{statements}}}\n"


BARRIER = omp("barrier")
Make = Callable[[Scope], str]


class Rules:
    """The ways to make a statement of one level."""

    def __init__(self) -> None:
        self.rules: list[tuple[Make, str, float]] = []

    def rule(self, kind: str, weight: float = 1) -> Callable[[Make], Make]:
        def add(make: Make) -> Make:
            self.rules.append((make, kind, weight))
            self.rules.sort(key=lambda rule: (rule[1], rule[0].__name__))
            return make

        return add

    def one(self, scope: Scope) -> str:
        program = scope.program
        if program.statements_left <= 0:
            return scramble(scope)
        program.statements_left -= 1
        allowed = [rule for rule in self.rules if program.allows(rule[1])]
        weights = [weight * favour(program, kind) for _, kind, weight in allowed]
        make, kind, _ = program.random.choices(allowed, weights)[0]
        program.used.add(kind)
        return make(scope)

    def some(self, scope: Scope, counts: Sequence[int] = (1, 1, 2)) -> str:
        return "".join(self.one(scope) for _ in range(scope.program.pick(*counts)))


def favour(program: Program, kind: str) -> int:
    return 4 if kind == program.kind else 1


def scramble(scope: Scope) -> str:
    """The plainest statement, of either level. No two states give the same result."""
    state, odd = scope.state, scope.program.number(1, 500) * 2 + 1
    shifted = f"{state} ^ {state} >> {odd % 31 + 1}"
    forms = [f"mix({state} + {odd})", f"{state} * {odd} + 1", shifted]
    return f"{state} = {scope.program.pick(*forms)};\n"


KERNEL, SERIAL, COLLECTIVE = Rules(), Rules(), Rules()
