# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# test_port.c stands between the library and these calls.
wrapped = []
foreach call : ['dev_adjust_nb_rx_tx_desc', 'dev_configure', 'dev_info_get', 'dev_set_mtu',
        'rx_queue_setup', 'tx_done_cleanup']
    wrapped += '-Wl,--wrap=rte_eth_' + call
endforeach

test('ports', executable('test_ports',
                'drivers.c', 'headers.c', 'main.c', 'test_port.c', 'udp.c', '../wire/peer.c',
                link_args: wrapped,
                override_options: ['optimization=g'],
                dependencies: test_support),
        suite: 'wire')
