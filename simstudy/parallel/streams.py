"""Random streams that depend on a key and a replicate's number, and on nothing else."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

Shape = int | Sequence[int]


def stream_key(*parts: object) -> int:
    """128 bits from values whose `repr` is canonical."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=16).digest())


class _SpawnFromState(ISpawnableSeedSequence):
    """Makes `rng.spawn` follow the stream, for a generator whose state is set from outside."""

    bits: np.random.PCG64

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.ones(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return np.random.SeedSequence(self.bits.random_raw(4).tolist()).spawn(n_children)


def _blank_generator() -> np.random.Generator:
    seeds = _SpawnFromState()
    seeds.bits = np.random.PCG64(seeds)  # type: ignore[arg-type]
    return np.random.Generator(seeds.bits)


def _fill_normals(states: NDArray[np.uint64], block: int, shapes: Sequence[Shape]) -> tuple[Any, ...]:
    from simstudy.kernels.normal import fill_normals  # studies in plain Python never load numba

    arrays = tuple(np.empty((block, *(s if isinstance(s, Sequence) else (s,)))) for s in shapes)
    fill_normals(states.view(np.int64), tuple(a.reshape(block, math.prod(a.shape[1:])) for a in arrays))
    return arrays


class Streams:
    """One stream for each replicate of a block: the `rng` of a batched function.

    Iterating gives a Generator per replicate. Any Generator method may be called on the whole block,
    and its results are stacked along a new first axis.
    """

    def __init__(self, key: int, start: int, stop: int) -> None:
        # Philox is a keyed bijection, so replicates get distinct, unrelated 256-bit PCG64 seeds.
        self._states = np.random.Philox(key=key, counter=start).random_raw((stop - start, 4))
        self._states[:, 3] |= np.uint64(1)
        self._generators: list[np.random.Generator] = []

    def __len__(self) -> int:
        return len(self._states)

    def _positioned(self, supply: Callable[[], np.random.Generator]) -> Iterator[np.random.Generator]:
        words: dict[str, int] = {}
        state: Any = {"bit_generator": "PCG64", "state": words, "has_uint32": 0, "uinteger": 0}
        for high, low, step_high, step_low in self._states.tolist():
            words["state"], words["inc"] = high << 64 | low, step_high << 64 | step_low
            generator = supply()
            generator.bit_generator.state = state
            yield generator

    def in_turn(self) -> Iterator[np.random.Generator]:
        """The streams through one reused Generator, which is quicker than making one for each."""
        shared = _blank_generator()
        return self._positioned(lambda: shared)

    def __getitem__(self, index: int) -> np.random.Generator:
        self._generators = self._generators or list(self._positioned(_blank_generator))
        return self._generators[index]

    def __iter__(self) -> Iterator[np.random.Generator]:
        return (self[index] for index in range(len(self)))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"a block's rng has no attribute {name!r}")
        return lambda *args, **kwargs: np.stack([getattr(rng, name)(*args, **kwargs) for rng in self])

    def normals(self, *shapes: Shape) -> tuple[Any, ...]:
        """One array of standard normals per shape, as each replicate would draw them in turn."""
        if self._generators:
            return tuple(np.stack([rng.standard_normal(shape) for rng in self]) for shape in shapes)
        return _fill_normals(self._states, len(self), shapes)

    def standard_normal(self, size: Shape = ()) -> Any:
        return self.normals(size)[0]


class OutOfOrder(BaseException):
    """A batched function drew from a shared stream in an order that depends on the block's size."""


class SharedStream(Streams):
    """A block of replicates that draw one after another from the same Generator."""

    def __init__(self, generator: np.random.Generator, size: int) -> None:
        self._shared, self._size, self._drawn = generator, size, False

    def __len__(self) -> int:
        return self._size

    def in_turn(self) -> Iterator[np.random.Generator]:
        return iter([self._shared] * self._size)

    def __getitem__(self, index: int) -> np.random.Generator:
        if self._size > 1:
            raise OutOfOrder
        return self._shared

    def normals(self, *shapes: Shape) -> tuple[Any, ...]:
        if self._drawn and self._size > 1:
            raise OutOfOrder
        self._drawn = True
        state: Any = self._shared.bit_generator.state
        words = state["state"]
        states = np.array([divmod(words["state"], 2**64) + divmod(words["inc"], 2**64)], np.uint64)
        arrays = _fill_normals(states, self._size, shapes)
        words["state"] = int(states[0, 0]) << 64 | int(states[0, 1])
        self._shared.bit_generator.state = state
        return arrays


def keyed_generator(*parts: object) -> np.random.Generator:
    return Streams(stream_key(*parts), 0, 1)[0]
