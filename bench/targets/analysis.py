"""How fast a saved trace is read. Each tool reads its own recording of the same workload."""
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from bench import recordings
from bench.measure import WHOLETRACE, Bench, CannotMeasure, Command
from bench.recorders import Trace
from bench.result import Result, times_less


@dataclass(frozen=True)
class Reading:
    trace: Trace
    wall_ns: float
    cpu_ns: float
    peak_bytes: float

    def describe(self, tool: str) -> str:
        return (f"{tool}: {self.trace.events:,} events in {self.wall_ns / 1e6:,.0f} ms, with "
                f"{self.cpu_ns / 1e6:,.0f} ms of CPU and {self.peak_bytes / 2**20:,.0f} MiB")


def read_both(bench: Bench, traces: tuple[Trace, Trace], report: str, perf: Command) -> list[Reading]:
    if not all(trace.events for trace in traces):
        raise CannotMeasure("a trace has no events")
    usages = bench.interleave(lambda: bench.time([WHOLETRACE, "report", traces[0].path, report]),
                              lambda: bench.time(["perf", *perf, "-i", traces[1].path]))
    return [Reading(trace, median(use.wall_ns for use in uses), median(use.cpu_ns for use in uses),
                    median(use.peak_bytes for use in uses)) for trace, uses in zip(traces, usages)]


def time_per_event(title: str, ours: Reading, perf: Reading, target: float) -> Result:
    return times_less(title, "{:,.0f} ns", ours.wall_ns / ours.trace.events, perf.wall_ns / perf.trace.events, target,
                      notes=[ours.describe("wholetrace"), perf.describe("perf")])


def scheduler_summary(bench: Bench) -> Iterator[Result]:
    ours, perf = read_both(bench, recordings.many_switches(bench), "waits", ["sched", "timehist", "-s"])
    yield time_per_event("Summary by thread, time per event", ours, perf, 5)
    yield times_less("Summary by thread, memory per event", "{:,.1f} B", ours.peak_bytes / ours.trace.events,
                     perf.peak_bytes / perf.trace.events, 4)


def cpu_report(bench: Bench) -> Iterator[Result]:
    # Like ours, this lists functions with their own and their callees' time, and draws no call graphs.
    both = read_both(bench, recordings.build_samples(bench), "cpu", ["report", "--stdio", "--no-inline", "-g", "none"])
    yield time_per_event("CPU report, time per sample", both[0], both[1], 10)
    ours_ns, perf_ns = ((one.wall_ns + one.trace.run.start_and_save_ns) / one.trace.events for one in both)
    yield times_less("The same, with starting and saving", "{:,.0f} ns", ours_ns, perf_ns, 2)


def dump(bench: Bench) -> Iterator[Result]:
    ours, perf = read_both(bench, recordings.many_switches(bench), "dump", ["script"])
    yield time_per_event("Every event as text, time per event", ours, perf, 10)
