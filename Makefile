PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint smoke

demo: $(VENV)/.product
	$(BIN)/tingchao demo $(if $(PORT),--port $(PORT))

# The servers get a folder and ports of their own, so that any that you started yourself are left alone.
test: lint smoke
	@export SERVICES_DIR="$$(mktemp -d)" KAFKA_PORT=18092 OPENSEARCH_PORT=18200; \
	chmod a+x "$$SERVICES_DIR"; \
	trap 'ops/services down; rm -rf "$$SERVICES_DIR"' EXIT; trap 'exit 130' INT TERM; \
	if servers="$$(ops/services up)"; then eval "$$servers"; \
	else echo "No Kafka and search server: skipping the tests that need them."; fi; \
	env -u SERVICES_DIR -u KAFKA_PORT -u OPENSEARCH_PORT $(BIN)/pytest --numprocesses 3 --dist worksteal $(PYTEST)

lint: $(VENV)/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

# Without the extras, other versions of the libraries may be chosen than the tests see.
smoke: $(VENV)/.tools
	echo '{"text": "支持夜市搬迁", "target": "夜市搬迁"}' | $(BIN)/uv run --quiet --isolated --no-project \
		--python $(BIN)/python --refresh-package tingchao --with . tingchao classify -

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# torch and its CUDA libraries are several gigabytes, which uv installs many times faster than pip.
$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[torch,dev]'
	touch $@
