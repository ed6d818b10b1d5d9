"""The names that a YAML may use without a file, and the bundled studies."""

from pathlib import Path

GENERATORS = {"noise": "simstudy.studies.generators:noise"}
METHODS = {
    "forward_f_test": "simstudy.studies.exhibits:forward_f_test",
    "screened_cv": "simstudy.studies.exhibits:screened_cv",
    "best_slope_interval": "simstudy.studies.exhibits:best_slope_interval",
}
BUILTINS = GENERATORS | METHODS

EXHIBITS = ("f_test_inflation", "screening_leak", "coverage_collapse")


def bundled_studies() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    # A wheel carries the configs inside the package; a checkout has them beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    found = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    return {name: found[name] for name in (*EXHIBITS, *found) if name in found}
