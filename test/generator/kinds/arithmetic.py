"""Integers, bit-fields and records, for the steps of the compiler that follow OpenMP's.

A program is a record type, a function that scrambles one record and returns a number, and a
reduction of those numbers. Nothing is undefined: expressions have no side effects, arithmetic that
may wrap is unsigned, and each divisor, shift count and index is forced into range.
"""

import random
from dataclasses import dataclass

from ..grammar import Program


@dataclass(frozen=True)
class Integer:
    name: str
    bits: int
    signed: bool


@dataclass(frozen=True)
class Place:
    """An lvalue. Each # in its text stands for an index below ARRAY_LENGTH."""

    text: str
    type: Integer
    addressable: bool


ARRAY_LENGTH = 3
PLAIN = [
    Integer(f"{'' if signed else 'u'}int{bits}_t", bits, signed)
    for bits in (8, 16, 32, 64)
    for signed in (True, False)
]
UNSIGNED = [integer for integer in PLAIN if not integer.signed]
EDGES = [0, 1, 2, 7, 2**7, 2**8 - 1, 2**15, 2**24 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]
IDENTITIES = {"+": "0", "*": "1", "^": "0", "|": "0", "&": "-1", "min": "-1", "max": "0"}

# Every region runs BODY once for each i below count.
REGION_FORMS = [
    "#pragma omp target teams distribute parallel for MAP REDUCE\nLOOP",
    "#pragma omp target teams distribute parallel for num_teams(2) thread_limit(3) MAP REDUCE"
    " schedule(dynamic, 2)\nLOOP",
    "#pragma omp target teams distribute num_teams(3) MAP REDUCE\nLOOP",
    "#pragma omp target parallel for num_threads(5) MAP REDUCE\nLOOP",
    "#pragma omp target MAP\n{\ncount = ITEMS;\n"
    "#pragma omp parallel for num_threads(4) REDUCE\nLOOP\n}",
    "#pragma omp target MAP\nLOOP",
]


