PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(CONSTRAINTS)

.PHONY: demo test test-browser test-h2o test-oldest test-rest test-slow lint peers

demo: $(VENV)/.core
	$(BIN)/dqtest demo

test: $(VENV)/.with-test
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

test-slow: $(VENV)/.with-test $(VENV)/.with-dask peers
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 -m slow

test-browser: $(VENV)/.with-test $(VENV)/.with-browser
	$(BIN)/pytest --quiet -m browser tests/test_page.py tests/test_ui.py

test-h2o: $(VENV)/.with-test $(VENV)/.with-h2o
	DO_NOT_TRACK=1 $(BIN)/pytest --quiet -m h2o tests/test_h2o.py tests/test_benchmarks.py

# Those three together, which keeps the cores busy.
test-rest: $(VENV)/.with-test $(VENV)/.with-dask $(VENV)/.with-h2o $(VENV)/.with-browser peers
	OMP_NUM_THREADS=1 DO_NOT_TRACK=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile \
		-m 'slow or h2o or browser'

# The oldest versions have no wheels for Python 3.13 or later.
test-oldest:
	$(MAKE) test VENV=.venv-oldest CONSTRAINTS=constraints-oldest.txt

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

peers: build/peers/.installed

build/peers/.installed: benchmarks/peers.txt | $(VENV)/.core
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --ignore-requires-python \
		--target $(@D) --requirement $<
	touch $@

$(VENV)/.core: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.with-%: $(VENV)/.core
	$(INSTALL) --editable '.[$*]'
	touch $@
