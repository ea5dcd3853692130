# `make` runs both paper studies, and `make test` the tests. Both set up .venv first.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: studies benchmark prune test lint docs check-actions check-cluster check-versions

studies: .venv/installed
	$(BIN)/snakemake --cores $(CORES)

benchmark: .venv/installed
	$(BIN)/snakemake benchmark --cores $(CORES)

prune: .venv/installed
	$(BIN)/snakemake prune --cores 1

test: .venv/installed
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

docs: .venv/installed
	$(BIN)/mkdocs build --strict

# Needs micromamba or conda, unless actionlint is on PATH.
ACTIONLINT ?= $(or $(shell command -v actionlint),.tools/actionlint/bin/actionlint)
check-actions: $(ACTIONLINT)
	$(ACTIONLINT) .github/workflows/*.yaml

.tools/actionlint/bin/actionlint:
	$(or $(shell command -v micromamba),conda) create --yes --quiet --prefix $(CURDIR)/.tools/actionlint \
		--override-channels --channel conda-forge actionlint

# Needs root. See docs/developer-guide/contributing.md.
check-cluster: .venv/installed
	tests/cluster/check

# The tests again, with the oldest and the newest packages that pyproject.toml allows.
OLDEST ?= python3.11
NEWEST ?= python3.14
check-versions:
	tests/versions oldest $(OLDEST)
	tests/versions newest $(NEWEST)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "skewbench needs Python 3.11 to 3.14: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,lint,docs]'
	$(BIN)/python -m compileall -q src
	touch $@
