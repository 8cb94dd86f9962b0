"""Running a workload under each recorder, with the same events, scope and CPUs, and reading back what was kept."""
import json
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from bench.measure import BUILD, WHOLETRACE, Bench, Command, Usage, on_cpus, require, run, stopwatch
from bench.workloads import Workload

SAMPLE_HZ = 1000
PERF_SWITCHES = ["-e", "sched:sched_switch,sched:sched_waking"]
PERF_STACKS = ["--call-graph", "dwarf"]


class Events(Enum):
    """The options that make wholetrace and perf record the same."""
    SWITCHES = (["-e", "switches", "--stacks", "none"], PERF_SWITCHES)
    SWITCH_STACKS = (["-e", "switches", "--stacks", "all"], PERF_SWITCHES + PERF_STACKS)
    CALLS = (["-e", "syscalls", "--stacks", "none"], ["-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit"])
    SAMPLE_STACKS = (["-e", "samples", "--stacks", "all", "-F", str(SAMPLE_HZ)],
                     ["-e", "cpu-clock", "-F", str(SAMPLE_HZ), *PERF_STACKS])


@dataclass(frozen=True)
class Run:
    output: str  # the workload's
    workload: Usage
    total: Usage  # with the recorder, from its start until the file is saved
    lost_events: int = 0
    lost_stacks: int = 0
    recording_cpu_ns: int = 0  # as wholetrace's trace states it

    @property
    def recorder_cpu_ns(self) -> int:
        return self.total.cpu_ns - self.workload.cpu_ns

    @property
    def start_and_save_ns(self) -> int:
        return self.total.wall_ns - self.workload.wall_ns


@dataclass(frozen=True)
class Trace:
    path: Path
    run: Run
    events: int  # samples, switches and wake-ups; not what describes processes, modules or names


def run_under(bench: Bench, recorder: Command, workload: Workload) -> tuple[str, Usage, Usage]:
    inner, outer = bench.folder / "inner", bench.folder / "outer"
    command = [*recorder, *on_cpus(workload.cpus, stopwatch(inner, workload.command))]
    output = run(on_cpus(workload.recorder_cpus, stopwatch(outer, command)))
    return output, Usage.read(inner), Usage.read(outer)


def run_alone(bench: Bench, workload: Workload) -> Run:
    return Run(*run_under(bench, [], workload))


def run_with_empty_probe(bench: Bench, workload: Workload) -> Run:
    return Run(*run_under(bench, [BUILD / "bench/empty_probe", SAMPLE_HZ], workload))


def query(path: Path, sql: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(run([WHOLETRACE, "sql", path, sql, "--format", "json"]))
    return rows


def run_with_wholetrace(bench: Bench, workload: Workload, options: Command, path: Path) -> Run:
    measured = run_under(bench, [WHOLETRACE, "record", "-o", path, *options, "--"], workload)
    stats = {row["name"]: row["value"] for row in query(path, "select name, value from stats")}
    return Run(*measured, int(stats["lost_events"]), int(stats["lost_stacks"]), int(stats["recorder_cpu_ns"]))


def record_ours(bench: Bench, workload: Workload, events: Events, name: str = "trace") -> Trace:
    path = bench.folder / f"{name}.wtr"
    done = run_with_wholetrace(bench, workload, events.value[0] + ([] if bench.whole_machine else ["--only"]), path)
    counting = {Events.SAMPLE_STACKS: "count(*) as n from samples",
                Events.CALLS: "count(*) + count(duration_ns) as n from syscalls"}.get(
                    events, "count(*) + count(waker_kind) as n from switches")
    return Trace(path, done, query(path, f"select {counting}")[0]["n"])


def record_perf(bench: Bench, workload: Workload, events: Events, name: str = "trace", compress: bool = False) -> Trace:
    require("perf", "install linux-perf")
    path = bench.folder / f"{name}.data"
    path.unlink(missing_ok=True)
    # A large buffer, so that it loses less; and none of the work that the comparison does not need.
    options = ["-m", "32M", "--no-buildid-cache", "--no-bpf-event", *["-a"] * bench.whole_machine, *["-z"] * compress]
    measured = run_under(bench, ["perf", "record", "-o", path, *options, *events.value[1], "--"], workload)
    # After the counts of records come those of each event.
    stats = run(["perf", "report", "--stats", "-i", path]).split("stats:", 2)[-1]
    kept, lost = (sum(map(int, re.findall(rf" {kind} events: +(\d+)", stats))) for kind in ("SAMPLE", "LOST_SAMPLES"))
    return Trace(path, Run(*measured, lost), kept)
