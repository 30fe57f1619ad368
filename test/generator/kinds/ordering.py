"""Loops whose iterations depend on earlier ones: scans, and `ordered` with dependences."""

from dataclasses import replace

from .. import nests, reducers
from ..grammar import COLLECTIVE, SERIAL, Scope, Work, block, omp
from ..loop_construct import LoopConstruct, thread_clauses
from ..variables import Variable


def identity(operator: reducers.Operator) -> str | None:
    known = {"+": "0", "-": "0", "|": "0", "^": "0", "||": "0", "*": "1", "&&": "1", "&": "-1"}
    if operator.element.type.startswith("uint"):
        known |= {"max": "0", "min": "-1"}
    return known.get(operator.name)


@SERIAL.rule("scans", 2)
def scan(scope: Scope) -> str:
    program = scope.program
    construct = program.pick("parallel for", "parallel for", "parallel for simd", "simd")
    nest = nests.single_loop(scope, scope.longest_loop(), shortest=2)
    chosen = reducers.operator(program)
    if "parallel" in construct:
        # Clang's parallel scans start from the identity, whatever the variable holds.
        while (first := identity(chosen)) is None:
            chosen = reducers.operator(program)
        chosen = replace(chosen, element=replace(chosen.element, initial=first))
    reduction = reducers.scalar_reduction(scope, chosen)
    cells = Variable(program.name("cells"), extents=(nest.capacity,))
    digest = reduction.variable.digest.replace("@", reduction.target)
    phases = [
        block(reduction.update(f"mix({scope.state} + {nest.index})", nest.index)),
        block(f"{cells.name}[{nest.index}] += {digest};\n"),
    ]
    kind = program.pick("inclusive", "exclusive")
    body = omp(f"scan {kind}({reduction.item})").join(phases[:: 1 if kind == "inclusive" else -1])
    construct += reduction.clause("inscan, ")
    construct += thread_clauses(scope) if "parallel" in construct else ""
    code = nest.setup + omp(construct, nest.headers + block(body))
    return Work(code, [cells, reduction.variable]).as_serial(scope)


@COLLECTIVE.rule("ordered", 0.7)
def doacross(scope: Scope) -> str:
    """A wavefront: each cell needs the one above it and, in two dimensions, the one to its left."""
    program = scope.program
    if program.has_teams:
        return LoopConstruct(scope, "for").make().as_collective(scope)
    rows, columns = program.number(2, 7), program.pick(1, 3)
    grid = Variable(program.name("grid"), extents=(rows + 1, columns + 1))
    headers, sinks, column = f"for (int row = 1; row <= {rows}; ++row)\n", ["row - 1"], "1"
    if columns > 1:
        headers += f"for (int column = 1; column <= {columns}; ++column)\n"
        sinks, column = ["row - 1, column", "row, column - 1"], "column"
    body = omp("ordered " + " ".join(f"depend(sink : {sink})" for sink in sinks))
    body += f"{grid.name}[row][{column}] = mix({grid.name}[row - 1][{column}] + {scope.state})"
    body += f" ^ {grid.name}[row][{column} - 1];\n{omp('ordered depend(source)')}"
    schedule = program.pick("static", "static, 1", "static, 2", "dynamic")
    code = omp(f"for ordered({len(sinks)}) schedule({schedule})", headers + block(body))
    return Work(code, [grid], True).as_collective(scope)
