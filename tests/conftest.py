import os
import signal
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from simstudy.cli.main import main

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the processes that tests start
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder. Gives a function that writes files there."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return Path(name)

    return write


@pytest.fixture
def command(here, capsys):
    """Run the command line in this process."""
    return lambda *words: Finished(main(list(map(str, words))), *capsys.readouterr())
