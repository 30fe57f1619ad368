"""Opens, uses and closes an offloading library through ctypes, and at last leaves it open."""

import _ctypes
import atexit
import ctypes
import sys


def use(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    assert library.next_ticket() == 101
    library.deferred()
    return library


def finish(library: ctypes.CDLL) -> None:
    print("PASS" if library.next_ticket() == 102 else "FAIL")


for _ in range(3):
    _ctypes.dlclose(use(sys.argv[1])._handle)  # type: ignore[attr-defined]
atexit.register(finish, use(sys.argv[1]))
