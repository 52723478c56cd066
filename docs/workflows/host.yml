name: wouldfail

on: pull_request

permissions:
  contents: read

jobs:
  wouldfail:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --editable . pytest
      - uses: OWNER/wouldfail/host@v1
        with:
          test-command: python -m pytest
