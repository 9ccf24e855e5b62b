# For a tag such as v0.1.0, builds the wheels and attaches them to its release. Where the tag has no
# release yet, they go to a draft.
name: release
on:
  push:
    tags: ["v[0-9]*"]
permissions: {}

jobs:
  wheel:
    runs-on: ubuntu-24.04
    container:
      image: mambaorg/micromamba:2.3.2-debian12  # what scripts/wheel needs
      options: --user root  # for apt
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      matrix:
        cuda: [12, 13]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag against the project's version
        run: |
          version=$(sed -n 's/^project(overlap-bench VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error file=CMakeLists.txt::The project's version is $version, so its tag must be v$version"
            exit 1
          fi
      - name: Build
        run: scripts/wheel ${{ matrix.cuda }}
      - name: Measure with it, outside the checkout
        run: |
          cd "$RUNNER_TEMP"
          python3 -m venv env
          env/bin/pip install "$GITHUB_WORKSPACE"/dist/*.whl
          env/bin/overlap-bench run quick
      - uses: actions/upload-artifact@v4
        with:
          name: cu${{ matrix.cuda }}
          path: dist/*.whl
          if-no-files-found: error

  # Apart from the build, so that nothing which it downloads runs with the right to write.
  attach:
    needs: wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the wheels
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md."
          gh release upload "$GITHUB_REF_NAME" ./*.whl --clobber
