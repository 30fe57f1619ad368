"""Functions that hold regions, worksharing and barriers, and the ways to reach them."""

from dataclasses import replace

from ..grammar import COLLECTIVE, SERIAL, Program, Rules, Scope, block, omp
from ..loop_construct import thread_clauses


def define_function(program: Program, name: str, parameters: str, body: str) -> None:
    """Its first parameter is the state `v`, which it returns."""
    inlining = program.pick("", "__attribute__((noinline)) ")
    program.definitions += f"{inlining}static uint64_t {name}({parameters}) "
    program.definitions += block(f"{body}return v;\n")


class Callee:
    """The bodies of functions with one signature: the state, and the team's variables they use."""

    def __init__(self, scope: Scope, rules: Rules, count: int = 1, times: int = 1) -> None:
        inner = replace(scope, state="v", shared=[], is_orphaned=rules is COLLECTIVE)
        inner = inner.repeated(times) if times > 1 else inner
        self.names = [scope.program.global_name("function") for _ in range(count)]
        self.bodies = [rules.some(inner) for _ in range(count)]
        self.parameters = ", ".join(["uint64_t v", *(each.declaration() for each in inner.shared)])
        self.arguments = "".join(f", {each.name}" for each in inner.shared)
        scope.shared.extend(inner.shared)


def add_calls(rules: Rules) -> None:
    @rules.rule("calls", 1.5)
    def direct(scope: Scope) -> str:
        times = scope.program.pick(1, 1, 2)
        callee = Callee(scope, rules, times=times)
        define_function(scope.program, callee.names[0], callee.parameters, callee.bodies[0])
        return f"{scope.state} = {callee.names[0]}({scope.state}{callee.arguments});\n" * times

    @rules.rule("pointers", 1.5)
    def indirect(scope: Scope) -> str:
        program, callee = scope.program, Callee(scope, rules, count=2)
        for name, body in zip(callee.names, callee.bodies):
            define_function(program, name, callee.parameters, body)
        pointer = f"({scope.condition()} ? {callee.names[0]} : {callee.names[1]})"
        way = program.pick("choice", "table", "callback")
        if way == "table":
            table, qualifier = program.global_name("table"), program.pick("", "const ")
            program.definitions += f"static uint64_t (*{qualifier}{table}[])({callee.parameters})"
            program.definitions += f" = {{{', '.join(callee.names)}}};\n"
            pointer = f"{table}[{scope.size(0, 1)}]"
        call = f"{pointer}({scope.state}{callee.arguments})"
        if way == "callback":
            caller = program.global_name("apply")
            parameters = f"{callee.parameters}, uint64_t (*callback)({callee.parameters})"
            define_function(program, caller, parameters, f"v ^= callback(~v{callee.arguments});\n")
            call = f"{caller}({scope.state}{callee.arguments}, {pointer})"
        return f"{scope.state} = {call};\n"

    @rules.rule("recursion", 1.5)
    def recursive(scope: Scope) -> str:
        """One function or two that call each other. Each level reads a variable of its caller's."""
        program = scope.program
        callee = Callee(scope, rules, count=program.pick(1, 1, 2), times=7)
        parameters = f"{callee.parameters}, int depth, const uint64_t *above"
        program.definitions += f"static uint64_t {callee.names[-1]}({parameters});\n"
        for index, (name, body) in enumerate(zip(callee.names, callee.bodies)):
            call = f"{callee.names[index - 1]}(v + @{callee.arguments}, depth - 1, &here)"
            descent = f"FOLD(v, {call.replace('@', '1')});\n" * program.pick(1, 2)
            if rules is SERIAL and program.chance(0.4):
                construct = "parallel for reduction(+ : sum)"
                construct += thread_clauses(scope.inner("v", 7))
                loop = f"for (int side = 0; side < 2; ++side) sum += {call.replace('@', 'side')};\n"
                descent = f"uint64_t sum = 0;\n{omp(construct, loop)}FOLD(v, sum);\n"
            parts = [body, f"if (depth > 0) {block(descent)}"][:: program.pick(1, -1)]
            text = f"uint64_t here = mix(v);\n{''.join(parts)}FOLD(v, *above);\n"
            define_function(program, name, parameters, text)
        arguments = f"{scope.state}{callee.arguments}, {scope.size(1, 2)}, &top"
        return block(f"uint64_t top = 3;\n{scope.state} = {callee.names[0]}({arguments});\n")


add_calls(SERIAL)
add_calls(COLLECTIVE)
