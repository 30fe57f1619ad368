"""What programs of every kind are built from: kernels, regions, loops and branches."""

from dataclasses import replace

from ..grammar import BASIC, COLLECTIVE, KERNEL, SERIAL, Rules, Scope, Work, block, omp
from ..loop_construct import LoopConstruct, target_clauses, team_clauses, thread_clauses
from ..variables import Variable

THREAD, THREADS = "omp_get_thread_num()", "omp_get_num_threads()"


def dealt_out(index: str, count: int, body: str) -> str:
    """A loop that the threads share without a directive."""
    return f"for (int {index} = {THREAD}; {index} < {count}; {index} += {THREADS}) {block(body)}"


def region(scope: Scope, construct: str, clauses: str = "", prologue: str = "") -> Work:
    """A parallel region. `prologue` may change the state, which it calls @."""
    program = scope.program
    is_kernel = "target" in construct
    team = scope.inner(program.name("u"))
    body = f"uint64_t {team.state} = {scope.state}{' + MISPLACED' if is_kernel else ''};\n"
    body += prologue.replace("@", team.state) + COLLECTIVE.some(team, (1, 2, 2, 3))
    # The threads' states are equal, so they have the same bits set and the same bits clear.
    ones, zeros = (Variable(program.name(stem), initial="0") for stem in ("ones", "zeros"))
    updates = [f"{ones.name} |= {team.state};\n", f"{zeros.name} |= ~{team.state};\n"]
    ending = program.pick("reduction", "atomic", "one thread")
    if ending == "reduction":
        clauses += f" reduction(| : {ones.name}, {zeros.name})"
        body += "".join(updates)
    elif ending == "atomic":
        body += "".join(omp("atomic", update) for update in updates)
    else:
        body += f"if ({THREAD} == {program.pick('0', f'{THREADS} - 1')}) {updates[0]}"
    # The team has already folded these in, and may have left addresses in them.
    variables = [replace(variable, digest="") for variable in team.shared] + [ones, zeros]
    clauses += thread_clauses(scope) + (target_clauses(variables) if is_kernel else "")
    return Work(omp(construct + clauses, block(body)), variables)


@KERNEL.rule(BASIC, 3)
def serial_kernel(scope: Scope) -> str:
    inner, result = scope.inner(scope.program.name("y")), Variable(scope.program.name("result"))
    body = f"uint64_t {inner.state} = {scope.state} + MISPLACED;\n{SERIAL.some(inner, (1, 2, 3))}"
    body += f"{result.name} = {inner.state};\n"
    return Work(omp("target" + target_clauses([result]), block(body)), [result]).as_serial(scope)


@KERNEL.rule(BASIC, 2)
def parallel_kernel(scope: Scope) -> str:
    return region(scope, "target parallel").as_serial(scope)


@KERNEL.rule(BASIC, 6)
def loop_kernel(scope: Scope) -> str:
    construct = scope.program.pick(
        *["teams distribute", "teams distribute parallel for"] * 4,
        *["teams distribute parallel for simd", "teams distribute simd", "teams loop"],
        *["parallel for", "parallel for simd", "simd"],
    )
    return LoopConstruct(scope, f"target {construct}").make().as_serial(scope)


@KERNEL.rule(BASIC)
def teams_kernel(scope: Scope) -> str:
    """Each team runs a statement, and then they share a loop."""
    program = scope.program
    program.has_teams = True
    team, index = scope.inner(program.name("y"), 8), program.name("k")
    cells = Variable(program.name("cells"), extents=(program.number(1, 20),))
    body = f"uint64_t {team.state} = {scope.state} + MISPLACED;\n"
    body += region(team, "parallel").as_serial(team)
    body += omp(
        program.pick("distribute", "distribute parallel for"),
        f"for (int {index} = 0; {index} < {cells.extents[0]}; ++{index})\n"
        f"{cells.name}[{index}] += mix({team.state} + {index});\n",
    )
    teams = omp("teams" + team_clauses(scope), block(body))
    return Work(omp("target" + target_clauses([cells]), teams), [cells]).as_serial(scope)


@SERIAL.rule(BASIC, 4)
def parallel_region(scope: Scope) -> str:
    return region(scope, "parallel").as_serial(scope)


@SERIAL.rule(BASIC, 3)
def parallel_loop(scope: Scope) -> str:
    construct = scope.program.pick(*["parallel for"] * 4, "parallel for simd", "simd")
    return LoopConstruct(scope, construct).make().as_serial(scope)


@COLLECTIVE.rule(BASIC, 4)
def worksharing_loop(scope: Scope) -> str:
    waits = scope.program.chance(0.7)
    construct = LoopConstruct(scope, scope.program.pick("for", "for", "for", "for simd"))
    work = construct.make("" if waits else " nowait")
    return replace(work, ends_with_barrier=waits).as_collective(scope)


@COLLECTIVE.rule(BASIC)
def loop_by_thread_number(scope: Scope) -> str:
    program = scope.program
    index, count = program.name("k"), program.number(1, scope.longest_loop())
    inner = scope.inner(program.name("y"), count)
    cells = Variable(program.name("cells"), extents=(count,))
    body = f"uint64_t {inner.state} = {scope.state} + {index};\n{SERIAL.one(inner)}"
    body += f"{cells.name}[{index}] += {inner.state};\n"
    return Work(dealt_out(index, count, body), [cells]).as_collective(scope)


def add_control_flow(rules: Rules) -> None:
    """Threads with equal states take the same path, so these may hold barriers."""

    @rules.rule(BASIC, 0.7)
    def branch(scope: Scope) -> str:
        return f"if ({scope.condition()}) {block(rules.one(scope))}else {block(rules.one(scope))}"

    @rules.rule(BASIC, 0.7)
    def repetition(scope: Scope) -> str:
        left, body = scope.program.name("left"), rules.some(scope.repeated(3))
        body += f"if ({scope.condition()} == 1) break;\n" if scope.program.chance(0.3) else ""
        return f"for (int {left} = {scope.size(1, 3)}; {left} > 0; --{left}) {block(body)}"


add_control_flow(SERIAL)
add_control_flow(COLLECTIVE)
