"""Operations on short contiguous vectors, where a BLAS call would cost more than the work."""

from simstudy.kernels.compiler import Floats, inner_loop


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
