"""The C variables in which a construct leaves its results."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    name: str
    type: str = "uint64_t"
    extents: tuple[int, ...] = ()
    # The first value of each element, or nothing if the construct gives it one.
    initial: str = "1"
    # An element, written @, as a number; or nothing if its value is no result.
    digest: str = "@"

    def declaration(self) -> str:
        return f"{self.type} {self.name}{''.join(f'[{extent}]' for extent in self.extents)}"

    def each(self, statement: Callable[[str], str]) -> str:
        loops, element = "", self.name
        for axis, extent in enumerate(self.extents):
            loops += f"for (int e{axis} = 0; e{axis} < {extent}; ++e{axis}) " if extent > 1 else ""
            element += f"[e{axis}]" if extent > 1 else "[0]"
        return f"{loops}{statement(element)}\n"

    def reset(self) -> str:
        return self.each(lambda element: f"{element} = {self.initial};") if self.initial else ""

    def fold_into(self, state: str) -> str:
        if not self.digest:
            return ""
        return self.each(lambda element: f"FOLD({state}, {self.digest.replace('@', element)});")


def define(variables: list[Variable]) -> str:
    return "".join(f"{variable.declaration()};\n{variable.reset()}" for variable in variables)


def fold(variables: list[Variable], state: str) -> str:
    return "".join(variable.fold_into(state) for variable in variables)


def names(variables: list[Variable]) -> str:
    return ", ".join(variable.name for variable in variables)
