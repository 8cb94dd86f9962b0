from bench.costs import Cost
from bench.measure import BUILD

COSTS = [Cost("interrupts", "softirq", [BUILD / "bench/softirq_loop"], "interrupts")]
