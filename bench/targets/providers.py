"""What a program pays for an event of its own, while it is recorded and while it is not."""
import shutil
from collections.abc import Iterator
from statistics import median

from bench.measure import BUILD, ROOT, Bench, require, run
from bench.recorders import Run, query, run_alone, run_under, run_with_wholetrace
from bench.result import Result, times_less
from bench.workloads import PROGRAMS, on_its_own_cpu

OWN_NAMESPACES = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]


def event_ns(runs: list[Run]) -> float:
    return median(float(each.output.split()[0]) for each in runs)


def own_event(bench: Bench) -> Iterator[Result]:
    require("lttng", "install lttng-tools and liblttng-ust-dev")
    ours, theirs = BUILD / "bench/event_loop", bench.folder / "lttng_loop"
    run(["cc", "-O2", "-DWITH_LTTNG", "-I", ROOT / "src", "-I", PROGRAMS, PROGRAMS / "event_loop.c", "-o", theirs,
         "-llttng-ust"])
    count = bench.size(10_000_000)
    made = count + count // 10
    path = bench.folder / "events.wtr"

    def record_ours() -> Run:
        return run_with_wholetrace(bench, on_its_own_cpu([ours, count]), ["--only", "-e", "provider:bench"], path)

    def record_theirs() -> Run:
        recorder = [*OWN_NAMESPACES, str(PROGRAMS / "lttng.sh"), str(bench.folder / "lttng")]
        output, workload, total = run_under(bench, recorder, on_its_own_cpu([theirs, count]))
        shutil.rmtree(bench.folder / "lttng")
        return Run(output, workload, total, int(output.split()[1]))

    our_runs, their_runs = bench.interleave(record_ours, record_theirs)
    kept = query(path, "select count(*) as n from events")[0]["n"]
    our_lost, their_lost = (sum(each.lost_events for each in runs) for runs in (our_runs, their_runs))
    note = (f"{made:,} events without a pause, {path.stat().st_size / made:.1f} bytes each in the file; the recorder, "
            f"start and save included, {median(each.recorder_cpu_ns for each in our_runs) / made:.0f} ns; "
            f"lost {our_lost:,}, and LTTng {their_lost:,}")
    yield times_less("A program's event with two fields", "{:.1f} ns", event_ns(our_runs), event_ns(their_runs), 3,
                     peer="LTTng-UST", notes=[note], sound=not our_lost and kept == made)

    our_ns, their_ns = map(event_ns, bench.interleave(lambda: run_alone(bench, on_its_own_cpu([ours, 30 * count])),
                                                      lambda: run_alone(bench, on_its_own_cpu([theirs, 30 * count]))))
    # LTTng's is one load and one branch too.
    yield Result("The same while nothing records", f"{our_ns:.2f} ns", f"{their_ns:.2f} ns", "LTTng-UST", "", "1 load",
                 our_ns < their_ns + 0.5)
