# Each target does its own set-up. Choose the interpreter with `make test PYTHON=python3.11`.
PYTHON ?= python3
BIN := .venv/bin

# PyBullet has no wheels past Python 3.11, and then builds from source.
PYTHON_PACKAGES := python3 python3-venv python3-dev g++
EMULATOR_PACKAGES := gcc libc6-dev gcc-avr binutils-avr avr-libc arduino-core-avr libsimavr-dev
TEST_PACKAGES := git doctest-dev avrdude mbpoll xvfb xauth libgl1 libgl1-mesa-dri prusa-slicer

# The learning benchmarks take hours. docs/results.md gives each one's command.
SPEED_BENCHMARKS := simulation arm_simulation panda policy_call tracking command_latency \
	optimal_speed wall_clock tui commands sweep

.PHONY: demo test lint benchmarks install install-test

demo: install
	-scripts/system-packages $(EMULATOR_PACKAGES)
	$(BIN)/twinloop demo

test: lint .venv/feetech/installed
	scripts/system-packages $(EMULATOR_PACKAGES) $(TEST_PACKAGES)
	$(BIN)/pytest -q -n auto

lint: install-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-benchmarks
	scripts/system-packages $(EMULATOR_PACKAGES)
	for name in $(SPEED_BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

install: .venv/installed
install-test: .venv/installed-test

$(BIN)/pip:
	scripts/system-packages $(PYTHON_PACKAGES)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("twinloop needs Python 3.11 or later. Install it, and run make with PYTHON=python3.11.")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e '.[$*]'
	touch $@ .venv/installed

# Feetech's SDK checks the emulated servo bus. It shares an import name with LeRobot's.
.venv/feetech/installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/feetech
	.venv/feetech/bin/pip install ftservo-python-sdk==2.0.1
	touch $@
