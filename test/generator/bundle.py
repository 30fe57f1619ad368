"""Fills a folder with what built batches need on a machine that has no Clang."""

import shutil
from pathlib import Path

from harness.devices import BUILD, LLVM, ROOT

RUN = '#!/bin/sh\nexec "$(dirname "$0")/test/generator/run-built" "$(dirname "$0")/programs" "$@"\n'


def add_runtime(folder: Path) -> None:
    """The layout is that of tools/pack, which the harness knows."""
    scripts = ["tools/with-device", "test/harness/__init__.py", "test/harness/devices.py"]
    scripts += [f"test/generator/{name}" for name in ("__init__.py", "runner.py", "run-built")]
    libraries = [*BUILD.glob("lib/libomptarget.so*"), *BUILD.glob("lib/davit/libdavit-plugin-*.so")]
    files = {Path(script): ROOT / script for script in scripts}
    files |= {"build" / library.relative_to(BUILD): library for library in libraries}
    files[Path("packed/lib/libomp.so.5")] = LLVM / "lib/libomp.so.5"
    for name, original in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, folder / name)
    (folder / "run").write_text(RUN)
    (folder / "run").chmod(0o755)
