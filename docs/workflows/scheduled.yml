name: wouldfail, weekly

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  look-back:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0

      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/wouldfail/cache
          key: wouldfail-weekly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wouldfail-weekly-

      - uses: OWNER/wouldfail@v1
        with:
          command: audit
          arguments: HEAD~50..HEAD
          grep: ^fix
          setup-command: pip install pytest
          test-command: python -m pytest
          fail-on: never

      - uses: OWNER/wouldfail@v1
        with:
          command: scan
          setup-command: pip install pytest
          test-command: python -m pytest

      - if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/wouldfail/cache
          key: wouldfail-weekly-${{ github.run_id }}-${{ github.run_attempt }}
