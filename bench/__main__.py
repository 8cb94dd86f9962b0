"""The command line: which targets to measure, and how."""
import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import Bench, CannotMeasure
from bench.result import HEADING, Result
from bench.targets import (analysis, calls, costs, crowds, etl, heap, overhead, perf_files, pivot, providers, scale,
                           traces, viewer, why)

TARGETS: dict[str, Callable[[Bench], Iterator[Result]]] = {
    "T1": overhead.scheduler_event,
    "T2": overhead.scheduler_event_with_stack,
    "T3": calls.system_call,
    "T4": overhead.redis_slowdown,
    "T5": overhead.build_slowdown,
    "T6": traces.whole_stacks,
    "T7": traces.bytes_per_event,
    "T8": analysis.scheduler_summary,
    "T9": analysis.cpu_report,
    "T10": analysis.dump,
    "T11": pivot.group_rows,
    "T12": viewer.viewer,
    "T13": heap.allocation,
    "T14": providers.own_event,
    "T15E": etl.read_etl,
    "T15P": perf_files.reading,
    "WHY": why.critical_path,
    "SCALE": scale.scale,
    "CROWDS": crowds.crowds,
    "COST": costs.source_costs,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measure the speed targets beside their peers.")
    parser.add_argument("targets", nargs="*", type=str.upper, metavar="TARGET", help=f"all of {' '.join(TARGETS)}")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="interleaved rounds per figure (5)")
    parser.add_argument("--whole-machine", action="store_true", help="record everything, not only the workload")
    parser.add_argument("--quick", action="store_true", help="tiny workloads, only to check that everything runs")
    parser.add_argument("--verbose", action="store_true", help="list every command of SCALE")
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.targets:
        if name not in TARGETS:
            parser.error(f"no target '{name}'; there are: {' '.join(TARGETS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def measure(name: str, bench: Bench) -> bool:
    try:
        for result in TARGETS[name](bench):
            print(result.text(name), flush=True)
    except CannotMeasure as cause:
        print(f"{name:<4} not measured: {cause}", flush=True)
        return False
    return True


def main() -> int:
    arguments = parse_arguments()
    if arguments.check:
        return 0
    with tempfile.TemporaryDirectory(prefix="wholetrace-bench-") as folder:
        bench = Bench(Path(folder), arguments.rounds, arguments.quick, arguments.whole_machine, arguments.verbose)
        print(f"Linux {platform.release()}, {len(os.sched_getaffinity(0))} CPUs, medians of {bench.rounds}"
              f"{'; --quick figures mean nothing' if bench.quick else ''}\n\n{HEADING}", flush=True)
        measured = [measure(name, bench) for name in arguments.targets or TARGETS]
    return 0 if all(measured) else 1


try:
    sys.exit(main())
except KeyboardInterrupt:
    sys.exit(130)
