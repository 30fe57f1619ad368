"""What the threads of a team do besides loops: single, masked, sections and atomics."""

from .. import reducers
from ..grammar import BARRIER, COLLECTIVE, SERIAL, Scope, Work, block, omp
from ..loop_construct import thread_clauses
from ..variables import Variable
from .basic import THREAD, THREADS, dealt_out


def computed(scope: Scope, ending: str) -> str:
    """A block that runs a statement on a copy of the state, which `ending` calls @."""
    inner = scope.inner(scope.program.name("y"))
    start = f"uint64_t {inner.state} = mix({scope.state} + {scope.program.number(1, 99)});\n"
    return block(start + SERIAL.one(inner) + ending.replace("@", inner.state))


@COLLECTIVE.rule("regions", 2)
def one_thread(scope: Scope) -> str:
    cell = Variable(scope.program.name("cell"), extents=(1,))
    construct = scope.program.pick(
        "single", "single nowait", "master", "masked", f"masked filter(2 % {THREADS})"
    )
    code = omp(construct, computed(scope, f"{cell.name}[0] += @;\n"))
    return Work(code, [cell], construct == "single").as_collective(scope)


def sections(scope: Scope, construct: str) -> Work:
    program = scope.program
    count = program.number(1, 4)
    cells = Variable(program.name("cells"), extents=(count,))
    variables, endings = [cells], [f"{cells.name}[{index}] += @;\n" for index in range(count)]
    if program.chance(0.4):
        reduction = reducers.scalar_reduction(scope, reducers.operator(program))
        variables.append(reduction.variable)
        construct += reduction.clause()
        endings = [text + reduction.update("@", str(index)) for index, text in enumerate(endings)]
    if not scope.is_orphaned and program.chance(0.3):
        variables.append(Variable(program.name("last")))
        construct += f" lastprivate({variables[-1].name})"
        endings = [f"{text}{variables[-1].name} = @;\n" for text in endings]
    body = "".join(omp("section", computed(scope, ending)) for ending in endings)
    return Work(omp(construct, block(body)), variables, True)


@COLLECTIVE.rule("regions")
def shared_sections(scope: Scope) -> str:
    return sections(scope, "sections").as_collective(scope)


@SERIAL.rule("regions", 0.3)
def parallel_sections(scope: Scope) -> str:
    inner = scope.inner(scope.state)
    return sections(inner, "parallel sections" + thread_clauses(scope)).as_serial(scope)


@COLLECTIVE.rule("regions", 0.7)
def every_thread(scope: Scope) -> str:
    return SERIAL.one(scope.inner(scope.state, 32))


@COLLECTIVE.rule("regions", 0.7)
def array_across_barrier(scope: Scope) -> str:
    array, length = scope.program.name("kept"), scope.program.pick(2, 9, 70)
    code = f"uint64_t {array}[{length}];\nfill({array}, {length}, {scope.state} + {THREAD});\n"
    code += COLLECTIVE.one(scope) + BARRIER
    return block(f"{code}FOLD({scope.state}, {array}[{scope.state} % {length}] - {THREAD});\n")


@COLLECTIVE.rule("regions")
def atomic_updates(scope: Scope) -> str:
    program = scope.program
    index, count, name = program.name("k"), program.number(1, 40), program.name("total")
    type_name, value = program.pick(*reducers.INTEGERS), f"mix({scope.state} + {index})"
    total, variables = Variable(name, type_name, (1,)), []
    form = program.pick("update", "update", "compare", "capture")
    if program.chance(0.25):
        total = Variable(name, program.pick("float", "double"), (1,), "1", reducers.FLOATING_DIGEST)
        body = omp("atomic", f"{name}[0] += (int)({value} % 64) * 0.25f;\n")
    elif form == "update":
        body = omp("atomic", f"{name}[0] {program.pick(*'+-^|')}= ({type_name})({value} % 99);\n")
    elif form == "compare":
        body = f"{type_name} bid = ({type_name}){value};\n"
        body += omp("atomic compare", f"if ({name}[0] < bid) {{ {name}[0] = bid; }}\n")
    else:
        variables.append(Variable(program.name("drawn"), extents=(count + 1,)))
        body = f"{type_name} ticket;\n{omp('atomic capture', f'ticket = {name}[0]++;')}\n"
        body += f"{variables[0].name}[ticket] += {scope.state};\n"
    return Work(dealt_out(index, count, body), [total, *variables]).as_collective(scope)


@SERIAL.rule("floating", 0.3)
def exact_arithmetic(scope: Scope) -> str:
    """Each product and sum fits in a float, so it is the same whether or not they are fused."""
    real, state = scope.program.pick("float", "double"), scope.state
    value = scope.program.pick("a * b + a", "(a - b) * (a + b)", "a < b ? -a : (int)(b * 0.75f)")
    code = f"{real} a = ((int)({state} % 512) - 256) * 0.125f, b = (uint8_t)({state} >> 9);\n"
    return block(f"{code}FOLD({state}, (int64_t)(({value}) * 64));\n")
