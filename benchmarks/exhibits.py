"""`simstudy reproduce` as a whole process, beside the same work in NumPy."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import SIMSTUDY, process, row

ROOT = Path(__file__).parent.parent
PEER = (sys.executable, ROOT / "benchmarks" / "peers" / "numpy_exhibits.py")


def rows():
    theirs = process(*PEER, 1)
    yield row("`reproduce`", process(*SIMSTUDY, "reproduce", budget=6), "NumPy, two threads", theirs)
    yield row(
        "`reproduce`, first run, compiling",
        process(*SIMSTUDY, "reproduce", cold=True),
        "NumPy, two threads",
        theirs,
    )
    with tempfile.TemporaryDirectory() as copy:  # as a reader would edit a checkout
        for folder in ("simstudy", "configs"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        for config in Path(copy, "configs").iterdir():
            config.write_text(re.sub(r"(?m)^replications: \d+", r"\g<0>0", config.read_text()))
        process(*SIMSTUDY, "reproduce", "--set", "replications=5", cwd=copy, budget=0)  # compiles
        ours = process(*SIMSTUDY, "reproduce", cwd=copy)
    yield row("`reproduce`, ten times the replications", ours, "NumPy, two threads", process(*PEER, 10))
