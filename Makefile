PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
OPEN_IRIS = $(VENV)/open-iris
SOURCES = setup.py pyproject.toml $(wildcard csrc/*.pyx csrc/*/*)

.PHONY: demo test lint docs bench test-open-iris bench-open-iris test-sanitized test-arm test-windows test-packaging

demo: $(VENV)/built
	$(BIN)/fastiris demo

test: $(VENV)/with-test
	$(BIN)/pytest

lint: $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The site. Any warning fails it, such as a dead link or a page that the side bar lacks.
docs: $(VENV)/with-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs --doctree-dir build/doctrees . build/site
	@echo "The site is at build/site/index.html"

bench: $(VENV)/with-bench
	$(BIN)/pytest benchmarks/test_*.py
	$(BIN)/python benchmarks/ratios.py build/galleries

# open-iris pins its own NumPy, so it gets an environment of its own, which uses the modules built above.
test-open-iris: $(OPEN_IRIS)/built
	$(OPEN_IRIS)/bin/python -c "import iris"
	$(OPEN_IRIS)/bin/python -m pytest tests/open_iris tests/kernels tests/codes tests/test_pipeline.py tests/test_gallery.py

bench-open-iris: $(OPEN_IRIS)/built
	$(OPEN_IRIS)/bin/python -m pytest benchmarks/test_open_iris.py

test-sanitized: $(VENV)/with-test
	scripts/test_sanitized.sh $(BIN)/python

test-arm: $(VENV)/with-test
	scripts/test_emulated.sh $(BIN)/python

test-windows: $(VENV)/built
	scripts/test_windows.sh $(BIN)/python

test-packaging:
	scripts/test_packaging.sh $(PYTHON)

$(VENV)/built: $(SOURCES)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# An extra's packages alone, so that asking for one does not compile the kernels again.
$(VENV)/with-%: $(VENV)/built
	$(BIN)/python scripts/extra_requirements.py $* > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

$(OPEN_IRIS)/built: $(VENV)/built
	$(PYTHON) -m venv $(OPEN_IRIS)
	$(OPEN_IRIS)/bin/pip install --quiet open-iris click tqdm filelock lazy_loader scipy pytest pytest-benchmark hypothesis
	touch $@
