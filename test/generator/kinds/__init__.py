"""The rules of the grammar, a module for each topic. Importing one adds its rules."""

from . import arithmetic, arrays, basic, calls, escapes, locks, ordering, regions, tasks

__all__ = [
    "arithmetic", "arrays", "basic", "calls", "escapes", "locks", "ordering", "regions", "tasks"
]  # fmt: skip
