name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The Slurm check needs root. The runner's image has conda in $CONDA.
      - run: sudo env "PATH=$PATH:$CONDA/condabin" .ci/run
