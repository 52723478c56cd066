name: wouldfail on the runner
description: The wouldfail check with no container, so that the tests use whatever earlier steps set up.
branding:
  icon: rotate-ccw
  color: red

# The parts between `begin` and `end` come from src/settings and src/github: run `UPDATE_FILES=1 cargo test in_step`.
inputs:
  # begin inputs
  base:
    description: "The branch or commit to compare with [default: from the event]"
  test-command:
    description: "The shell command that runs the tests. Without it, no project code runs"
  setup-command:
    description: "A shell command to run once, in a scratch tree, before the first test"
  working-directory:
    description: "The folder in which the commands run. Only changes under it are judged"
  junit:
    description: "JUnit XML files that the test command writes, for a runner with no built-in support. One per line"
  coverage:
    description: "Coverage reports. GLOB::FROM=TO also maps a folder in them. One per line [default: those found in the usual places]"
  min-coverage:
    description: "Fail when less than this percentage of the changed lines ran"
  include:
    description: "More files to treat as production code. One per line"
  exclude:
    description: "Files to leave out. One per line"
  test-paths:
    description: "More files to treat as tests. One per line"
  unit:
    description: "What is undone at a time. One of: change, file [default: change]"
  only:
    description: "Judge only the change at this line, or the changes in this file. One per line"
  max-changes:
    description: "Judge at most this many changes. The rest are not-checked, and block"
  budget:
    description: "Stop after this long, such as 90s or 10m. What is left is not-checked, and blocks [default: 30m]"
  timeout:
    description: "The limit on one test run [default: derived from the baseline]"
  jobs:
    description: "How many test runs at once [default: one per core]"
  baseline:
    description: "With `skip`, trust that the suite is green, and run all of it only if a change needs that. One of: run, skip [default: run]"
  exhaustive:
    description: "Run the whole suite for every experiment, one at a time, with no cache. One of: true, false [default: false]"
  shard:
    description: "Do part K of N of the work. `wouldfail merge` joins the parts' JSON reports"
  mutate:
    description: "Also run mutants on the changed lines. One of: true, false [default: false]"
  mutation-report:
    description: "Results of another mutation tool, to report on the changed lines. One per line"
  cache-dir:
    description: "Where verdicts are remembered [default: wouldfail/cache in the runner's temp folder]"
  no-cache:
    description: "Neither read nor write remembered verdicts. One of: true, false [default: false]"
  fail-on:
    description: "The lowest level of finding that makes the exit code 1. One of: error, warning, never [default: error]"
  json:
    description: "Write the JSON report here"
  sarif:
    description: "Write a SARIF 2.1.0 report here"
  markdown:
    description: "Write the summary as Markdown here"
  grep:
    description: "Only the commits whose message matches this regular expression"
  command:
    description: "What to do. One of: check, audit, scan, merge [default: check]"
  arguments:
    description: "What the command works on, such as the reports to merge. One per line"
  # end inputs

outputs:
  # begin outputs
  conclusion:
    description: "pass, fail or cannot-judge"
    value: ${{ steps.wouldfail.outputs.conclusion }}
  changes:
    description: "The number of changes"
    value: ${{ steps.wouldfail.outputs.changes }}
  guarded:
    description: "The number of guarded changes"
    value: ${{ steps.wouldfail.outputs.guarded }}
  unguarded:
    description: "The number of unnoticed, errored and timed-out changes"
    value: ${{ steps.wouldfail.outputs.unguarded }}
  waived:
    description: "The number of waived changes"
    value: ${{ steps.wouldfail.outputs.waived }}
  errors:
    description: "The number of findings at level error"
    value: ${{ steps.wouldfail.outputs.errors }}
  warnings:
    description: "The number of findings at level warning"
    value: ${{ steps.wouldfail.outputs.warnings }}
  coverage:
    description: "The percentage of the changed lines that ran, if any were measured"
    value: ${{ steps.wouldfail.outputs.coverage }}
  json:
    description: "The path of the JSON report, if one was asked for"
    value: ${{ steps.wouldfail.outputs.json }}
  sarif:
    description: "The path of the SARIF report, if one was asked for"
    value: ${{ steps.wouldfail.outputs.sarif }}
  markdown:
    description: "The path of the Markdown report, if one was asked for"
    value: ${{ steps.wouldfail.outputs.markdown }}
  # end outputs

runs:
  using: composite
  steps:
    - id: download
      shell: bash
      run: '"$GITHUB_ACTION_PATH/download" "$RUNNER_TEMP/wouldfail" >> "$GITHUB_OUTPUT"'

    - id: source
      if: steps.download.outputs.done != 'true'
      shell: bash
      run: |
        key=$("$GITHUB_ACTION_PATH/build" key)
        echo "key=wouldfail-binary-$key" >> "$GITHUB_OUTPUT"

    - id: restore
      if: steps.download.outputs.done != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/wouldfail/bin
        key: ${{ steps.source.outputs.key }}

    - if: steps.download.outputs.done != 'true' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/build" into "$RUNNER_TEMP/wouldfail"'

    # Saved before any of the project's code runs.
    - if: steps.download.outputs.done != 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/wouldfail/bin
        key: ${{ steps.source.outputs.key }}

    - id: wouldfail
      shell: bash
      run: exec "$RUNNER_TEMP/wouldfail/bin/wouldfail" action
      env:
        # begin env
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TEST-COMMAND: ${{ inputs.test-command }}
        INPUT_SETUP-COMMAND: ${{ inputs.setup-command }}
        INPUT_WORKING-DIRECTORY: ${{ inputs.working-directory }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_COVERAGE: ${{ inputs.coverage }}
        INPUT_MIN-COVERAGE: ${{ inputs.min-coverage }}
        INPUT_INCLUDE: ${{ inputs.include }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_TEST-PATHS: ${{ inputs.test-paths }}
        INPUT_UNIT: ${{ inputs.unit }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_MAX-CHANGES: ${{ inputs.max-changes }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_EXHAUSTIVE: ${{ inputs.exhaustive }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MUTATE: ${{ inputs.mutate }}
        INPUT_MUTATION-REPORT: ${{ inputs.mutation-report }}
        INPUT_CACHE-DIR: ${{ inputs.cache-dir }}
        INPUT_NO-CACHE: ${{ inputs.no-cache }}
        INPUT_FAIL-ON: ${{ inputs.fail-on }}
        INPUT_JSON: ${{ inputs.json }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_MARKDOWN: ${{ inputs.markdown }}
        INPUT_GREP: ${{ inputs.grep }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        # end env
