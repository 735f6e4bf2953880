# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# lbverbs in /usr/local, with a compiler and the headers of verbs. It needs no privilege to run:
#
#     docker build -t lbverbs .
#     docker run --rm lbverbs

FROM debian:13
WORKDIR /usr/src/lbverbs
COPY . .
RUN usertools/quickstart build && meson install -C build && ldconfig && rm -r build && \
    apt-get install -y --no-install-recommends ibverbs-utils perftest rdmacm-utils && \
    apt-get clean
WORKDIR /
CMD ["lbverbs-run", "ibv_devinfo"]