class Scrambler:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.operator = self.random.choice(list(IDENTITIES))
        self.total = self.random.choice(UNSIGNED)
        self.record = f"struct Record{seed}"
        self.places: list[Place] = []
        self.counters: list[str] = []
        self.fields: list[Place] = []
        self.definitions = self.make_record() + self.make_helper() + self.make_function()

    def integer(self) -> Integer:
        if self.random.random() < 0.8:
            return self.random.choice(PLAIN)
        bits, signed = self.random.randint(2, 63), self.random.random() < 0.5
        return Integer(f"{'' if signed else 'unsigned '}_BitInt({bits})", bits, signed)

    def make_members(self, prefix: str, count: int) -> str:
        text = ""
        packed = self.random.random() < 0.5
        for index in range(count):
            name, kind = f"f{index}", self.random.random()
            integer = self.random.choice(PLAIN) if kind < 0.5 else self.integer()
            if kind < 0.5:
                width = min(integer.bits, self.random.choice([1, 3, 7, 9, 17, 20, 24, 33, 40, 56]))
                text += f" {integer.name} {name} : {width};"
                self.fields.append(Place(prefix + name, integer, False))
            elif kind < 0.65:
                text += f" {integer.name} {name}[{ARRAY_LENGTH}];"
                self.fields.append(Place(f"{prefix}{name}[#]", integer, not packed))
            else:
                text += f" {integer.name} {name};"
                self.fields.append(Place(prefix + name, integer, not packed))
        return f"{{{text} }}{' __attribute__((packed))' if packed else ''}"

    def make_record(self) -> str:
        parts = [self.make_members(f"{name}.", self.random.randint(1, 3)) for name in "ab"]
        text = f"{self.record} {{ struct {parts[0]} a; struct {parts[1]} b; }};\n"
        # The host alone fills and compares records, member by member: padding has no value.
        members = [
            name
            for field in self.fields
            for name in sorted({field.text.replace("#", str(i)) for i in range(ARRAY_LENGTH)})
        ]
        text += f"#define MEMBERS{self.seed}(X) {' '.join(f'X({name})' for name in members)}\n"
        return text

    def members_of(self, base: str) -> list[Place]:
        return [Place(base + field.text, field.type, field.addressable) for field in self.fields]

    def make_helper(self) -> str:
        """Takes and returns a record by value, which each target passes in its own way."""
        self.places = self.members_of("v.") + [Place("x", PLAIN[-1], True)]
        inlining = self.random.choice(["", "__attribute__((noinline)) "])
        return (
            f"{inlining}static {self.record} helper{self.seed}({self.record} v, uint64_t x) {{\n"
            f"{self.assignment(1)}\nreturn v;\n}}\n"
        )

    def make_function(self) -> str:
        text = f"static uint64_t scramble{self.seed}({self.record} *r, uint64_t x) {{\n"
        text += f"{self.record} own = *r, *p = x & 4 ? r : &own;\n"
        self.places = self.members_of("r->") + self.members_of("p->")
        self.places.append(Place("x", PLAIN[-1], True))
        digest = "x"
        for index in range(3):
            integer = self.integer()
            text += f"{integer.name} v{index} = {self.expression(0)};\n"
            self.places += [Place(f"v{index}", integer, True)] * 3
            digest = f"({digest}) * 31 + (uint64_t)v{index}"
        text += self.block(2, self.random.randint(2, 4))
        for field in self.members_of("own."):
            digest = f"({digest}) * 31 + (uint64_t){field.text.replace('#', 'x % 3')}"
        return f"{text}return {digest};\n}}\n"

    def spell(self, place: Place) -> str:
        return place.text.replace("#", f"(x >> {self.random.randint(0, 9)}) % {ARRAY_LENGTH}")

    def expression(self, depth: int) -> str:
        choose = self.random.choice
        if depth == 0:
            if self.random.random() < 0.15:
                return f"{choose(EDGES + [self.random.getrandbits(64)])}ul"
            if self.counters and self.random.random() < 0.3:
                return choose(self.counters)
            return self.spell(choose(self.places))
        a, b = self.expression(depth - 1), self.expression(self.random.randrange(depth))
        integer, plain, bits = self.integer(), choose(PLAIN), choose([32, 64])
        t, p, u, s = f"({integer.name})", f"({plain.name})", f"(uint{bits}_t)", f"(int{bits}_t)"
        forms = [f"{u}{a} {operator} {u}{b}" for operator in "++--**^^&|"] + [
            f"{u}{a} {choose(['<<', '>>'])} ({u}{b} % {bits})",
            f"{s}{a} >> ({u}{b} % {bits})",
            f"{u}{a} {choose('/%')} ({u}{b} | 1)",
            f"{s}{a} {choose('/%')} (({s}{b} | 2) & ~1)",  # Neither 0 nor -1.
            f"{t}{a} {choose('/%')} {t}{choose([3, 5, 7]) if integer.bits > 3 else 1}",
            f"(int16_t){a} {choose('+-*')} (int16_t){b}",
            f"(int64_t)(int32_t){a} * (int32_t){b}",
            f"{self.condition(a, b)} ? {t}{self.expression(0)} : {t}{self.expression(0)}",
            f"__builtin_elementwise_{choose(['min', 'max', 'add_sat', 'sub_sat'])}({p}{a}, {p}{b})",
            f"__builtin_{choose(['add', 'sub', 'mul'])}_overflow({p}{a}, {p}{b}, &{p}{{0}})",
            f"__builtin_rotate{choose(['left', 'right'])}{plain.bits}({a}, {b})",
            f"__builtin_{choose([f'bswap{max(plain.bits, 16)}', f'bitreverse{plain.bits}'])}({a})",
            f"__builtin_{choose(['popcount', 'parity', 'ffs'])}ll({a})",
            f"__builtin_{choose(['clz', 'ctz'])}g((uint{plain.bits}_t){a}, 99)",
            f"(int32_t)((float)(int8_t){a} * (float)(int16_t){b} * 0.25f)",
            f"{choose('~-!')}{u}{a}",
        ]
        return f"{t}({choose(forms)})" if self.random.random() < 0.5 else f"({choose(forms)})"

    def condition(self, a: str, b: str) -> str:
        cast = f"({self.integer().name})"
        return f"{cast}{a} {self.random.choice(['<', '<=', '>', '>=', '!=', '=='])} {cast}{b}"

    def assignment(self, depth: int) -> str:
        place = self.spell(self.random.choice(self.places))
        operator = self.random.choice(["=", "+=", "-=", "^=", "^=", "|="])
        return f"{place} {operator} (uint64_t){self.expression(depth)};"

    def block(self, depth: int, count: int) -> str:
        return "".join(self.statement(depth) + "\n" for _ in range(count))

    def loop(self, depth: int) -> str:
        counter = f"k{len(self.counters)}"
        limit = f"(uint64_t){self.expression(0)} % {self.random.choice([4, 9, 70])}"
        kind = self.random.choice(PLAIN).name
        head = f"for ({kind} {counter} = 0, end = {limit}; {counter} < end; ++{counter})"
        if self.random.random() < 0.3:
            # The optimiser finds a closed form for this, in integers wider than the machine's.
            power = " * ".join([f"(uint64_t){counter}"] * self.random.randint(1, 3))
            return f"{head} {self.spell(self.random.choice(self.places))} += {power};"
        self.counters.append(counter)
        body = self.block(depth - 1, self.random.randint(1, 2))
        self.counters.pop()
        return f"{head} {{\n{body}}}"

    def statement(self, depth: int) -> str:
        kinds = ["assign"] * 5 + ["call", "copy", "pointer", "bytes"]
        kinds += ["if", "if", "loop", "loop", "loop", "switch"] if depth > 0 else []
        kinds += ["jump"] * 2 if self.counters else []
        kind = self.random.choice(kinds)
        test = self.condition(self.expression(0), self.expression(0))
        if kind == "if":
            return f"if ({test}) {{\n{self.block(depth - 1, 1)}}} else {{\n{self.block(0, 1)}}}"
        if kind == "loop":
            return self.loop(depth)
        if kind == "switch":
            cases = "".join(
                f"{label}:;\n{self.block(0, 1)}{self.random.choice(['break;', ''])}\n"
                for label in ("case 0", "case 3", "default")
            )
            selector = f"({self.random.choice(PLAIN).name})({self.expression(0)} & 3)"
            return f"switch ({selector}) {{\n{cases}}}"
        if kind == "jump":
            return f"if ({test}) {self.random.choice(['break', 'continue', 'return x'])};"
        if kind == "call":
            return f"*p = helper{self.seed}(*r, {self.expression(0)});"
        if kind == "copy":
            part = self.random.choice("ab")
            return self.random.choice([f"own.{part} = r->{part};", "p = p == r ? &own : r;"])
        if kind == "pointer":
            first = self.random.choice([place for place in self.places if place.addressable])
            second = self.random.choice(
                [place for place in self.places if place.addressable and place.type == first.type]
            )
            target = f"{test} ? &{self.spell(first)} : &{self.spell(second)}"
            return f"*({target}) += (uint64_t){self.expression(1)};"
        if kind == "bytes":
            size = self.random.randint(1, 7)
            return (
                f"{{ uint64_t word = {self.expression(1)}; __builtin_memcpy((char *)&x + "
                f"{self.random.randint(0, 8 - size)}, &word, {size}); }}"
            )
        return self.assignment(2)

    def step(self) -> str:
        """Scrambles item i and combines the result into `total`."""
        value = f"scramble{self.seed}(&records[i], mix(x + i))"
        value = f"({self.total.name})(mix({value}){' | 1' if self.operator == '*' else ''})"
        if self.operator in ("min", "max"):
            return f"total = __builtin_elementwise_{self.operator}(total, {value});\n"
        return f"total = (uint64_t)total {self.operator} {value};\n"


def kernel(program: Program) -> str:
    scrambler = Scrambler(program.seed)
    program.definitions += scrambler.definitions
    loop = f"for (int i = 0; i < count; ++i) {{\nseen[i] = MISPLACED;\n{scrambler.step()}}}\n"
    region = program.pick(*REGION_FORMS).replace("LOOP", loop)
    region = region.replace("MAP", "if(target : offload) map(tofrom : records, total, seen)")
    region = region.replace("REDUCE", f"reduction({scrambler.operator} : total)")
    each = f"for (int i = 0; i < ITEMS; ++i) {{\nMEMBERS{program.seed}"
    return (
        f"enum {{ ITEMS = 11 }};\nint count = ITEMS;\n{scrambler.record} records[ITEMS];\n"
        f"uint64_t seen[ITEMS];\n{scrambler.total.name} total = {IDENTITIES[scrambler.operator]};\n"
        f"{each}(FILL_MEMBER)\n}}\n{region}\n{each}(FOLD_MEMBER)\n}}\n"
        "FOLD(x, total);\nFOLD(x, digest(seen, ITEMS));\n"
    )
