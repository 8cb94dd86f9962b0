"""A tracepoint with a few numbers, and one with a function, a pointer and flags to decode."""
from bench.costs import Cost
from bench.measure import BUILD

LOOP = BUILD / "bench/call_loop"

COSTS = [
    Cost("tracepoint:raw_syscalls:sys_exit", "hit, two numbers", [LOOP, "getppid", "1000000"], "events"),
    Cost("tracepoint:kmem:kmem_cache_alloc", "hit, with names", [LOOP, "open", "200000"], "events"),
]
