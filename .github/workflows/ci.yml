name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/bin/cargo-nextest
            ~/.cargo/registry
            target
          key: test-${{ hashFiles('Cargo.lock', 'tests/install-tools') }}
      # The cache says that the tools are installed, but Debian's packages are not in it.
      - run: rm -f target/tmp/tools/installed-by
      - run: .ci/run

  # Builds the image, and runs it as users do. With HEAD as its own base there is nothing to judge, so it must pass.
  container:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - id: wouldfail
        uses: ./
        with:
          base: HEAD
          test-command: python -m unittest
          json: reports/wouldfail.json
      - run: test "$CONCLUSION" = pass && test -O reports/wouldfail.json
        env:
          CONCLUSION: ${{ steps.wouldfail.outputs.conclusion }}

  # wouldfail on its own pull requests.
  self:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cargo/bin/cargo-nextest
            ~/.cargo/registry
            target
          key: test-${{ hashFiles('Cargo.lock', 'tests/install-tools') }}
      # Done here once, or each scratch tree would install the tools and build the dependencies for itself.
      - run: rm -f target/tmp/tools/installed-by && tests/install-tools target/tmp/tools && cargo test --locked --no-run
      - uses: ./host
        with:
          test-command: cargo test --locked
          fail-on: never
