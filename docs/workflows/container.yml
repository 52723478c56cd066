name: wouldfail

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  security-events: write # only for the last step

jobs:
  wouldfail:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7

      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/wouldfail/cache
          key: wouldfail-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wouldfail-verdicts-

      - id: wouldfail
        uses: OWNER/wouldfail@v1
        with:
          setup-command: pip install pytest
          test-command: python -m pytest
          sarif: wouldfail.sarif

      - if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/wouldfail/cache
          key: wouldfail-verdicts-${{ github.run_id }}-${{ github.run_attempt }}

      # Code scanning refuses the log of a run that could not be judged.
      - if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.wouldfail.outputs.conclusion != 'cannot-judge' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: wouldfail.sarif
