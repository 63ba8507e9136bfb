# Needs Python 3.11+, make and git. ARGS goes to the command: make demo ARGS="--port 8080"

PYTHON ?= python3
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo .tools/bin/uv)
FETCH_UV := $(filter .tools/bin/uv,$(UV))
DEV := "$(UV)" run --locked --all-extras

# One more than two cores can keep busy, because some tests wait for a server.
WORKERS ?= 3
PYTEST := $(DEV) pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder

export UV_PROJECT_ENVIRONMENT := .venv
# Without bytecode, every process that the tests start would compile Django and the SDKs again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test test-slow lint bench

demo: $(FETCH_UV)
	"$(UV)" run --locked --no-dev python manage.py demo $(ARGS)

# For a real shop. Afterwards, `. .venv/bin/activate` puts `python` and `countersign` on the path.
install: $(FETCH_UV)
	"$(UV)" sync --locked --no-dev --all-extras --inexact

# One file starts sooner without workers: make test WORKERS=0 ARGS=tests/test_text.py
test: $(FETCH_UV)
	$(PYTEST) -m "not slow" $(ARGS)

# The tests that start servers and browsers.
test-slow: $(FETCH_UV)
	$(PYTEST) -m slow $(ARGS)

lint: $(FETCH_UV)
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports
	$(DEV) python manage.py makemigrations --check --dry-run --settings tests.settings

bench: $(FETCH_UV)
	$(DEV) --group bench python -m benchmarks.run $(ARGS)

.tools/bin/uv:
	$(PYTHON) .ci/fetch_uv.py
