PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO := experiment=demo overwrite=true
GAME := data.test_clips=1 data.duration_s=10 data.fps=30 render=false video=true overwrite=true

.PHONY: install demo test lint gpu-check

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python scripts/train.py $(DEMO) out=outputs/demo
	$(BIN)/python scripts/eval.py $(DEMO) checkpoint=outputs/demo/best.safetensors render=true out=outputs/demo
	$(BIN)/hockeymot simulate $(GAME) out=outputs/demo/game
	$(BIN)/hockeymot track outputs/demo/game/*.mp4 overwrite=true out=outputs/demo/tracked
	@echo "Watch" outputs/demo/tracked/*.mp4 "(from pixels alone) and" outputs/demo/*.mp4 "(the tracker just trained)"

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu-check: $(INSTALLED)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device was found.')"
	$(BIN)/python -m pytest -m gpu --junitxml=outputs/gpu-check/tests.xml
	$(BIN)/python -m benchmarks.gpu
