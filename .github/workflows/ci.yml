name: CI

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
  stage:
    name: ${{ matrix.stage }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        stage: [install, checks, manual, oldest, libraries]
    env:
      # PyPI's torch brings gigabytes of CUDA. This index has the same version as +cpu, which pip prefers.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the install stage clones this checkout
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11" # the oldest dependencies have no wheels for the newest Pythons
      - name: Let the test make its offline network namespace, which Ubuntu keeps for root
        if: matrix.stage == 'libraries'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # There is no RSMA_GYM_DATA here, so the tests on published data are skipped.
      - run: .ci/run ${{ matrix.stage }}
