from bench.costs import Cost
from bench.measure import BUILD

COSTS = [
    Cost("hard-faults", "hard fault", [BUILD / "bench/fault_loop", "hard"], "faults"),
    Cost("faults", "minor fault", [BUILD / "bench/fault_loop", "minor"], "faults"),
]
