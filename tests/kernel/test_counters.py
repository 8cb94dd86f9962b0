"""The sources `memory` and `counters`, on a program whose use of each thing is known."""
import json
import os
import re
from pathlib import Path

import pytest
from harness import IN_VM, WHOLETRACE, Trace, assert_whole, through, wait_until, workload
from test_ring import save

MIB = 1 << 20
PAGES_PER_MIB = 256
# The C library and the stack, and what the kernel's CPUs have yet to add to its count.
SLACK = 4 * MIB
ROUNDING = 32 * 4096 * 3 * max(os.cpu_count(), 2)


@pytest.fixture(scope="module")
def runs(module_lab):
    modes = {"peak": ["peak", 24], "keep": ["keep", 16], "io": ["io"], "exec": ["exec"]}
    sources = "memory,counters,counters:faults,counters:Page-Faults,counters:cs,counters:page-faults/64"
    return module_lab.record_each({name: workload("consume", *mode) for name, mode in modes.items()}, "-e", sources)


def figures(trace, pid, figure, name):
    """One for each run of `consume` by the process."""
    return trace.column(f"select {figure} from counters where pid = {pid} and process = 'consume' "
                        f"and name = '{name}' group by process_key order by process_key")


def total(run, name, pid=None):
    (change,) = figures(run.trace, pid or run.pid, "sum(change)", name)
    assert [change] == figures(run.trace, pid or run.pid, "max(value)", name)
    return change


@pytest.mark.parametrize("mode, size", [("peak", 24 * MIB), ("keep", 16 * MIB)])
def test_a_brief_program_has_its_peak(runs, mode, size):
    (peak,) = figures(runs[mode].trace, runs[mode].pid, "max(value)", "process.peak_resident")
    assert size - ROUNDING <= peak <= size + SLACK


def test_a_peak_is_not_inherited_across_exec(runs):
    run = runs["exec"]
    last = run.trace.value(f"select max(process_key) from processes where pid = {run.pid}")
    peaks = run.trace.column(f"select value from counters where process_key = {last} and name like '%peak%'")
    assert all(peak <= MIB + SLACK for peak in peaks)
    assert peaks or IN_VM


