PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n 2 --dist worksteal

.PHONY: run test test-all test-image lint bench

run: $(VENV)/.installed
	$(BIN)/netemu run scenarios/demo.toml

test: $(VENV)/.installed-dev
	$(PYTEST) -m 'not slow and not deploy' $(ARGS)

# The rest. The tests that deploy get the machine to themselves.
test-all: test
	$(PYTEST) -m 'slow and not deploy' $(ARGS)
	$(PYTEST) -m deploy $(ARGS)

# netemu:test, for the tests that use Docker, with no image registry. Needs root and debootstrap.
test-image: $(VENV)/.installed
	tests/deploy/base-image.sh netemu:test-base $(BIN)/python
	NETEMU_BASE_IMAGE=netemu:test-base $(BIN)/python -m netemu.engines.docker netemu:test

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Needs Open MPI and iproute2 (apt-get install openmpi-bin iproute2). ARGS=--help lists the cases.
bench: $(VENV)/.installed-dev .venv-bench/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# The peers get the same NumPy as netemu.
.venv-bench/.installed: benchmarks/requirements.txt $(VENV)/.installed
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --requirement $< $$($(BIN)/pip freeze | grep '^numpy==')
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
