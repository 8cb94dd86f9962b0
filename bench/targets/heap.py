"""What recording allocations costs the recorded program."""
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bench.measure import BUILD, Bench, require
from bench.recorders import Run, query, run_alone, run_with_wholetrace
from bench.result import Result, times_less
from bench.targets.overhead import describe
from bench.workloads import Workload, on_its_own_cpu


def nanoseconds(run: Run) -> float:
    """heaptrack prints lines of its own."""
    return float(re.findall(r"^[\d.]+$", run.output, re.MULTILINE)[0])


def allocation(bench: Bench) -> Iterator[Result]:
    require("heaptrack", "install heaptrack")
    count, path = bench.size(5_000_000), bench.folder / "heap.wtr"
    places = on_its_own_cpu([])
    workload = replace(places, command=[BUILD / "bench/allocation_loop", count, *places.cpus])
    under_heaptrack = Workload(["heaptrack", "-o", bench.folder / "heaptrack", *workload.command], places.recorder_cpus)
    alone, ours, theirs = bench.interleave(lambda: run_alone(bench, workload),
                                           lambda: run_with_wholetrace(bench, workload, ["--only", "-e", "heap"], path),
                                           lambda: run_alone(bench, under_heaptrack))

    def added(runs: Sequence[Run]) -> float:
        return median(nanoseconds(run) - nanoseconds(base) for run, base in zip(runs, alone))

    def total_cpu_ms(runs: Sequence[Run]) -> float:
        return median(run.total.cpu_ns for run in runs) / 1e6

    kept = query(path, "select count(*) as n from heap where process = 'allocation_loop' and stack_complete")[0]["n"]
    notes = [f"unrecorded: {median(map(nanoseconds, alone)):,.0f} ns", describe("wholetrace", ours),
             f"CPU of program and recorder: {total_cpu_ms(ours):,.0f} ms; heaptrack {total_cpu_ms(theirs):,.0f}"]
    yield times_less("Time added per allocation and free", "{:,.0f} ns", added(ours), added(theirs), 4,
                     peer="heaptrack", notes=notes,
                     sound=kept >= count and not any(run.lost_events or run.lost_stacks for run in ours))
