"""What a trace holds: whole stacks, in few bytes."""
import re
from collections.abc import Iterator, Sequence

from bench import recordings, workloads
from bench.measure import Bench, CannotMeasure, run
from bench.recorders import Events, Trace, query, record_ours, record_perf
from bench.result import Result, times_less

# Stock programs have no name for their own _start, and perf stops a little short of it, so the C library's start-up
# functions count too.
ENTRY = re.compile(r"\b(_start|_dl_start_user|__libc_start_\w+|_*clone3?|__GI___clone3?|start_thread)\b")


def reaches_entry(frames_from_root: Sequence[str]) -> bool:
    return any(ENTRY.search(frame) for frame in frames_from_root[:2])


def our_shares(trace: Trace) -> tuple[float, float, float]:
    """Of all samples: those marked complete, those that begin at an entry by name, and those with no user frame."""
    rows = query(trace.path, "select stack, stack_complete, count(*) as n from samples group by 1, 2")
    marked = named = kernel = 0
    for row in rows:
        frames = (row["stack"] or "").split(";")
        marked += row["n"] * bool(row["stack_complete"])
        named += row["n"] * reaches_entry(frames)
        kernel += row["n"] * frames[0].startswith("kernel!")
    return marked / trace.events, named / trace.events, kernel / trace.events


def perf_share(trace: Trace) -> float:
    text = run(["perf", "script", "-i", trace.path, "--no-inline", "-F", "ip,sym"])
    return sum(reaches_entry(stack.splitlines()[::-1]) for stack in text.split("\n\n")) / trace.events


def stack_result(name: str, ours: Trace, perf: Trace) -> Result:
    if not ours.events or not perf.events:
        raise CannotMeasure(f"{name} gave no samples")
    marked, named, kernel = our_shares(ours)
    note = f"{ours.events:,} samples; {named:.2%} begin at an entry by name, {kernel:.2%} have only kernel frames"
    return Result(f"Whole stacks: {name}", f"{marked:.2%}", f"{perf_share(perf):.2%}", "perf", "", "99.5%",
                  marked >= 0.995, [note])


def whole_stacks(bench: Bench) -> Iterator[Result]:
    yield stack_result("gcc", *recordings.build_samples(bench))
    for name, workload in ("Redis", workloads.redis(bench, 200_000)), ("Python", workloads.python(bench)):
        yield stack_result(name, *recordings.record_both(bench, workload, Events.SAMPLE_STACKS, "trace"))


def size_result(name: str, ours: Trace, perf: Trace) -> Result:
    ours_bytes, perf_bytes = (trace.path.stat().st_size / max(trace.events, 1) for trace in (ours, perf))
    note = (f"wholetrace kept {ours.events:,} events, and lost {ours.run.lost_events:,} and {ours.run.lost_stacks:,} "
            f"stacks; perf kept {perf.events:,} and lost {perf.run.lost_events:,}")
    return times_less(f"Bytes per event: {name}", "{:,.1f} B", ours_bytes, perf_bytes, 4, peer="perf -z", notes=[note])


def bytes_per_event(bench: Bench) -> Iterator[Result]:
    yield size_result("build samples", recordings.build_samples(bench)[0],
                      record_perf(bench, recordings.long_build(bench), Events.SAMPLE_STACKS, compress=True))
    redis = workloads.redis(bench, 50_000)
    yield size_result("Redis switches", record_ours(bench, redis, Events.SWITCH_STACKS),
                      record_perf(bench, redis, Events.SWITCH_STACKS, compress=True))
