"""A loop directive with its clauses and its body, for any construct that takes a loop."""

from . import nests, reducers
from .grammar import SERIAL, Scope, Work, block, omp, scramble
from .variables import Variable, names


def thread_clauses(scope: Scope) -> str:
    """What may follow `parallel`. Counts above 32 and 64 fill more than a warp or a wavefront."""
    program = scope.program
    counts = [1, 2, 3, 4, 5, 8] + ([33, 70] if scope.runs <= 8 else [])
    count = scope.size(1, 6) if program.chance(0.25) else program.pick(*counts)
    clauses = f" num_threads({count})" if program.chance(0.7) else ""
    # With ||, the host would see a constant, and its kernel would capture less than the device's.
    condition = scope.condition() + (" + HOST_OPENMP" if program.has_teams else "")
    return clauses + (f" if(parallel : {condition})" if program.chance(0.15) else "")


def team_clauses(scope: Scope) -> str:
    program = scope.program
    clauses = f" num_teams({program.pick(1, 2, 3, 7)})" if program.chance(0.5) else ""
    return clauses + (f" thread_limit({program.pick(1, 3, 32, 96)})" if program.chance(0.3) else "")


def target_clauses(variables: list[Variable]) -> str:
    return f" if(target : offload) map(tofrom : {names(variables)})"


