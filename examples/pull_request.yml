# Runs the models most likely to regress on each pull request, against the last nightly.
# It goes beside nightly.yml, whose cache it reads. See docs/ci.md.
name: Pull request triage

on:
  pull_request:

concurrency:
  group: triage-pr-${{ github.event.pull_request.number }}
  cancel-in-progress: true

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  SUITE: onnx:node
  BUDGET: 10m
  COMPILER: build # The build under test: a CMake folder, a virtual environment or a release.
  SNAPSHOT: pr-${{ github.event.pull_request.number }}

jobs:
  triage:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install triage
        env:
          TRIAGE_SOURCE: ${{ vars.TRIAGE_SOURCE }}
        run: python -m pip install "${TRIAGE_SOURCE:?set this repository variable}"

      # Build or download the compiler into $COMPILER here.

      # Without a baseline nothing could regress, so a missing one fails the job.
      - name: Restore the nightlies
        uses: actions/cache/restore@v5
        with:
          path: |
            snapshots/*/snapshot.json
            snapshots/*/*.jsonl
            .triage/history.sqlite*
          key: triage-${{ env.SNAPSHOT }}
          restore-keys: triage-nightly-
          fail-on-cache-miss: true

      - name: Pick
        run: triage pick "$SUITE" --budget "$BUDGET" -o "$RUNNER_TEMP/picked.txt"

      # Add --fail-fast to stop at the first regression, without a summary of the rest.
      - name: Run
        id: run
        run: triage run "$SUITE" --tests-file "$RUNNER_TEMP/picked.txt" --iree "$COMPILER" --name "$SNAPSHOT"

      - name: Check
        run: triage check --baseline previous --snapshot "$SNAPSHOT" 2>&1 | tee "$RUNNER_TEMP/check.txt"

      - name: Write the job summary
        if: ${{ !cancelled() && steps.run.outcome == 'success' }}
        run: |
          {
            printf '## Check\n\n'
            tail -n 200 "$RUNNER_TEMP/check.txt" | sed 's/^/    /'
            printf '\n<details><summary>The cases that were picked, and why</summary>\n\n'
            head -n 1000 "$RUNNER_TEMP/picked.txt" | sed 's/^/    /'
            printf '\n</details>\n'
          } >> "$GITHUB_STEP_SUMMARY"
