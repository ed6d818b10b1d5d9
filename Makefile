PYTHON ?= python3
BIN := .venv/bin

.PHONY: reproduce test lint bench results pins

reproduce: .venv/installed
	@$(BIN)/python -m compileall -q simstudy
	@$(BIN)/simstudy reproduce

test: .venv/installed-dev
	$(BIN)/python -m compileall -q simstudy
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY="searches audit" picks some of the benchmarks.
bench: .venv/installed-dev
	$(BIN)/python -m compileall -q simstudy
	$(BIN)/python -m benchmarks $(ONLY)

results: .venv/installed
	$(BIN)/python experiments/bundled_results.py

pins: .venv/installed
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --upgrade -o constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; this takes a minute, once."
	@$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	@touch $@ .venv/installed
