PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
# With no bytecode, each server and command that a test starts spends four seconds on compiling its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve-core serve test lint spec paper worst-cases losses accuracy libraries worlds logs bench costs failover traffic fuzz generated-client installs manifest

serve-core: .venv/core/.has-core
	.venv/core/bin/horizonless serve

# It is a copy of the code, so a change to the code installs it again. Python compiles only the modules that it imports.
.venv/core/.has-core: service/pyproject.toml $(shell find service/horizonless client/horizonless_client -name '*.py')
	test -x .venv/core/bin/python || $(PYTHON) -m venv .venv/core
	.venv/core/bin/pip install --quiet --no-compile ./service
	touch $@

serve: .venv/.has-plot
	$(BIN)/horizonless serve

test: .venv/.has-test
	$(BIN)/pytest -q -rfEs -n 2 --dist worksteal

lint: .venv/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

spec: .venv/.has-plot
	$(BIN)/horizonless openapi > openapi.yaml

paper: .venv/.has-plot
	$(BIN)/python client/examples/reproduce_paper.py --out docs/evidence

worst-cases: .venv/.has-plot
	$(BIN)/python client/examples/worst_cases.py --out docs/evidence

losses: .venv/.has-test
	$(BIN)/python -m tests.benchmarks.real_losses "$(DATA)"

accuracy: .venv/.has-test
	$(BIN)/python -m tests.benchmarks.accuracy "$(DATA)"

# They need an older pandas than the tests, and so an environment of their own.
libraries: .venv/.has-libraries
	.venv/libraries/bin/pytest -q --disable-warnings tests/forecasts/test_libraries.py
	.venv/libraries/bin/python -m tests.benchmarks.retail "$(DATA)"

.venv/.has-libraries: pyproject.toml
	$(PYTHON) -m venv .venv/libraries
	.venv/libraries/bin/pip install --quiet --editable '.[libraries]'
	@# One of them installs its own tests, which would hide ours.
	rm -rf .venv/libraries/lib/python*/site-packages/tests
	touch $@

worlds: .venv/.has-test
	$(BIN)/python -m tests.benchmarks.worlds
	$(BIN)/python -m tests.benchmarks.segments "$(DATA)"

logs: .venv/.has-test
	$(BIN)/python -m tests.benchmarks.logs

bench: .venv/.has-test .venv/.has-bench
	$(BIN)/python -m tests.benchmarks.speed

costs: .venv/.has-test
	$(BIN)/python -m tests.benchmarks.costs
	$(BIN)/python -m tests.benchmarks.table_costs

failover: .venv/.has-test
	$(BIN)/python -m tests.drills.failover

traffic: .venv/.has-test
	bash -ec 'source .ci/postgres.sh; $(BIN)/python -m tests.drills.traffic'

fuzz: .venv/.has-test
	FUZZ_EXAMPLES=1500 $(BIN)/pytest -q tests/contract/test_fuzz.py tests/contract/test_extremes.py tests/tables/test_any_table.py

generated-client: .venv/.has-test .venv/.has-bench
	$(BIN)/python -m tests.drills.generated_client

installs:
	tests/drills/installs.sh

manifest: .venv/.has-bench
	$(BIN)/kubernetes-validate --strict service/deploy/kubernetes.yaml

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra of pyproject.toml. The tests write the bytecode that they need.
.venv/.has-%: pyproject.toml client/horizonless_client/__init__.py | $(BIN)/python
	$(BIN)/pip install --quiet $(if $(filter test,$*),--no-compile) --editable '.[$*]'
	touch $@
