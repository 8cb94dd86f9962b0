# The README's commands, and the package, in a new Debian 12 on the runner's own kernel. A job's container would not do:
# the tests need the machine's PID namespace, cgroups and loop devices.
#
# scripts/in-root does not pass CI=true on, so the tests that need ../shared/data are skipped rather than failed.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  DEBIAN: /var/tmp/debian

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: usual
            stages: ""
          - name: vm-all
            stages: vm-all
          - name: package
            stages: package
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Make a Debian system
        run: |
          scripts/new-root "$DEBIAN"
          sudo git clone . "$DEBIAN/project"
      - name: Demo
        run: scripts/in-root "$DEBIAN" project/scripts/demo
      - name: Test
        run: scripts/in-root "$DEBIAN" project/scripts/test ${{ matrix.stages }}
      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ matrix.name }}
          path: ${{ env.DEBIAN }}/project/build/test
      - name: Keep the package
        if: matrix.name == 'package'
        uses: actions/upload-artifact@v4
        with:
          name: package
          path: ${{ env.DEBIAN }}/project/build/*.deb
