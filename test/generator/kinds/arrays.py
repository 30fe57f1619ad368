"""Arrays whose size is known only at run time. Sections of that kind are in reducers.py."""

from ..grammar import BARRIER, COLLECTIVE, SERIAL, Rules, Scope, block, omp
from ..loop_construct import thread_clauses
from .basic import THREAD, dealt_out, region
from .calls import Callee, define_function


class Array:
    """A filled array of the statement's own."""

    def __init__(self, scope: Scope, by_alloca: bool = False, salt: str = "0") -> None:
        program = scope.program
        self.name, self.length = program.name("array"), program.name("n")
        # In C even a `const int` makes an array one of variable length.
        is_constant = program.chance(0.2)
        self.code = f"{'const ' if is_constant else ''}int {self.length} = "
        self.code += f"{program.number(1, 9) if is_constant else scope.size(1, 9)};\n"
        if by_alloca:
            self.code += f"uint64_t *{self.name} = __builtin_alloca(8 * {self.length});\n"
        else:
            self.code += f"uint64_t {self.name}[{self.length}];\n"
        self.code += f"fill({self.name}, {self.length}, {scope.state} + {salt});\n"

    def folded_into(self, state: str) -> str:
        return f"FOLD({state}, digest({self.name}, {self.length}));\n"


def add_arrays(rules: Rules) -> None:
    def around(scope: Scope, by_alloca: bool, body: str) -> str:
        """The array must outlive the body, and differs from thread to thread."""
        salt = THREAD if rules is COLLECTIVE else "0"
        array = Array(scope, by_alloca, salt)
        element = f"{array.name}[{scope.state} % {array.length}] - {salt}"
        wait = BARRIER if rules is COLLECTIVE else ""
        return f"{array.code}{body}{wait}FOLD({scope.state}, {element});\n"

    @rules.rule("arrays", 0.7)
    def variable_length(scope: Scope) -> str:
        return block(around(scope, False, rules.one(scope)))

    @rules.rule("arrays", 0.4)
    def by_alloca(scope: Scope) -> str:
        """It has a function of its own, whose return frees the memory."""
        callee = Callee(scope, rules)
        body = around(scope.inner("v"), True, callee.bodies[0])
        define_function(scope.program, callee.names[0], callee.parameters, body)
        return f"{scope.state} = {callee.names[0]}({scope.state}{callee.arguments});\n"


add_arrays(SERIAL)
add_arrays(COLLECTIVE)


@SERIAL.rule("arrays", 0.4)
def matrix(scope: Scope) -> str:
    """The threads of a region write the rows."""
    name, rows, columns, row = (scope.program.name(stem) for stem in ("matrix", "n", "n", "k"))
    code = f"int {rows} = {scope.size(1, 4)}, {columns} = {scope.size(1, 4)};\n"
    code += f"uint64_t {name}[{rows}][{columns}];\n"
    loop = f"for (int {row} = 0; {row} < {rows}; ++{row}) "
    code += omp(
        "parallel for" + thread_clauses(scope),
        f"{loop}fill({name}[{row}], {columns}, {scope.state} * {row});\n",
    )
    return block(f"{code}{loop}FOLD({scope.state}, digest({name}[{row}], {columns}));\n")


@SERIAL.rule("arrays", 0.6)
def firstprivate_array(scope: Scope) -> str:
    array = Array(scope)
    prologue = f"{array.name}[0] += 1;\n{BARRIER}{array.folded_into('@')}{array.name}[0] -= 1;\n"
    work = region(scope, "parallel", f" firstprivate({array.name})", prologue)
    return block(array.code + work.as_serial(scope) + array.folded_into(scope.state))


@SERIAL.rule("arrays", 0.4)
def reduced_array(scope: Scope) -> str:
    array, index = Array(scope), scope.program.name("k")
    update = f"{array.name}[{index} % {array.length}] += mix({scope.state} + {index});\n"
    construct = f"parallel reduction(+ : {array.name}){thread_clauses(scope)}"
    code = omp(construct, dealt_out(index, scope.longest_loop(), update))
    return block(array.code + code + array.folded_into(scope.state))
