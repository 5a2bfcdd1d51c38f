# Tests Chronofit and builds the standalone application on Linux, Windows and macOS.
name: Platforms

on:
  push:
    branches: [main]
    tags: ["*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # Under CI=true a test fails without ../shared, whose data are not ours to distribute.
  CI: "false"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: python installer/start.py test

  wine:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git python3
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/wine /tmp/chronofit-wine

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest system on offer, since a build runs only on one at least as new.
          - system: ubuntu-22.04
            program: chronofit/chronofit
          - system: windows-2025
            program: chronofit/chronofit.exe
          - system: macos-15
            program: Chronofit.app/Contents/MacOS/chronofit
          - system: macos-15-intel
            program: Chronofit.app/Contents/MacOS/chronofit
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libgl1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 \
            libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0
      - run: python -m pip install . --requirement installer/requirements.txt
      - run: pyinstaller installer/chronofit.spec
      - run: python installer/check_commands.py "dist/${{ matrix.program }}" "$RUNNER_TEMP/check"
      - name: Make the set-up program
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          choco install innosetup --yes --no-progress
          iscc "/DVersion=$(dist/chronofit/chronofit.exe --version)" installer/windows.iss
      - name: Pack it with its links and permissions
        if: runner.os != 'Windows'
        env:
          PROGRAM: ${{ matrix.program }}
        run: tar -C dist -czf dist/chronofit.tar.gz "${PROGRAM%%/*}"
      - uses: actions/upload-artifact@v4
        with:
          name: chronofit-${{ matrix.system }}
          path: |
            dist/*.tar.gz
            dist/*-setup.exe
          if-no-files-found: error