def test_the_kinds_of_memory_add_up(runs):
    trace = runs["io"].trace
    kinds = {row["name"].removeprefix("memory."): row["first"]
             for row in json.loads(trace.report("memory", "--by", "kind", "--format", "json"))}
    assert kinds["total"] == int(re.search(r"MemTotal: +(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    parts = [kinds[kind] for kind in "anonymous shared cache slab kernel huge_pages other free".split()]
    assert sum(parts) == pytest.approx(kinds["total"], rel=0.01)
    assert trace.value("select count(*) from counters where name = 'memory.total'") == 1


def test_io_takes_in_ended_threads_and_leaves_out_children(runs):
    run = runs["io"]
    assert 2_000_000 < total(run, "process.written") < 2_000_200
    assert total(run, "process.writes") == 2001
    assert total(run, "process.written", run.facts["child"]) == 3_000_000
    assert 700_000 <= total(run, "process.read") < 720_000


def test_cpu_time_is_the_kernels(runs):
    run = runs["io"]
    assert total(run, "process.cpu") == pytest.approx(run.facts["cpu_ns"], rel=0.1)


def test_exec_divides_the_totals(runs):
    before, after = figures(runs["exec"].trace, runs["exec"].pid, "sum(change)", "process.written")
    assert before == 200_000 and 0 < after < 100


def test_perf_events_are_counted_by_process(runs):
    run = runs["keep"]
    faults, counted = total(run, "process.faults"), total(run, "perf.page-faults")
    assert 16 * PAGES_PER_MIB <= faults <= 16 * PAGES_PER_MIB + 200
    assert counted <= faults
    assert counted >= faults - 10 or run.trace.stat("uncounted_stretches")
    assert total(runs["io"], "perf.context-switches") <= total(runs["io"], "process.switches") + 5


def test_every_nth_event_has_a_stack(runs):
    run = runs["keep"]
    rows = through(run.trace.rows(f"select * from events where pid = {run.pid} and provider = 'counters'"), "touch")
    # The period runs on through other threads' faults, so each turn on the CPU can gain or lose one.
    assert abs(len(rows) - 16 * PAGES_PER_MIB // 64) <= total(run, "process.faults") // 4096 + turns(run)
    assert_whole(rows, "main;touch", at_least=32)
    assert {(row["name"], row["fields"]) for row in rows} == {("page-faults", '{"period":64}')}
    assert "touch" in run.trace.report("counters", "--by", "stack")


def turns(run):
    return sum(figures(run.trace, run.pid, "sum(change)", "process.switches"))


def test_only_the_commands_processes_are_read(runs):
    trace = runs["io"].trace
    assert set(trace.column("select process from counters where name not like 'memory.%'")) == {"sh", "consume"}


def test_reports(runs):
    trace = runs["io"].trace
    (top, *_) = json.loads(trace.report("counters", "--sort", "written", "--format", "json"))
    assert (top["pid"], top["written"], top["writes"]) == (runs["io"].facts["child"], 3_000_000, 3000)
    (row,) = json.loads(trace.report("memory", "--pid", str(runs["peak"].pid), "--limit", "1", "--format", "json"))
    assert row["peak"] >= 24 * MIB - ROUNDING
    assert "memory.cache" in trace.report("memory")
    assert "-e power" in trace.report("power")


def test_levels_follow_a_running_process(lab):
    server = lab.serve(workload("consume", "serve"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "memory,counters")

    def levels(name):
        query = f"select value from counters where name = 'process.{name}' order by time_ns"
        return Trace(lab, recorder.path).column(query)

    wait_until(lambda: levels("descriptors"), "the first readings")
    for order in "mtd":
        server.order(order)
    wait_until(lambda: levels("descriptors")[-1] == 73 and levels("resident")[-1] > 32 * MIB - ROUNDING, "the growth")
    server.order("f")
    wait_until(lambda: levels("resident")[-1] < SLACK, "the memory to be freed")
    server.finish()
    trace = recorder.wait()

    assert (levels("threads")[0], levels("threads")[-1], levels("descriptors")[0]) == (1, 4, 3)
    assert 32 * MIB - ROUNDING <= max(levels("anonymous")) <= 32 * MIB + SLACK
    rows = trace.rows("select * from counters where name = 'process.resident' order by time_ns")
    assert all(a["value"] != b["value"] for a, b in zip(rows, rows[1:]))
    ends = [row["time_ns"] for row in rows[1:]] + trace.column("select end_ns from processes")
    assert [row["start_ns"] + row["duration_ns"] for row in rows] == ends
    # What the process had done before the recording is not counted.
    assert trace.value("select sum(change) from counters where name = 'process.writes'") == 4


def test_a_process_that_outlives_the_trace_is_counted_to_its_end(lab):
    server = lab.serve(workload("consume", "serve"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "counters")
    server.order("d")
    saved = save(lab)
    server.order("t")
    writes = "select sum(change) from counters where name = 'process.writes'"
    assert (recorder.stop().value(writes), saved.value(writes)) == (2, 1)


@pytest.mark.host_only
@pytest.mark.parametrize("sources, cause", [
    ("counters:page-fault", "did you mean 'page-faults'"),
    ("counters:page-faults/0", "a whole number from 1 "),
    ("counters:cycles/10", "a whole number from 1000 "),
    ("counters:cs/1,counters:cs/2", "two different periods"),
    (",".join(f"counters:r{code}" for code in range(9)), "at most 8 events"),
])
def test_a_wrong_event_is_named(lab, sources, cause):
    done = lab.run([WHOLETRACE, "record", "--only", "-o", "a.wtr", "-e", sources, "--", "true"], status=125)
    assert cause in done.stderr


@pytest.mark.vm_only
def test_missing_hardware_counters_are_explained(lab):
    done = lab.run([WHOLETRACE, "record", "--only", "-o", "a.wtr", "-e", "counters:cycles", "--", "true"], status=125)
    assert "cycles needs hardware counters" in done.stderr
