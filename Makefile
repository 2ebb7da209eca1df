PYTHON ?= python3
UV_VERSION := 0.14.0
UV := .tools/bin/uv
RUN := $(UV) run --locked --python .tools/bin/python

.PHONY: serve test

serve: $(UV)
	$(RUN) --no-dev --compile-bytecode qeserve serve $(ARGS)

test: $(UV)
	$(RUN) --all-extras ruff check
	$(RUN) --all-extras ruff format --check
	$(RUN) --all-extras mypy
	$(RUN) --all-extras pytest --numprocesses 2 --dist loadfile $(ARGS)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv==$(UV_VERSION)
