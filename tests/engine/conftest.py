from pathlib import Path

import pandas as pd
import pytest

import simstudy

CODE = """
import os, time

SCALE = 1

def draw(rng, n):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return rng.standard_normal(n)

def helper(data):
    return SCALE * data.mean()

def mean(data):
    return {"estimate": helper(data), "truth": 0}

def jittered(data, rng, spread=1):
    data += 100
    return {"estimate": data.mean() - 100 + spread * rng.standard_normal(), "truth": 0}
"""
CONFIG = """
seed: 1
replications: 1000
generate: study.py:draw
methods:
  jittered: study.py:jittered
  mean: study.py:mean
grid:
  n: [3, 5]
"""


class Study:
    config = "study.yaml"

    def edit(self, name, old, new):
        assert old in Path(name).read_text()
        Path(name).write_text(Path(name).read_text().replace(old, new))

    def assert_equals_a_fresh_run(self, run, **overrides):
        fresh = simstudy.run(self.config, overrides=overrides, jobs=1)
        for name in ("summary", "replicates"):
            pd.testing.assert_frame_equal(getattr(run, name), getattr(fresh, name), check_exact=True)


@pytest.fixture
def study(here):
    here("study.py", CODE)
    here("study.yaml", CONFIG)
    return Study()