class LoopConstruct:
    """Each iteration makes a number from its index, and adds it to a cell of its own."""

    def __init__(self, scope: Scope, construct: str) -> None:
        self.scope, self.program, self.construct = scope, scope.program, construct
        self.words = set(construct.split())
        self.program.has_teams |= "teams" in self.words
        self.index, self.value = self.program.name("k"), self.program.name("y")
        self.is_ordered = "for" in self.words and not self.words & {"distribute", "simd"}
        self.is_ordered = self.is_ordered and self.program.wants("ordered", 0.8)
        # These may hold no other construct.
        self.is_plain = bool(self.words & {"simd", "loop"}) or self.program.chance(0.3)
        self.has_last_value = (
            not scope.is_orphaned and "loop" not in self.words and self.program.wants("loops", 0.4)
        )
        self.nest = self.make_nest()
        self.cells = Variable(self.program.name("cells"), extents=(self.nest.capacity,))
        self.variables = [self.cells]
        self.setup, self.body = self.nest.setup, ""
        self.clauses = f" collapse({self.nest.depth})" if self.nest.depth > 1 else ""

    def make_nest(self) -> nests.Nest:
        longest = self.scope.longest_loop()
        if "target" in self.words:
            longest = self.program.pick(40, 700) if self.is_plain else 12
        # A kernel must do something, and Clang's bounds for an empty taskloop wrap on the host too.
        shortest = 1 if self.words & {"target", "taskloop"} or self.has_last_value else 0
        if self.program.wants("loops", 0.35) or self.program.wants("counters", 0.3):
            may_be_triangular = not (
                self.is_ordered or self.has_last_value or "taskloop" in self.words
            )
            return nests.collapsed(self.scope, longest, shortest, may_be_triangular)
        return nests.single_loop(self.scope, longest, shortest)

    def add_schedule(self) -> None:
        program = self.program
        one = "1 + HOST_OPENMP" if "distribute" in self.words else "1"
        chunk = program.pick(one, one, "2", "5", f"({self.scope.size(1, 4)})")
        if "distribute" in self.words and program.chance(0.3):
            self.clauses += f" dist_schedule(static{program.pick('', ', 3', ', 64')})"
        if "for" not in self.words or program.chance(0.35):
            return
        kind = program.pick("static", "static", "dynamic", "dynamic", "guided", "auto", "runtime")
        has_chunk = kind not in ("auto", "runtime") and program.chance(0.6)
        may_reorder = kind in ("dynamic", "guided") and not self.is_ordered
        modifier = program.pick("", "", "monotonic : ", "nonmonotonic : " if may_reorder else "")
        modifier = "monotonic : " if may_reorder and self.has_last_value else modifier
        self.clauses += f" schedule({modifier}{kind}{f', {chunk}' if has_chunk else ''})"
        is_dealt_in_turn = kind == "static" and has_chunk and self.nest.depth == 1
        if is_dealt_in_turn and not self.words & {"distribute", "simd"} and program.chance(0.5):
            owner = f"{self.index} / {chunk} % omp_get_num_threads()"
            self.body += f"{self.value} += {owner} != omp_get_thread_num();\n"

    def add_reductions(self) -> None:
        program = self.program
        kinds = ("reductions", "sections", "floating", "arrays")
        count = program.pick(1, 1, 2, 3) if any(program.wants(kind, 0.7) for kind in kinds) else 0
        # Clang leaves some in memory, and tells the vectoriser that no two iterations meet there.
        is_in_memory = False
        for _ in range(count or program.chance(0.25)):
            if self.words & {"taskloop", "loop"}:
                operator = reducers.integer_operator(program)
                reduction = reducers.scalar_reduction(self.scope, operator)
            else:
                reduction = reducers.any_reduction(self.scope, "simd" in self.words)
            self.variables.append(reduction.variable)
            self.setup += reduction.setup
            self.clauses += reduction.clause()
            self.body += reduction.update(self.value, self.index)
            is_in_memory |= "[" in reduction.target + reduction.operator.update
            is_in_memory |= "taskloop" in self.words
        if is_in_memory and "simd" in self.words:
            self.clauses += " if(simd : !HOST_OPENMP)"

    def add_last_value(self) -> None:
        last = Variable(self.program.name("last"), extents=self.program.pick((), (), (3,)))
        self.variables.append(last)
        self.clauses += f" lastprivate({last.name})"
        self.body += last.each(lambda element: f"{element} = {self.value}++;")

    def add_first_value(self) -> None:
        table = self.program.name("first")
        self.setup += f"uint64_t {table}[3] = {{{self.scope.state}, 2, ~{self.scope.state}}};\n"
        self.clauses += f" firstprivate({table})"
        self.body += f"{self.value} ^= mix({table}[{self.index} % 3]);\n"

    def add_ordered_region(self) -> None:
        chain = Variable(self.program.name("chain"), extents=(1,))
        self.variables.append(chain)
        self.clauses += " ordered"
        region = omp("ordered", f"{self.value} = FOLD({chain.name}[0], {self.value});\n")
        is_conditional = self.program.chance(0.3)
        self.body += f"if ({self.value} % 3) {block(region)}" if is_conditional else region

    def make(self, more_clauses: str = "") -> Work:
        program, scope, words = self.program, self.scope, self.words
        inner = scope.inner(self.value, self.nest.capacity)
        start = f"{scope.state}{' + MISPLACED' if 'target' in words else ''}"
        self.body += f"int {self.index} = {self.nest.index};\n"
        self.body += f"uint64_t {self.value} = mix({start} + {self.index});\n"
        self.body += scramble(inner) if self.is_plain else SERIAL.some(inner)
        if not self.nest.is_triangular:  # OpenMP allows it no schedule.
            self.add_schedule()
        # For a bare `for` the table would have to be shared, and `simd` has no such clause.
        if words & {"parallel", "teams", "taskloop"} and program.wants("loops", 0.25):
            self.add_first_value()
        if self.is_ordered:
            self.add_ordered_region()
        self.add_reductions()
        if self.has_last_value:
            self.add_last_value()
        self.body += f"{self.cells.name}[{self.index}] += {self.value};\n"
        self.clauses += thread_clauses(scope) if "parallel" in words else ""
        self.clauses += team_clauses(scope) if "teams" in words else ""
        self.clauses += target_clauses(self.variables) if "target" in words else ""
        directive = omp(self.construct + self.clauses + more_clauses)
        return Work(self.setup + directive + self.nest.headers + block(self.body), self.variables)
