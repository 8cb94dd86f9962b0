"""Whether recording takes time or memory that grows faster than what is recorded, or loses any of it."""
from collections.abc import Iterator
from dataclasses import dataclass

from bench.measure import BUILD, Bench
from bench.recorders import query, run_with_wholetrace
from bench.result import Result
from bench.workloads import Workload

GROWTH = 10
MOST_GROWTH = 2 * GROWTH
# Less than this is lost in how much an empty recording varies.
LEAST_CPU_NS = 20_000_000
PROFILES = {
    "default": ["-p", "general", "-e", "provider:crowd"],
    "every source": ["-p", "general", "--stacks", "all", "-e",
                     "syscalls,files,config,faults,vm,heap,network,ipc,drivers,power,counters,provider:crowd"],
}


@dataclass(frozen=True)
class Crowd:
    kind: str
    count: int
    found: str  # counts them in the trace
    is_in_default: bool = True  # or else that profile has no row for each


CROWDS = [
    Crowd("threads", 10_000, "count(distinct tid) from events"),
    Crowd("processes", 100_000, "count(*) from processes where exit_code = 0"),
    # A sleep that is over before it has begun leaves no switch.
    Crowd("stacks", 1_000_000, "count(*) from syscalls where stack_complete", False),
    Crowd("events", 100_000_000, "value from stats where name = 'events'"),
    Crowd("files", 15_000, "count(distinct path) from file_io where op = 'write'", False),
    Crowd("sockets", 8_000, "count(distinct local) from network where op = 'send'", False),
    Crowd("libraries", 5_000, "count(distinct path) from modules where path like '%crowd-%' and build_id not null"),
    Crowd("mappings", 30_000, "count(*) from vm where size = 8192", False),
]


@dataclass(frozen=True)
class Cost:
    cpu_ns: int
    peak_bytes: int
    lost_events: int
    lost_stacks: int
    found: int


def record(bench: Bench, crowd: Crowd, count: int, profile: str) -> Cost:
    path, peak = bench.folder / "crowd.wtr", bench.folder / "peak"
    # The stopwatch's figure for memory would include the workload's, so the recorder's child asks for its parent's.
    script = 'peak=$1; shift; "$@" && grep VmHWM /proc/$(cut -d" " -f4 /proc/$PPID/stat)/status >"$peak"'
    workload = Workload(["sh", "-c", script, "-", peak, BUILD / "bench/crowd", crowd.kind, count, bench.folder])
    done = run_with_wholetrace(bench, workload, ["--only", *PROFILES[profile]], path)
    is_counted = count and (crowd.is_in_default or profile != "default")
    found = int(*query(path, f"select {crowd.found}")[0].values()) if is_counted else count
    return Cost(done.recorder_cpu_ns, int(peak.read_text().split()[1]) << 10, done.lost_events, done.lost_stacks, found)


def judge(bench: Bench, crowd: Crowd, profile: str, empty: Cost) -> Result:
    count = bench.size(crowd.count)
    small, large = (record(bench, crowd, each, profile) for each in (count // GROWTH, count))
    small_ns, large_ns = (max(each.cpu_ns - empty.cpu_ns, LEAST_CPU_NS) for each in (small, large))
    growth = max(large_ns / small_ns, large.peak_bytes / small.peak_bytes)
    is_whole = large.found >= count and not large.lost_events and not large.lost_stacks
    note = (f"{small_ns / 1e6:,.0f} -> {large_ns / 1e6:,.0f} ms, {small.peak_bytes / 1e6:,.0f} -> "
            f"{large.peak_bytes / 1e6:,.0f} MB; {max(count - large.found, 0):,} missing, lost {large.lost_events:,} "
            f"events and {large.lost_stacks:,} stacks")
    return Result(f"{count:,} {crowd.kind}, {profile}", f"{large_ns / count:,.0f} ns",
                  f"{small_ns * GROWTH / count:,.0f} ns", "a tenth", f"{growth:.1f}x", f"<= {MOST_GROWTH}x",
                  is_whole and growth <= MOST_GROWTH, [note])


def crowds(bench: Bench) -> Iterator[Result]:
    for profile in PROFILES:
        empty = record(bench, CROWDS[0], 0, profile)
        for crowd in CROWDS:
            yield judge(bench, crowd, profile, empty)
