# Copy to .github/workflows/. It needs a self-hosted runner with two or more GPUs, overlap-bench on
# its PATH, and configs/ci.toml in your repository.
name: overlap-bench
on:
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * *"
permissions:
  contents: read
concurrency: overlap-bench  # two sweeps on one box would measure each other

jobs:
  gate:
    if: github.event_name != 'schedule'
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    env:
      # Kept on the runner. Empty it to accept a change as the new normal.
      BASELINES: /var/lib/overlap-bench/baselines
    steps:
      - uses: actions/checkout@v4
      - name: Check the box
        run: overlap-bench doctor
      - name: Record baselines where there are none
        run: |
          for n in 1 2 3; do
            [ -d "$BASELINES/$n" ] && continue
            rm -rf "$BASELINES/.new"
            overlap-bench run configs/ci.toml -o "$BASELINES/.new"
            mv "$BASELINES/.new" "$BASELINES/$n"
          done
      - name: Measure
        run: overlap-bench run configs/ci.toml -o overlap-result
      - name: Compare
        run: |
          overlap-bench compare "$BASELINES"/* overlap-result --fail-above 10% --format markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: overlap-result
          path: overlap-result

  nightly:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    env:
      RANKS: 2,4,8  # up to the runner's GPUs
      # A folder for each night. It lives on the runner, since artifacts expire.
      HISTORY: /var/lib/overlap-bench/nights
    steps:
      - uses: actions/checkout@v4
      - name: Measure
        run: |
          overlap-bench run configs/ci.toml -g "$RANKS" -o tonight
          mkdir -p "$HISTORY"
          cp -r tonight "$HISTORY/$(date -u +%F)-$GITHUB_RUN_ID.$GITHUB_RUN_ATTEMPT"
      - name: Show the trend of the last 30 nights
        run: |
          nights=("$HISTORY"/*)
          overlap-bench report "${nights[@]:${#nights[@]} > 30 ? -30 : 0}" -o tonight/trend.html --format markdown >trend.md
          head -n 80 trend.md >>"$GITHUB_STEP_SUMMARY"
      - name: Compare with the week before
        run: |
          nights=("$HISTORY"/*)
          if ((${#nights[@]} > 3)); then
            overlap-bench compare "${nights[@]:${#nights[@]} > 8 ? -8 : 0}" --fail-above 10%
          fi
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: overlap-night
          path: tonight
