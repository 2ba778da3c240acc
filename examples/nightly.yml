# Runs a suite in shards every night, fails on regressions, and keeps tracking issues current.
# Copy it to .github/workflows/, and set the repository variable TRIAGE_SOURCE to where pip finds
# triage: git+https://HOST/OWNER/REPO@TAG, or the path of a checkout. See docs/ci.md.
name: Nightly triage

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

# One at a time, and never cut short: two syncs at once could file an issue twice.
concurrency:
  group: triage-sync
  cancel-in-progress: false
  queue: max # Otherwise only one run waits, and a later one cancels it.

permissions:
  contents: write # To commit issue_map.toml.
  issues: write
  pull-requests: read

defaults:
  run:
    shell: bash

env:
  SUITE: onnx:node
  SNAPSHOT: nightly-${{ github.run_number }}-${{ github.run_attempt }}

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install triage
        env:
          TRIAGE_SOURCE: ${{ vars.TRIAGE_SOURCE }}
        run: python -m pip install "${TRIAGE_SOURCE:?set this repository variable}"

      # To balance the shards, commit a snapshot and add: --timings ITS_ID
      - name: Run
        env:
          INDEX: ${{ matrix.index }}
          COUNT: ${{ strategy.job-total }}
        run: triage run "$SUITE" --shard "$INDEX/$COUNT" --name "shard-$INDEX"

      # The upload would follow links to large models, and local.json may hold a URL's token.
      - name: Drop what must not be uploaded
        run: find snapshots \( -type l -o -name local.json \) -delete

      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.index }}
          path: snapshots/shard-${{ matrix.index }}
          retention-days: 1
          overwrite: true

  triage:
    needs: shard
    # A lost shard is named by `triage combine`, which then fails the job.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch's tip, which has what an earlier run committed while this one waited.
          ref: ${{ github.ref }}

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install triage
        env:
          TRIAGE_SOURCE: ${{ vars.TRIAGE_SOURCE }}
        run: python -m pip install "${TRIAGE_SOURCE:?set this repository variable}"

      - name: Restore earlier nights
        uses: actions/cache/restore@v5
        with:
          path: |
            snapshots/*/snapshot.json
            snapshots/*/*.jsonl
            .triage/history.sqlite*
          key: triage-${{ env.SNAPSHOT }}
          restore-keys: triage-nightly-

      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards

      - name: Combine
        id: run
        run: triage combine "$RUNNER_TEMP/shards" --name "$SNAPSHOT"

      # Earlier nights' proofs carry over, so only new failures cost anything.
      - name: Investigate
        continue-on-error: true
        run: triage investigate --snapshot "$SNAPSHOT" --models "$SUITE" --budget 30m

      - name: Check
        run: triage check --baseline previous --snapshot "$SNAPSHOT" 2>&1 | tee "$RUNNER_TEMP/check.txt"

      # A failed check is news, so everything below runs after one too.
      - name: Write the job summary
        if: ${{ !cancelled() && steps.run.outcome == 'success' }}
        run: |
          triage report --format markdown --snapshot "$SNAPSHOT" > "$RUNNER_TEMP/report.md"
          {
            printf '## Check\n\n'
            tail -n 200 "$RUNNER_TEMP/check.txt" | sed 's/^/    /'
            printf '\n'
            head -c 500000 "$RUNNER_TEMP/report.md"
          } >> "$GITHUB_STEP_SUMMARY"

      - name: Keep tonight's results
        if: ${{ !cancelled() && steps.run.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: |
            snapshots/*/snapshot.json
            snapshots/*/*.jsonl
            .triage/history.sqlite*
          key: triage-${{ env.SNAPSHOT }}

      - name: Upload tonight's logs
        if: ${{ !cancelled() && steps.run.outcome == 'success' }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ env.SNAPSHOT }}
          path: snapshots/${{ env.SNAPSHOT }}
          retention-days: 30

      - name: Sync
        id: sync
        if: >-
          ${{ !cancelled() && steps.run.outcome == 'success'
          && (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch) }}
        env:
          # The job's own token writes only to this repository.
          GITHUB_TOKEN: ${{ secrets.TRIAGE_TOKEN || github.token }}
        run: triage sync --apply --logs-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"

      # After the sync, which hears the replies, and before the commit, which keeps what was sent.
      - name: Tell owners
        if: ${{ !cancelled() && steps.sync.outcome != 'skipped' }}
        env:
          TRIAGE_WEBHOOK_URL: ${{ secrets.TRIAGE_WEBHOOK_URL }}
        run: if [ -n "$TRIAGE_WEBHOOK_URL" ]; then triage digest --post; fi

      # Also after a sync that failed in part, since it may have filed issues.
      - name: Commit issue_map.toml
        if: ${{ always() && steps.sync.outcome != 'skipped' }}
        run: |
          if [ -z "$(git status --porcelain -- issue_map.toml)" ]; then exit 0; fi
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add issue_map.toml
          git commit --message "Record what the nightly sync filed and learned" -- issue_map.toml
          git pull --rebase --autostash
          git push
