"""Operations on short contiguous vectors, where a BLAS call would cost more than the work."""

import math

from simstudy.kernels.compiler import Floats, inner_loop, routine


@inner_loop
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_loop
def mean(a: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i]
    return total / len(a)


@inner_loop
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@inner_loop
def set_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = factor * source[i]


@inner_loop
def rescale(target: Floats, factor: float) -> None:
    for i in range(len(target)):
        target[i] *= factor


@inner_loop
def shift(target: Floats, amount: float) -> None:
    for i in range(len(target)):
        target[i] += amount


@inner_loop
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@routine
def subtract_rows(target: Floats, factors: Floats, rows: Floats, count: int) -> None:
    """Subtract a combination of the first rows, four at a time: the stores cost more than the arithmetic."""
    for k in range(0, count - 3, 4):
        f0, f1, f2, f3 = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        row0, row1, row2, row3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        for i in range(len(target)):
            target[i] -= f0 * row0[i] + f1 * row1[i] + f2 * row2[i] + f3 * row3[i]
    for k in range(count - count % 4, count):
        add_multiple(target, -factors[k], rows[k])


@routine
def orthonormalise(rows: Floats, first: int, row: int, least: float) -> bool:
    """Make a row orthogonal to those from `first` up to it, and of length 1, unless `least` or less is left."""
    for _ in range(2):  # cancellation spoils one pass
        for earlier in range(first, row):
            add_multiple(rows[row], -dot(rows[row], rows[earlier]), rows[earlier])
    squared = dot(rows[row], rows[row])
    if squared <= least:
        return False
    rescale(rows[row], 1 / math.sqrt(squared))
    return True
