"""How long `why` takes beside the waits report, on ten million events."""
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench import workloads
from bench.measure import BUILD, WHOLETRACE, Bench, Command, run
from bench.recorders import Events, query, record_ours
from bench.result import Result

MOST_TIMES = 2


def compare(bench: Bench, title: str, path: Path, subject: Command) -> Result:
    usages = bench.interleave(lambda: bench.time([WHOLETRACE, "why", path, *subject]),
                              lambda: bench.time([WHOLETRACE, "report", path, "waits"]))
    why_ms, waits_ms = (median(use.wall_ns for use in uses) / 1e6 for uses in usages)
    why_cpu_ms, waits_cpu_ms = (median(use.cpu_ns for use in uses) / 1e6 for uses in usages)
    events = int(query(path, "select value from stats where name = 'events'")[0]["value"])
    return Result(title, f"{why_ms:,.0f} ms", f"{waits_ms:,.0f} ms", "waits", f"{why_ms / waits_ms:.1f}x",
                  f"<= {MOST_TIMES}x", why_ms <= MOST_TIMES * waits_ms,
                  [f"{events:,} events; {why_cpu_ms:,.0f} ms of CPU against {waits_cpu_ms:,.0f}"])


def critical_path(bench: Bench) -> Iterator[Result]:
    simulated = bench.folder / "why.wtr"
    run(["sh", "-c", '"$@" > "$0"', simulated, BUILD / "tests/simulate", bench.size(10_000_000), 200, 5000, 50])
    yield compare(bench, "why: one thread of 200", simulated, ["--tid", 20])
    # The worst case: every switch lies on the path.
    yield compare(bench, "why: two threads that take turns",
                  record_ours(bench, workloads.ping_pong(bench, 2_100_000), Events.SWITCHES, "why").path, [])
