"""What recording system calls costs the recorded program."""
from collections.abc import Iterator

from bench.measure import BUILD, Bench
from bench.recorders import Events
from bench.result import Result
from bench.targets.overhead import added_cost
from bench.workloads import on_its_own_cpu


def system_call(bench: Bench) -> Iterator[Result]:
    workload = on_its_own_cpu([BUILD / "bench/call_loop", "getppid", bench.size(500_000)])
    yield added_cost(bench, "Time added per call entry or exit", workload, Events.CALLS, target=3)
