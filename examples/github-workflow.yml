# Copy to .github/workflows/. It needs a self-hosted runner with two or more GPUs, overlap-bench on
# its PATH, and configs/ci.toml in your repository.
name: overlap-bench
on:
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
concurrency: overlap-bench  # two sweeps on one box would measure each other

jobs:
  gate:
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
