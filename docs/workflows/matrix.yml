name: wouldfail

on: pull_request

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/wouldfail@v1
        with:
          setup-command: pip install pytest
          test-command: python -m pytest
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          json: shard-${{ matrix.shard }}.json
          fail-on: never # the last job decides
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: wouldfail-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true

  # Make this job the required check. It always runs, because a skipped job would count as a pass.
  wouldfail:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          pattern: wouldfail-*
          path: wouldfail-shards
      - uses: OWNER/wouldfail@v1
        with:
          command: merge
          arguments: wouldfail-shards
