from bench.costs import Cost
from bench.measure import BUILD

COSTS = [Cost("disk", "block request", [BUILD / "bench/disk_loop"], "disk_io")]
