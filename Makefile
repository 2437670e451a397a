# Each target first installs the system packages that it lacks.
VENV := target/venv

.PHONY: run build test test-gpu test-python test-install lint ptx

run: build ## Show the demo
	target/release/saliens

build: ## Leave the program at target/release/saliens
	@scripts/install-packages build
	cargo build --release --locked

test: ## Run the tests that need no GPU, camera or display
	@scripts/install-packages test
	cargo test --locked

test-gpu: ## Run the tests that need an NVIDIA GPU
	@scripts/install-packages test
	cargo test --locked --tests -- --ignored cuda $(if $(SALIENS_SHARED),,--skip shared)

test-python: $(VENV)/python-installed ## Build the Python module, check its types and run its tests
	@scripts/install-packages test
	cargo build --locked
	VIRTUAL_ENV=$(abspath $(VENV)) $(VENV)/bin/maturin develop --locked --manifest-path python/Cargo.toml
	$(VENV)/bin/mypy --config-file python/pyproject.toml python/saliens python/examples
	$(VENV)/bin/python -m mypy.stubtest saliens._saliens
	$(VENV)/bin/pytest python/tests

test-install: ## Check each feature alone, and try the four ways of installing
	@scripts/install-packages test python
	scripts/check-features
	scripts/check-install

lint: $(VENV)/installed ## Check the formatting, the lints, the docs and the embedded PTX
	@scripts/install-packages build
	cargo fmt --all --check
	$(VENV)/bin/clang-format --dry-run --Werror kernels/*.cu kernels/*.cuh
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy --strict scripts
	$(VENV)/bin/mypy --disallow-untyped-defs --ignore-missing-imports training benches # without PyTorch and OpenCV
	$(VENV)/bin/python scripts/build_ptx.py --check

ptx: $(VENV)/installed ## Compile kernels/*.cu to the PTX that the crate embeds
	SALIENS_WRITE_HEADERS=1 cargo test --locked --lib header_is_current
	$(VENV)/bin/python scripts/build_ptx.py

$(VENV)/installed: scripts/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $< ruff mypy
	touch $@

$(VENV)/python-installed: python/tests/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
