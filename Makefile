# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV := .venv
CONSTRAINTS := constraints.txt
BIN := $(VENV)/bin
PEERS := .venv-peers/bin/python
# The tests start many processes, so each gets one thread and they share compiled modules.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
# micromamba fetches these two. To use your own: make test-newest NEWEST=/usr/bin/python3.15
OLDEST := .venv-python3.11/bin/python
NEWEST := .venv-python3.15/bin/python
DP_ACCOUNTING := .venv-dp-accounting/dp_accounting

.PHONY: demo check test test-lowest test-newest lint bench browser-tools

demo: $(VENV)/.base
	@$(BIN)/deniable demo

check: lint
	$(PYTEST) -m "not slow"

test: $(VENV)/.dev $(DP_ACCOUNTING)
	$(PYTEST)

test-lowest: $(OLDEST)
	$(MAKE) test PYTHON=$< VENV=.venv-lowest CONSTRAINTS=constraints-lowest.txt

test-newest: $(NEWEST)
	$(MAKE) test PYTHON=$< VENV=.venv-newest CONSTRAINTS=constraints-newest.txt

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.base .venv-peers/.ready
	$(BIN)/python benchmarks/peers.py --peers $(PEERS)

# For the tests of the pages: an accessibility checker, and Firefox's WebDriver.
browser-tools: .venv-axe/node_modules/axe-core .venv-gecko/bin/geckodriver

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Deniable needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet "pip>=25"  # Resolves twice as fast as older ones.
	$(BIN)/python -m pip install --quiet --no-compile --constraint $(CONSTRAINTS) --editable ".[dev]"
	@touch $@ $(VENV)/.base

.venv-python%/bin/python:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-python$*" --override-channels --channel conda-forge python=$*

.venv-axe/node_modules/axe-core:
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix .venv-axe axe-core@4.14.1

.venv-gecko/bin/geckodriver:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-gecko" --override-channels --channel conda-forge geckodriver

# The accountant is tested against it. Its own pins clash with ours, so it stays outside every
# environment, and uses the NumPy and SciPy of the one that runs.
$(DP_ACCOUNTING): | $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --no-deps --target $(@D) dp-accounting==0.7.0 absl-py==2.5.1 attrs==26.1.0

.venv-peers/.ready: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS) -m pip install --quiet --requirement $<
	@touch $@
