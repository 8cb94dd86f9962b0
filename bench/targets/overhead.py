"""What recording costs the recorded program."""
import os
from collections.abc import Iterator, Sequence
from statistics import median

from bench import workloads
from bench.measure import Bench
from bench.recorders import Events, Run, record_ours, record_perf, run_alone, run_with_empty_probe, run_with_wholetrace
from bench.result import Result, times_less
from bench.workloads import Workload


def describe(recorder: str, runs: Sequence[Run]) -> str:
    cpu_ms = median(run.recorder_cpu_ns for run in runs) / 1e6
    events, stacks = sum(run.lost_events for run in runs), sum(run.lost_stacks for run in runs)
    return f"{recorder}: {cpu_ms:,.0f} ms of CPU a round; lost {events:,} events and {stacks:,} stacks in all"


def added_cost(bench: Bench, title: str, workload: Workload, events: Events, as_percent: bool = False,
               target: float = 4) -> Result:
    """For a workload that prints the nanoseconds per unit of its work."""
    alone, ours, perf = bench.interleave(lambda: run_alone(bench, workload),
                                         lambda: record_ours(bench, workload, events).run,
                                         lambda: record_perf(bench, workload, events).run)
    alone_ns = median(float(run.output) for run in alone)

    def added(runs: Sequence[Run]) -> float:
        added_ns = median(float(run.output) - float(base.output) for run, base in zip(runs, alone))
        return added_ns / alone_ns if as_percent else added_ns

    return times_less(title, "{:+.1%}" if as_percent else "{:,.0f} ns", added(ours), added(perf), target,
                      notes=[f"unrecorded: {alone_ns:,.0f} ns", describe("wholetrace", ours), describe("perf", perf)],
                      sound=not any(run.lost_events or run.lost_stacks for run in ours))


def scheduler_event(bench: Bench) -> Iterator[Result]:
    yield added_cost(bench, "Time added per scheduler event", workloads.ping_pong(bench, 150_000), Events.SWITCHES)


def scheduler_event_with_stack(bench: Bench) -> Iterator[Result]:
    yield added_cost(bench, "Time added per event with stacks", workloads.ping_pong(bench, 25_000),
                     Events.SWITCH_STACKS)


def redis_slowdown(bench: Bench) -> Iterator[Result]:
    yield added_cost(bench, "Slowdown of Redis, stacks on switches", workloads.redis(bench, 20_000),
                     Events.SWITCH_STACKS, as_percent=True)


def build_slowdown(bench: Bench) -> Iterator[Result]:
    build = workloads.gcc_build(bench, 24 * len(os.sched_getaffinity(0)))
    path = bench.folder / "machine.wtr"
    ours, empty = bench.interleave(lambda: run_with_wholetrace(bench, build, [], path),
                                   lambda: run_with_empty_probe(bench, build))
    path.unlink()
    ratios = [run.workload.wall_ns / base.workload.wall_ns for run, base in zip(ours, empty)]
    ours_s, empty_s = (median(run.workload.wall_ns for run in runs) / 1e9 for runs in (ours, empty))
    share = median(run.recorder_cpu_ns / run.workload.cpu_ns for run in ours)
    stated_share = median(run.recording_cpu_ns / run.workload.cpu_ns for run in ours)
    notes = [f"rounds range from {min(ratios) - 1:+.1%} to {max(ratios) - 1:+.1%}", describe("wholetrace", ours),
             f"that is {share:.2%} of the build's CPU time; the trace's recorder_cpu_ns is {stated_share:.2%} of it"]
    yield Result("Parallel build, default profile", f"{ours_s:.2f} s", f"{empty_s:.2f} s", "empty probe",
                 f"{median(ratios) - 1:+.1%}", "+1%", median(ratios) <= 1.01, notes)
