name: test

on: pull_request

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: go test -coverprofile=cover.out ./...
      - uses: OWNER/wouldfail@v1
        with:
          coverage: cover.out
          min-coverage: 80
