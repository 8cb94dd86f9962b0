from bench.costs import Cost
from bench.measure import BUILD

PROGRAM = BUILD / "bench/send_and_receive"

COSTS = [
    Cost("network", "TCP send or receive", [PROGRAM, "tcp", "50000"], "network"),
    Cost("network", "UDP send or receive", [PROGRAM, "udp", "100000"], "network"),
    Cost("ipc", "pipe write or read", [PROGRAM, "pipe", "300000"], "ipc"),
    Cost("ipc", "unix socket send or receive", [PROGRAM, "unix", "150000"], "ipc"),
]
