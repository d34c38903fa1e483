PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--constraint constraints.txt
# Where Linux offers a RAM disk with 4 GB free, the tests keep their files there.
RAM_DISK = $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 4000000 {print $$6}')
PYTEST = $(if $(RAM_DISK),PYTEST_DEBUG_TEMPROOT=$(RAM_DISK)) $(BIN)/pytest --dist=worksteal \
	-o tmp_path_retention_policy=failed
FAST ?= not (slow or lengthy or further_case)

.PHONY: demo install test test-fast lint lint-js check-install swift bench drill pins

demo: install
	$(BIN)/exportgate demo $(ARGS)

install: .venv/.installed

# Three processes keep two cores busy while tests wait for servers. More threads only cost time.
test: lint
	$(BIN)/python -m compileall -q src tests benchmarks
	POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PYTEST) --numprocesses=3

# For the edit loop. tests/conftest.py says which tests are slow.
test-fast: .venv/.installed-dev
	TESTS_ALLOW_NO_SKIP=1 $(PYTEST) --numprocesses=auto --maxprocesses=4 -m "$(FAST)"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node. The package does not.
lint-js: .venv/.installed-dev
	npm install --silent --no-audit --no-fund
	npm run --silent check

check-install: .venv/.installed-dev
	$(BIN)/python -m tests.installed

# An S3 store for the tests and the drill, in an environment of its own.
swift: .venv/swift/.installed

drill: .venv/.installed-dev swift
	$(BIN)/python -m benchmarks.drill
	$(BIN)/python -m benchmarks.drill --mariadb
	EXPORTGATE_MAX_ATTEMPTS=5 $(BIN)/python -m benchmarks.drill
	$(BIN)/python -m benchmarks.drill --embedded
	$(BIN)/python -m benchmarks.load

bench: .venv/.installed-dev
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m benchmarks.million
	$(BIN)/python -m benchmarks.shapes
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.scenes
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.lookups
	$(BIN)/python -m benchmarks.audit_log
	$(BIN)/python -m benchmarks.django_admin
	$(BIN)/python -m benchmarks.pdf
	$(BIN)/python -m benchmarks.uploads
	$(BIN)/python -m benchmarks.tracing
	$(BIN)/python -m benchmarks.pictures

# Needs uv. Add UPGRADE=--upgrade to move every pin to its newest version.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet $(UPGRADE) --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[pdf,pictures]'
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed

.venv/swift/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/swift
	.venv/swift/bin/python -m pip install --quiet --disable-pip-version-check swift==2.38.3
	touch $@
