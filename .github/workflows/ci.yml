name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    # Debian has the reference programs under the names that .ci/run installs.
    container: python:3.11-bookworm
    timeout-minutes: 60
    env:
      # The public sets are not in the repository, so the tests that need them skip here.
      SAPWOOD_DATA_OPTIONAL: "1"
    steps:
      - uses: actions/checkout@v4
      # This image has no micromamba, so the run says that it skips the wheel on a newer Python.
      # The Wheels workflow does that.
      - run: .ci/run
