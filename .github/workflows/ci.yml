name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # A newer Clippy has new lints, so the toolchain changes by a commit.
      - run: rustup toolchain install 1.100.1 --profile minimal -c clippy -c rustfmt && rustup default 1.100.1
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
