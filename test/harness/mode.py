"""The options of tools/test that change how every test is built or run."""

import re
from dataclasses import dataclass

from .devices import Environment


@dataclass(frozen=True)
class Mode:
    debug: bool
    default_settings: bool
    under: str
    inside: str
    sanitize: bool

    @property
    def features(self) -> set[str]:
        chosen = {
            "debug": self.debug,
            "default-settings": self.default_settings,
            "sanitize": self.sanitize,
        }
        return {name for name, is_on in chosen.items() if is_on}

    @property
    def programs(self) -> str:
        """The folder, within the build tree, of what BUILD lines make."""
        return "lit/built" + "-debug" * self.debug + "-sanitize" * self.sanitize

    def with_options(self, line: str, flags: str) -> str:
        """A line of a test, in which `flags` is what all of %cc, %cxx and %fc pass."""
        if self.sanitize:
            line = line.replace(flags, f"{flags} -fsanitize=offload")
        if not self.debug or flags not in line:
            return line
        return re.sub(r"(?<= )-O[1-3sz]\b", "-O0", line).replace(flags, f"{flags} -g")

    def with_settings(self, environment: Environment) -> Environment:
        removed = ("DAVIT_STRICT", "OMP_TARGET_OFFLOAD") if self.default_settings else ()
        return {name: value for name, value in environment.items() if name not in removed}
