"""Traces that several targets read, each recorded once in a run: wholetrace's, then perf's."""
from functools import cache

from bench import workloads
from bench.measure import Bench
from bench.recorders import Events, Trace, record_ours, record_perf
from bench.workloads import Workload


def record_both(bench: Bench, workload: Workload, events: Events, name: str) -> tuple[Trace, Trace]:
    return record_ours(bench, workload, events, name), record_perf(bench, workload, events, name)


def long_build(bench: Bench) -> Workload:
    """About 30,000 samples."""
    return workloads.gcc_build(bench, 40)


@cache
def build_samples(bench: Bench) -> tuple[Trace, Trace]:
    return record_both(bench, long_build(bench), Events.SAMPLE_STACKS, "build")


@cache
def many_switches(bench: Bench) -> tuple[Trace, Trace]:
    """About 2.4 million events."""
    return record_both(bench, workloads.ping_pong(bench, 500_000), Events.SWITCHES, "switches")
