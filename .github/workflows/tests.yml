name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: windows-latest, python: "3.12" }
          - { os: macos-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Every check, with the labelling page in a browser
        if: runner.os == 'Linux'
        run: bash .ci/run
      - name: The tests
        if: runner.os != 'Linux'
        # With CI set, a missing Chromium would fail the page's tests rather than skip them.
        shell: bash
        run: env -u CI python scripts/test.py -q
      - name: The quick start
        run: python examples/quickstart.py
