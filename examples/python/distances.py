"""Calls an offloading library on NumPy arrays: python3 distances.py ./libdistances.so"""

import ctypes
import sys

import numpy as np


def main(library_path: str) -> int:
    matrix_type = np.ctypeslib.ndpointer(np.float64, ndim=2, flags="C_CONTIGUOUS")
    distances = ctypes.CDLL(library_path).distances
    distances.argtypes = [matrix_type, ctypes.c_long, ctypes.c_long, matrix_type]

    points = np.random.default_rng(seed=1).random((100, 3))
    matrix = np.empty((len(points), len(points)))
    on_device = distances(points, *points.shape, matrix)

    error = np.abs(matrix - np.linalg.norm(points[:, None] - points, axis=2)).max()
    print(f"Ran on {'a device' if on_device else 'the host'}; differs from NumPy by {error:.1e}")
    passed = on_device and error < 1e-12
    print("PASS" if passed else "FAIL")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
