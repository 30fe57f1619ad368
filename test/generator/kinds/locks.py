"""Threads that wait for their teammates elsewhere than at a barrier."""

from collections.abc import Callable

from ..grammar import BARRIER, COLLECTIVE, Scope, Work, block, omp
from ..variables import Variable
from .basic import THREAD, THREADS, dealt_out

# Puts a statement under mutual exclusion.
Guard = Callable[[str], str]


def guarded_updates(scope: Scope, guard: Guard) -> Work:
    """Any order of the updates gives the same totals, but only if none overlap."""
    program = scope.program
    index, count = program.name("k"), program.number(2, scope.longest_loop())
    totals = Variable(program.name("totals"), extents=(2,))
    update = f"{totals.name}[0] += mix({scope.state} + {index});\n"
    update += f"{totals.name}[1] = mix({totals.name}[1]);\n"
    body = guard(update)
    if program.chance(0.3):
        body = f"if (mix({scope.state} ^ {index}) % 3) {block(body)}"
    if program.chance(0.5):
        return Work(dealt_out(index, count, body), [totals])
    loop = f"for (int {index} = 0; {index} < {count}; ++{index}) {block(body)}"
    schedule = program.pick("static", "static, 1", "dynamic")
    return Work(omp(f"for schedule({schedule})", loop), [totals], True)


def with_lock(scope: Scope, family: str, make: Callable[[str], Work]) -> str:
    """`family` is lock or nest_lock, and `make` takes the lock's address."""
    lock = Variable(scope.program.name("lock"), f"omp_{family}_t", (1,), initial="", digest="")
    work = make(lock.name)
    code = omp("single", f"omp_init_{family}({lock.name});\n") + work.code
    code += "" if work.ends_with_barrier else BARRIER
    code += omp("single nowait", f"omp_destroy_{family}({lock.name});\n")
    return Work(code, [lock, *work.variables], True).as_collective(scope)


def locked_updates(scope: Scope, family: str, take: str, give: str) -> str:
    """`take` and `give` are statements that call the lock @."""

    def make(lock: str) -> Work:
        return guarded_updates(scope, lambda update: f"{take}\n{update}{give}\n".replace("@", lock))

    return with_lock(scope, family, make)


@COLLECTIVE.rule("locks")
def critical(scope: Scope) -> str:
    # Nested regions always take the names in this order.
    chosen = scope.program.pick([""], ["(inner)"], ["(inner)", "(outer)"], ["(inner)", ""])

    def guard(update: str) -> str:
        for name in chosen:
            update = omp(f"critical {name}", block(update))
        return update

    return guarded_updates(scope, guard).as_collective(scope)


@COLLECTIVE.rule("locks")
def simple_lock(scope: Scope) -> str:
    take = scope.program.pick("omp_set_lock(@);", "take_lock(@);")
    give = scope.program.pick("omp_unset_lock(@);", "give_lock(@);")
    return locked_updates(scope, "lock", take, give)


@COLLECTIVE.rule("locks", 0.6)
def nested_lock(scope: Scope) -> str:
    again = scope.program.pick(
        "omp_set_nest_lock(@);", "if (omp_test_nest_lock(@) != 2) __builtin_trap();"
    )
    give = "omp_unset_nest_lock(@);"
    return locked_updates(scope, "nest_lock", f"omp_set_nest_lock(@);\n{again}", f"{give}\n{give}")


@COLLECTIVE.rule("polling")
def tested_lock(scope: Scope) -> str:
    family = scope.program.pick("lock", "lock", "nest_lock")
    take = f"while (!omp_test_{family}(@)) PAUSE();"
    return locked_updates(scope, family, take, f"omp_unset_{family}(@);")


@COLLECTIVE.rule("polling", 0.6)
def lock_across_barrier(scope: Scope) -> str:
    def make(lock: str) -> Work:
        cell = Variable(scope.program.name("cell"), extents=(1,))
        is_holder = f"{THREAD} == {scope.program.pick('0', f'{THREADS} - 1')}"
        code = f"if ({is_holder}) omp_set_lock({lock});\n{BARRIER}"
        code += f"if ({is_holder}) {cell.name}[0] = mix({scope.state});\n"
        code += f"else omp_set_lock({lock});\n"
        code += f"FOLD({scope.state}, {cell.name}[0]);\nomp_unset_lock({lock});\n"
        return Work(code, [cell])

    return with_lock(scope, "lock", make)


@COLLECTIVE.rule("polling", 1.5)
def relay(scope: Scope) -> str:
    """Steps are taken in order, each by a thread that polls a counter until its turn comes."""
    program = scope.program
    turn = Variable(program.name("turn"), "int", (1,), "0")
    chain = Variable(program.name("chain"), extents=(1,))
    step = program.name("k")
    owner = program.pick("@", f"{THREADS} - 1 - @").replace("@", f"{step} * 37 % {THREADS}")
    acquire, release = program.pick(("acquire", "release"), ("seq_cst", "seq_cst"))
    wait = f"wait_for({turn.name}, {step});\n"
    if program.chance(0.6):
        poll = omp(f"atomic read {acquire}", f"seen = {turn.name}[0];\n")
        wait = f"for (int seen = -1; seen != {step}; PAUSE()) {block(poll)}"
    body = f"if ({THREAD} != {owner}) continue;\n{wait}FOLD({chain.name}[0], {scope.state});\n"
    body += omp(f"atomic write {release}", f"{turn.name}[0] = {step} + 1;\n")
    code = f"for (int {step} = 0; {step} < {program.number(2, 6)}; ++{step}) {block(body)}"
    return Work(code, [turn, chain]).as_collective(scope)
