# Each target first installs the system packages that it lacks.
VENV := target/venv

.PHONY: run build test lint ptx

run: build ## Show the demo
	target/release/saliens

build: ## Leave the program at target/release/saliens
	@scripts/install-packages build
	cargo build --release --locked

test: ## Run the tests that need no GPU, camera or display
	@scripts/install-packages test
	cargo test --locked

lint: $(VENV)/installed ## Check the formatting, the lints, the docs and the embedded PTX
	@scripts/install-packages build
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy --strict scripts
	$(VENV)/bin/python scripts/build_ptx.py --check

ptx: $(VENV)/installed ## Compile kernels/*.cu to the PTX that the crate embeds
	$(VENV)/bin/python scripts/build_ptx.py

$(VENV)/installed: scripts/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $< ruff mypy
	touch $@
