"""Addresses of local variables that reach other threads."""

from ..grammar import BARRIER, COLLECTIVE, SERIAL, Scope, Work, block, omp
from ..loop_construct import thread_clauses
from ..variables import Variable
from .basic import dealt_out


def publication(scope: Scope, slot: str, address: str) -> str:
    """Stores an address in a `uint64_t *`, in one of the ways that an analysis must see."""
    return scope.program.pick(
        f"{slot} = {address};\n",
        f"publish(&{slot}, {address});\n",
        f"{slot} = (uint64_t *)disguise((uintptr_t)({address}));\n",
        block(f"uint64_t *copy = {address};\n__builtin_memcpy(&{slot}, &copy, sizeof copy);\n"),
        block(f"Box box = boxed({address});\n{slot} = box.address;\n"),
    )


@COLLECTIVE.rule("escapes", 2)
def published_private(scope: Scope) -> str:
    """Each thread lends elements of its own array, which other threads then change and read."""
    program, state = scope.program, scope.state
    count, own, index = program.number(1, 7), program.name("own"), program.name("k")
    table = Variable(program.name("table"), "uint64_t *", (count,), initial="", digest="")
    cells = Variable(program.name("cells"), extents=(count,))
    slot, alignment = f"{table.name}[{index}]", program.pick(8, 8, 32, 256)
    code = f"_Alignas({alignment}) uint64_t {own}[{count}];\n"
    lend = f"{own}[{index}] = {state} + {index} + disguise((uintptr_t){own}) % {alignment};\n"
    code += dealt_out(index, count, lend + publication(scope, slot, f"&{own}[{index}]")) + BARRIER
    if program.chance(0.5):
        neighbour = f"*{table.name}[({index} + 1) % {count}]"
        code += dealt_out(index, count, f"FOLD({neighbour}, {index});\n") + BARRIER
    code += f"FOLD({state}, *{table.name}[{state} % {count}]);\n"
    code += dealt_out(index, count, f"{cells.name}[{index}] = {own}[{index}];\n")
    return Work(code, [table, cells]).as_collective(scope)


@COLLECTIVE.rule("escapes", 1.5)
def copyprivate(scope: Scope) -> str:
    program, state = scope.program, scope.state
    array, pointer, length = program.name("own"), program.name("lent"), program.pick(1, 3, 20)
    inner = scope.inner(program.name("y"))
    body = f"{inner.state} = {state};\n{SERIAL.one(inner)}"
    body += f"fill({array}, {length}, ~{inner.state});\n"
    code = f"uint64_t {inner.state}, {array}[{length}], *{pointer} = {array};\n"
    # With the pointer, the others read the array of the thread that ran the block.
    copied = program.pick(array, pointer)
    code += omp(f"single copyprivate({inner.state}, {copied})", block(body))
    code += f"FOLD({state}, {inner.state} + 3 * {pointer}[{state} % {length}]);\n"
    return block(code + (BARRIER if copied == pointer else ""))


@SERIAL.rule("escapes")
def written_through_pointer(scope: Scope) -> str:
    """A region changes a variable that it never names."""
    program = scope.program
    count, pointer, index = program.number(1, 9), program.name("lent"), program.name("k")
    cells = Variable(program.name("cells"), extents=(count,))
    code = f"uint64_t *{pointer};\n{publication(scope, pointer, cells.name)}"
    construct = "parallel" + program.pick("", f" firstprivate({pointer})") + thread_clauses(scope)
    update = f"FOLD({pointer}[{index}], {scope.state} + {index});\n"
    code += omp(construct, dealt_out(index, count, update))
    return Work(code, [cells]).as_serial(scope)
