from bench.costs import Cost
from bench.measure import BUILD

COSTS = [Cost("vm", "mmap with its munmap", [BUILD / "bench/map_and_unmap", "200000"], "vm")]
