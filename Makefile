PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO := experiment=demo overwrite=true

.PHONY: install demo test lint gpu-check

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python scripts/train.py $(DEMO) out=outputs/demo
	$(BIN)/python scripts/eval.py $(DEMO) checkpoint=outputs/demo/best.safetensors render=true out=outputs/demo
	@echo "Watch" outputs/demo/*.mp4

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu-check: $(INSTALLED)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device was found.')"
	$(BIN)/python -m pytest -m gpu --durations=0
