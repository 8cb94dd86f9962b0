"""How fast, and how well, perf's own files are read. Each tool is given the same file."""
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median

from bench import recordings
from bench.measure import WHOLETRACE, Bench, Command, require, run
from bench.recorders import Events, query, record_perf, run_under
from bench.result import Result, times_less

TIMES_FASTER = 5
ENTRY_BYTES = 96


def compare_time(bench: Bench, title: str, path: Path, perf_options: Command) -> Result:
    usages = bench.interleave(lambda: bench.time([WHOLETRACE, "report", path, "cpu"]),
                              lambda: bench.time(["perf", "report", "--stdio", *perf_options, "-i", path]))
    ours_ms, perf_ms = (median(use.wall_ns for use in uses) / 1e6 for uses in usages)
    ours_cpu_ms, perf_cpu_ms = (median(use.cpu_ns for use in uses) / 1e6 for uses in usages)
    samples = query(path, "select count(*) as n from samples")[0]["n"]
    return times_less(title, "{:,.0f} ms", ours_ms, perf_ms, TIMES_FASTER,
                      notes=[f"{samples:,} samples; {ours_cpu_ms:,.0f} ms of CPU against {perf_cpu_ms:,.0f}"])


def samply_roots(bench: Bench, path: Path) -> Iterator[tuple[str, int]]:
    """The file and the offset in its image of each stack's outermost frame."""
    saved = bench.folder / "samply.json"
    run(["samply", "import", path, "--save-only", "-o", saved])
    profile = json.loads(saved.read_text())
    for thread in profile["threads"]:
        stacks, frames = thread["stackTable"], thread["frameTable"]
        for stack in (stack for stack in thread["samples"]["stack"] if stack is not None):
            while stacks["prefix"][stack] is not None:
                stack = stacks["prefix"][stack]
            frame = stacks["frame"][stack]
            resource = thread["funcTable"]["resource"][frames["func"][frame]]
            if resource >= 0:
                yield profile["libs"][thread["resourceTable"]["lib"][resource]]["path"], frames["address"][frame]


@cache
def is_at_entry(binary: str, offset: int) -> bool:
    """Whether it lies just after the entry point of a program or of the loader."""
    if not Path(binary).is_file():
        return False
    headers = run(["readelf", "-lW", binary])
    entry, base = (int(re.findall(start + r"(0x\w+)", headers)[0], 16) for start in ("Entry point ", r"LOAD +\w+ "))
    return 0 <= base + offset - entry < ENTRY_BYTES


def compare_stacks(bench: Bench, path: Path) -> Result:
    """samply does not mark its whole stacks. The build has no threads, so each begins at an entry point."""
    require("samply", "install it from conda-forge")
    theirs = sum(is_at_entry(*root) for root in samply_roots(bench, path))
    ours = query(path, "select count(*) as n, sum(stack_complete and stack not like 'kernel!%') as whole "
                       "from samples")[0]
    return Result("perf.data: whole stacks", f"{ours['whole']:,}", f"{theirs:,}", "samply", "", ">= 1x",
                  ours["whole"] >= theirs, [f"of {ours['n']:,} samples; those with only kernel frames do not count"])


def reading(bench: Bench) -> Iterator[Result]:
    build = recordings.long_build(bench)
    copies = record_perf(bench, build, Events.SAMPLE_STACKS, "copies").path
    # Like ours, this lists functions with their own and their callees' time, and draws no call graphs.
    listing = ["--no-inline", "-g", "none"]
    yield compare_time(bench, "perf.data with copies of stacks", copies, listing)
    chains = bench.folder / "chains.data"
    chains.unlink(missing_ok=True)
    run_under(bench, ["perf", "record", "-o", chains, "-m", "32M", "--no-buildid-cache", "--no-bpf-event",
                      "-e", "cpu-clock", "-F", "20000", "-g", "--"], build)
    yield compare_time(bench, "perf.data with call chains", chains, listing)
    yield compare_stacks(bench, copies)
