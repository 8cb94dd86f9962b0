"""System calls and file operations."""
from bench.costs import Cost
from bench.measure import BUILD

LOOP = BUILD / "bench/call_loop"

COSTS = [
    Cost("syscalls", "system call", [LOOP, "getppid", 1_000_000], "syscalls"),
    Cost("files", "cached read", [LOOP, "read", 500_000], "file_io"),
    Cost("files", "stat", [LOOP, "stat", 300_000], "file_io"),
    Cost("config", "open or close in /etc", [LOOP, "open", 150_000], "config_access"),
]
