PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.12

.PHONY: demo test test-consumers fuzz lint format

demo: .venv/installed
	$(BIN)/clonaire demo -o demo --force

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Other programs read our output. Without root there is no Alakazam or SHazaM, and their tests are skipped.
test-consumers: .venv/installed-dev .venv/hilary/installed .venv/scirpy/installed
	.ci/apt-install r-cran-alakazam r-cran-shazam
	$(BIN)/pytest -rs tests/consumers

# Checked kernels are compiled anew. Optimising them fully would take longer than running the cases.
fuzz: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 NUMBA_CACHE_DIR=.venv/checked $(BIN)/pytest tests/fuzz

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIOME) ci --error-on-warnings --colors=off

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIOME) check --write

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# Each has an environment of its own, so that its limits on NumPy and Numba do not become ours.
.venv/%/installed: tests/consumers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@
