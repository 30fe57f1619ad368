"""Tasks, their dependences and their reductions."""

from .. import reducers
from ..grammar import COLLECTIVE, SERIAL, Scope, Work, block, omp
from ..loop_construct import LoopConstruct
from ..variables import Variable
from .basic import dealt_out
from .regions import computed


def deferral(scope: Scope, construct: str) -> str:
    conditions = [scope.condition()] if scope.program.chance(0.25) else []
    conditions += ["!HOST_OPENMP"] if scope.program.has_teams else []
    return f" if({construct} : {' && '.join(conditions)})" if conditions else ""


def task(scope: Scope, clauses: str, statement: str) -> str:
    clauses += scope.program.pick("", "", f" final({scope.condition()})", " priority(1)")
    return omp(f"task {clauses}{deferral(scope, 'task')}", statement)


@SERIAL.rule("tasks")
def dependent_tasks(scope: Scope) -> str:
    """Their dependences give the result of running them in order."""
    program = scope.program
    cells = Variable(program.name("cells"), extents=(3,))
    code = ""
    for _ in range(program.number(2, 4)):
        source, target = (f"{cells.name}[{index}]" for index in program.random.sample(range(3), 2))
        clauses = f"shared({cells.name}) depend(in : {source}) depend(inout : {target})"
        code += task(scope, clauses, computed(scope, f"FOLD({target}, {source} + @);\n"))
    code = code + omp("taskwait") if program.chance(0.5) else omp("taskgroup", block(code))
    return Work(code, [cells]).as_serial(scope)


@SERIAL.rule("tasks", 0.6)
def task_reduction(scope: Scope) -> str:
    program, index = scope.program, scope.program.name("k")
    reduction = reducers.scalar_reduction(scope, reducers.integer_operator(program))
    clause = reduction.clause().strip()
    update = block(reduction.update(f"mix({scope.state} + {index})", index))
    loop = f"for (int {index} = 0; {index} < {program.number(1, 6)}; ++{index}) "
    loop += block(task(scope, f"in_{clause} firstprivate({index})", update))
    return Work(omp(f"taskgroup task_{clause}", loop), [reduction.variable]).as_serial(scope)


@SERIAL.rule("tasks")
def taskloop(scope: Scope) -> str:
    split = scope.program.pick("", " grainsize(1)", " grainsize(3)", " num_tasks(4)")
    construct = LoopConstruct(scope, scope.program.pick("taskloop", "taskloop", "taskloop simd"))
    return construct.make(f"{split}{deferral(scope, 'taskloop')} default(shared)").as_serial(scope)


@COLLECTIVE.rule("tasks")
def tasks_until_barrier(scope: Scope) -> str:
    program = scope.program
    index, count = program.name("k"), program.number(1, 6)
    cells = Variable(program.name("cells"), extents=(count,))
    statement = computed(scope.repeated(count), f"{cells.name}[{index}] += @ * {index};\n")
    body = task(scope, f"shared({cells.name}) firstprivate({index}, {scope.state})", statement)
    return Work(dealt_out(index, count, body), [cells]).as_collective(scope)


@COLLECTIVE.rule("tasks")
def tasks_of_one_thread(scope: Scope) -> str:
    cell = Variable(scope.program.name("cell"), extents=(1,))
    inner = scope.inner(scope.program.name("y"))
    make = scope.program.pick(dependent_tasks, task_reduction, taskloop)
    body = f"uint64_t {inner.state} = {scope.state};\n{make(inner)}"
    body += f"{cell.name}[0] = {inner.state};\n"
    return Work(omp("single", block(body)), [cell], True).as_collective(scope)
