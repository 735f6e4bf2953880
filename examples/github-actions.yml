# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Runs a project's tests on lbverbs. Copy it to .github/workflows/, set the repository variable
# LBVERBS_REPOSITORY to the OWNER/NAME of a copy of lbverbs, and put your tests for `make check`.

name: RDMA
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:13
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.LBVERBS_REPOSITORY }}
          path: lbverbs
      - name: Install lbverbs
        run: lbverbs/usertools/quickstart build && meson install -C lbverbs/build
      - name: Install what the project needs
        run: apt-get install -y --no-install-recommends make
      - name: Test
        run: lbverbs-run --explain --stats counters.json make check
      - name: Check that the tests used RDMA
        run: python3 -c 'import json; assert json.load(open("counters.json"))["messages"] > 0'
