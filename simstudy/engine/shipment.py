"""Carry a study's code and input files to workers that share no memory, and perhaps no disk."""

import atexit
import hashlib
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from simstudy.engine.modules import Reference, fresh_imports, is_own_file
from simstudy.engine.tasks import Drawer, Outcome, work
from simstudy.engine.work import Program, Step
from simstudy.errors import RunError, describe

if TYPE_CHECKING:
    from simstudy.engine.config import Study


@dataclass(frozen=True)
class Shipment:
    """Named functions go by reference, with their source, and so keep numba's cache. Others go by value."""

    id: str
    digests: Mapping[str, str]  # by path on the client
    folders: tuple[str, ...]  # to import from
    contents: Mapping[str, bytes] | None
    steps: bytes | None

    @property
    def size(self) -> int:
        return len(self.steps or b"") + sum(map(len, (self.contents or {}).values()))

    def label_only(self) -> "Shipment":
        return replace(self, contents=None, steps=None)


class Packer:
    def __init__(self, study: "Study") -> None:
        self._study = study
        functions = [study.generator, *study.methods.values()]
        reached = {name for function in functions for name in function.fingerprint.modules}
        self._by_value = [sys.modules[name] for name in reached & study.earlier_modules & set(sys.modules)]
        fresh = {
            name: vars(m).get("__file__")
            for name, m in list(sys.modules.items())
            if name not in study.earlier_modules and m
        }
        self._sources = {name: Path(path) for name, path in fresh.items() if path and is_own_file(path)}
        # Read now, so that an edit during the run does not reach the workers.
        self._contents = {str(path): path.read_bytes() for path in self._sources.values()}

    def pickled(self, value: Any) -> bytes:
        for module in self._by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        except Exception as error:
            raise RunError(
                f"The study cannot be sent to workers ({describe(error)}). Run it with one job."
            ) from None
        finally:
            for module in self._by_value:
                cloudpickle.unregister_pickle_by_value(module)

    def shipment(self) -> Shipment:
        study = self._study
        edited = {module.__name__ for module in self._by_value}
        steps = self.pickled(
            [
                (
                    label,
                    f.call if f.reference is None or f.reference.module in edited else f.reference,
                    f.convention,
                )
                for label, f in (("", study.generator), *study.methods.items())
            ]
            + [[f.reference for f in (study.setup,) if f and f.reference and f.reference.file]]
        )
        contents = self._contents | {str(path): path.read_bytes() for path in study.files}
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in contents.items()}
        roots = [
            path.parents[name.count(".") + (path.stem == "__init__")] for name, path in self._sources.items()
        ]
        folders = tuple(dict.fromkeys([*study.import_folders, *map(str, roots)]))
        name = hashlib.sha256(repr(digests).encode() + steps).hexdigest()
        return Shipment(name, digests, folders, contents, steps)


_opened: dict[str, Program] = {}
_imports = ExitStack()
atexit.register(_imports.close)
_opening = threading.Lock()


def _is_in_place(path: str, digest: str) -> bool:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest() == digest
    except OSError:
        return False


def _unpack(shipment: Shipment) -> Program:
    """Uses the client's paths if they hold the same files here, and otherwise a copy of that layout."""
    assert shipment.contents is not None and shipment.steps is not None
    root = None
    if not all(_is_in_place(*item) for item in shipment.digests.items()):
        root = Path(tempfile.mkdtemp(prefix="simstudy-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)

    def here(path: str) -> Path:
        return root / path.replace("\\", "/").replace(":", "").lstrip("/") if root else Path(path)

    def resolved(target: Any) -> Any:
        if isinstance(target, Reference):
            return target._replace(file=target.file and str(here(target.file))).resolve()
        return target

    for path, content in shipment.contents.items() if root else ():
        here(path).parent.mkdir(parents=True, exist_ok=True)
        here(path).write_bytes(content)
    _imports.close()
    _imports.enter_context(fresh_imports([str(here(folder)) for folder in shipment.folders]))
    *functions, setups = pickle.loads(shipment.steps)
    for setup in setups:  # its outputs may be instances of classes in its file
        resolved(setup)
    generator, *methods = [
        (label, Step(resolved(target), convention)) for label, target, convention in functions
    ]
    return Program(generator[1], dict(methods), {Path(path): here(path) for path in shipment.digests})


def work_elsewhere(shipment: Shipment, payload: bytes, seconds: float) -> Outcome:
    """The payload holds spans to draw, or one block that the client has drawn."""
    with _opening:
        if shipment.id not in _opened and shipment.contents is None:
            return Outcome([], needs_files=True)
        try:
            if shipment.id not in _opened:
                _opened.clear()
                _opened[shipment.id] = _unpack(shipment)
            spans, blocks = pickle.loads(payload)
        except Exception as error:
            raise RunError(f"A worker could not load the study ({describe(error)}).") from None
        program = _opened[shipment.id]
    return work(
        program, Drawer(spans).draw if spans else lambda caller: blocks.pop() if blocks else None, seconds
    )
