"""Memory, counters and power."""
from bench.costs import Cost
from bench.measure import BUILD

LOOP = BUILD / "bench/usage_loop"

COSTS = [
    Cost("memory", "process", [LOOP, "processes", "4000"], "processes"),
    Cost("counters", "process", [LOOP, "processes", "4000"], "processes"),
    Cost("counters:page-faults/1", "sample", [LOOP, "faults", "100000"], "events"),
    Cost("power", "idle stay", [LOOP, "idle", "20000"], "cpu_idle"),
]
