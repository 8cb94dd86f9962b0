"""What one event of each source costs the recorded program and the recorder, without and with its stack."""
import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from statistics import median

from bench import costs
from bench.costs import Cost
from bench.measure import Bench
from bench.recorders import Run, query, run_alone, run_with_wholetrace
from bench.result import Result
from bench.workloads import on_its_own_cpu


def measure(bench: Bench, cost: Cost) -> Result:
    workload = on_its_own_cpu(["env", "-C", bench.folder, *cost.command])
    path = bench.folder / "cost.wtr"

    def record(stacks: str) -> tuple[Run, int]:
        run = run_with_wholetrace(bench, workload, ["--only", "-e", cost.source, "--stacks", stacks], path)
        return run, max(query(path, f"select count(*) as n from {cost.table}")[0]["n"], 1)

    alone, plain, stacked = bench.interleave(lambda: (run_alone(bench, workload), 0), lambda: record("none"),
                                             lambda: record("all"))

    def added_ns(runs: Sequence[tuple[Run, int]]) -> float:
        return median((run.workload.cpu_ns - base.workload.cpu_ns) / count
                      for (run, count), (base, _) in zip(runs, alone))

    def recorder_ns(runs: Sequence[tuple[Run, int]]) -> float:
        return median(run.recorder_cpu_ns / count for run, count in runs)

    lost = sum(run.lost_events for run, _ in plain + stacked)
    note = (f"{plain[0][1]:,} events; with stacks {added_ns(stacked):,.0f} ns; the recorder, start and save included, "
            f"{recorder_ns(plain):,.0f} and {recorder_ns(stacked):,.0f} ns; lost {lost:,} events and "
            f"{sum(run.lost_stacks for run, _ in stacked):,} stacks")
    return Result(f"{cost.source}: {cost.event}", f"{added_ns(plain):,.0f} ns", "", "", "", "no loss", not lost, [note])


def source_costs(bench: Bench) -> Iterator[Result]:
    for module in pkgutil.iter_modules(costs.__path__):
        for cost in importlib.import_module(f"bench.costs.{module.name}").COSTS:
            yield measure(bench, cost)
