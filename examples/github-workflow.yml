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
      # Kept on the runner. Remove it to accept a change as the new normal.
      BASELINE: /var/lib/overlap-bench/baseline
    steps:
      - uses: actions/checkout@v4
      - name: Check the box
        run: overlap-bench doctor
      - name: Record a baseline where there is none
        run: |
          [ ! -d "$BASELINE" ] || exit 0
          rm -rf "$BASELINE.new"
          overlap-bench run configs/ci.toml --launches auto -o "$BASELINE.new"
          mv "$BASELINE.new" "$BASELINE"
      - name: Gate
        run: |
          overlap-bench run configs/ci.toml -o overlap-result --format markdown --baseline "$BASELINE" >>"$GITHUB_STEP_SUMMARY"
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
      - name: Gate on the week before
        run: |
          shopt -s nullglob
          nights=("$HISTORY"/*)
          week=("${nights[@]:${#nights[@]} > 7 ? -7 : 0}")
          overlap-bench run configs/ci.toml --launches auto -g "$RANKS" -o tonight --format markdown \
            ${week:+--baseline "${week[@]}"} >>"$GITHUB_STEP_SUMMARY"
      - name: Keep this night, and show the trend of the last 30
        if: always()
        run: |
          mkdir -p "$HISTORY"
          cp -r tonight "$HISTORY/$(date -u +%F)-$GITHUB_RUN_ID.$GITHUB_RUN_ATTEMPT"
          nights=("$HISTORY"/*)
          overlap-bench report "${nights[@]:${#nights[@]} > 30 ? -30 : 0}" -o tonight/trend.html --format markdown >trend.md
          head -n 80 trend.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: overlap-night
          path: tonight
