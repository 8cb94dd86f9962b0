"""Rings, circular and rotating files keep the newest events whole and named; merging joins what they wrote."""
import contextlib
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import threading
import time
from pathlib import Path

import pytest
from harness import IN_VM, WHOLETRACE, Trace, assert_whole, has_calls, own_mounts, through, wait_until, workload
from test_damage import await_removal, probes_of

LEAST_SAVES = 1 if IN_VM else 8  # each follows a third of a ring
LIMIT_BYTES = 1 << 20
LOST_BY_US = "select * from lost where reason not like 'the kernel skipped%'"
MODES = {"file": ["--max-size", "1M"], "circular": ["--max-size", "1M", "--circular"],
         "rotating": ["--max-size", "1M", "--rotate"]}
SOURCES = ["-e", "samples,switches,syscalls,files"]
TICKS = "select result from syscalls where name = 'lseek' and process = 'turnover' and result is not null"


@contextlib.contextmanager
def turnover(lab, inside=lambda command: command):
    server = lab.serve(inside(workload("turnover")))
    yield server
    server.finish()


@contextlib.contextmanager
def kept_busy(server, orders, most_rounds=10**9):
    done = threading.Event()

    def give_orders():
        for _ in range(most_rounds):
            if done.is_set():
                return
            for order in orders:
                server.facts = server.order(order)

    thread = threading.Thread(target=give_orders)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def save(lab, *options):
    path = lab.new_path()
    lab.run([WHOLETRACE, "save", "-o", path, *options])
    return Trace(lab, path)


def merge(lab, *traces):
    path = lab.new_path()
    lab.run([WHOLETRACE, "merge", *(trace.path for trace in traces), "-o", path])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    return Trace(lab, path)


def ticks(trace):
    """The first and last of the workload's numbered calls, after checking that each between them is there once."""
    (row,) = trace.rows(f"select min(result) as a, max(result) as z, count(*) as n, count(distinct result) as d "
                        f"from ({TICKS})")
    assert row["n"] == row["d"] == row["z"] - row["a"] + 1, row
    return row["a"], row["z"]


def assert_named(trace):
    assert trace.value("select count(*) from threads where thread is null or process is null") == 0
    assert trace.rows("select tid from threads group by process_key, tid having count(*) > 1") == []
    assert trace.value("select count(*) from processes where process = 'turnover' and start_ns is null") == 1
    assert trace.value("select count(*) from file_io where op = 'open' and path is null") == 0
    stacks = trace.rows("select distinct process, stack, stack_complete from switches where stack like '%!nap;%'")
    brief = through(stacks, "be_brief")
    assert_whole(brief, "be_brief;nap", 5)
    assert [row for row in brief if not has_calls(row["stack"], f"main;jit_{row['process']};be_brief")] == []
    assert_whole(through(stacks, "tick"), "main;jit_server;tick;nap")


def assert_waiter_waits_throughout(trace):
    duration_ns = trace.stat("duration_ns")
    (wait,) = trace.rows("select * from switches where thread = 'waiter'")
    assert (wait["switch_out_ns"], wait["wait_ns"], wait["state"]) == (0, duration_ns, "sleeping")
    assert_whole([wait], "wait_for_bytes")
    calls = trace.rows("select name, time_ns, duration_ns, unfinished from syscalls where thread = 'waiter'")
    assert calls == [{"name": "read", "time_ns": 0, "duration_ns": duration_ns, "unfinished": 1}]


@pytest.fixture(scope="module")
def saves(module_lab):
    """Saves of a ring, from its start until it has been renewed many times; each overlaps the one before."""
    with turnover(module_lab) as server:
        recorder = module_lab.start_recording("--pid", server.pid, "--ring", "1M", *SOURCES, "--stacks", "all")
        traces = []
        while not traces or ticks(traces[-1])[0] == 1 or len(traces) < LEAST_SAVES:
            for order in "ct" + 16 * "f":
                server.facts = server.order(order)
            # Without a bound, a slow save would let the ring turn over before the next.
            with kept_busy(server, "t", 50):
                traces.append(save(module_lab))
        server.facts = server.order("c")
        traces.append(save(module_lab, "-m", "the last"))
        recorder.stop()
    return traces, server.facts


def test_wrapped_ring_saves_a_named_trace(saves):
    (*_, last), facts = saves
    first_tick, last_tick = ticks(last)
    assert 1 < first_tick < last_tick == facts["ticks"]
    assert last.rows(LOST_BY_US) == []
    assert last.column("select text from marks") == ["the last"]
    assert last.value("select count(*) from modules where module like 'program%' and symbols = 'lines'") >= 5
    assert_named(last)
    assert_waiter_waits_throughout(last)


def test_overlapping_saves_merge_into_everything(saves, module_lab):
    traces, facts = saves
    whole = merge(module_lab, *reversed(traces))
    assert ticks(whole) == (1, facts["ticks"])
    assert whole.rows(LOST_BY_US) == []
    assert whole.value("select count(*) from processes where process like 'program%'") == facts["programs"]
    assert_named(whole)
    assert_waiter_waits_throughout(whole)


@pytest.mark.host_only
def test_ring_stays_within_its_size_and_saves_leave_no_memory_behind(lab):
    def heap_kib():
        return int(Path(f"/proc/{recorder.process.pid}/status").read_text().split("RssAnon:")[1].split()[0])

    with turnover(lab) as server:
        recorder = lab.start_recording("--pid", server.pid, "--ring", "1M", "-p", "general", *SOURCES)
        sizes, heaps = [], []
        for _ in range(6):
            for order in "ct" + 16 * "f":
                server.order(order)
                (status,) = json.loads(lab.run([WHOLETRACE, "status", "--format", "json"]).stdout)
                sizes.append(status["size"])
            heaps.append(heap_kib())
            save(lab)
        recorder.stop()
    assert LIMIT_BYTES / 2 < max(sizes) <= LIMIT_BYTES
    # A sanitizer's allocator holds on to what is freed.
    if b"__asan_init" not in Path(WHOLETRACE).read_bytes():
        assert sorted(heaps)[-2] < heaps[0] + 4096, heaps


@pytest.mark.host_only
def test_rotating_files_stay_within_their_size_when_events_stop_compressing(lab):
    noise = random.Random(1)
    with turnover(lab) as server:
        recorder = lab.start_recording("--pid", server.pid, "-e", "syscalls", *MODES["rotating"])
        notes = 0
        while len(list(lab.folder.glob("*.wtr"))) < 3:
            lab.run([WHOLETRACE, "mark", "--", os.fsdecode(bytes(noise.choices(range(1, 256), k=16000)))])
            notes += 1
        recorder.stop()
    *whole, _ = parts = sorted(lab.folder.glob("*.wtr"), key=lambda path: path.stat().st_mtime_ns)
    assert all(LIMIT_BYTES * 3 / 4 < path.stat().st_size <= LIMIT_BYTES for path in whole)
    assert merge(lab, *(Trace(lab, path) for path in parts)).value("select count(*) from marks") == notes


@pytest.mark.host_only
def test_simultaneous_recordings_merge(lab):
    with turnover(lab) as server:
        recorders = [lab.start_recording("--pid", server.pid, "-e", sources)
                     for sources in ("samples,switches,syscalls", "files,syscalls")]
        for order in "ctct":
            facts = server.order(order)
        both = merge(lab, *(recorder.stop() for recorder in recorders))
    assert ticks(both) == (1, facts["ticks"])
    assert both.value("select count(*) from processes") == 1 + 2 * facts["programs"]
    assert both.value("select count(*) from file_io where op = 'open' and path like '%/program%'") == facts["programs"]
    assert_named(both)


@pytest.mark.host_only
def test_files_stop_wrap_and_rotate_at_their_limit(lab):
    (lab.folder / "parts").mkdir()
    with turnover(lab) as server:
        paths = {"file": lab.new_path(), "circular": lab.new_path(), "rotating": lab.folder / "parts/out.wtr"}
        recorders = {mode: lab.start_recording("--pid", server.pid, *SOURCES, *options, path=paths[mode])
                     for mode, options in MODES.items()}
        with kept_busy(server, "ct" + 10 * "f"):
            wait_until(lambda: len(list(paths["rotating"].parent.iterdir())) >= 3, "three files")
            stopped = recorders["file"].wait()
        lab.run([WHOLETRACE, "save", "record-2", "-o", lab.folder / "copy.wtr"])
        circular = recorders["circular"].stop()
        recorders["rotating"].stop()
    parts = [Trace(lab, path) for path in paths["rotating"].parent.iterdir()]
    assert all(trace.path.stat().st_size <= LIMIT_BYTES for trace in (stopped, circular, *parts))
    assert all(trace.stat("finished") for trace in (stopped, circular, *parts))

    assert "size limit" in recorders["file"].messages()
    assert ticks(stopped)[0] == 1 and stopped.path.stat().st_size > LIMIT_BYTES / 2
    for trace in (circular, Trace(lab, lab.folder / "copy.wtr")):
        assert 1 < ticks(trace)[0] < ticks(trace)[1] == server.facts["ticks"]
        assert_waiter_waits_throughout(trace)
    assert_named(circular)
    assert_waiter_waits_throughout(Trace(lab, paths["rotating"].with_name("out.2.wtr")))
    whole = merge(lab, *parts)
    assert ticks(whole) == (1, server.facts["ticks"])
    assert whole.rows(LOST_BY_US) == []
    assert_named(whole)


@pytest.mark.host_only
def test_killed_at_any_moment_each_mode_leaves_readable_files_and_no_probe(lab):
    moments = random.Random(int(os.environ.get("WHOLETRACE_SEED", 1)))
    with turnover(lab) as server:
        modes = [*MODES.values(), ["--ring", "1M"]]
        recorders = [lab.start_recording("--pid", server.pid, *SOURCES, *options) for options in modes]
        probes = set().union(*(probes_of(recorder.process.pid) for recorder in recorders))
        with kept_busy(server, "ct" + 10 * "f"):
            for recorder in recorders:
                time.sleep(moments.uniform(0, 0.5))
                recorder.process.kill()
    await_removal(lab, probes)
    for recorder in recorders[:-1]:
        recorder.process.wait()
        # A file that rotation had only just created holds nothing.
        paths = [path for path in lab.folder.glob(f"{recorder.path.stem}.*wtr") if path.stat().st_size]
        assert paths
        for trace in (Trace(lab, path) for path in paths):
            assert trace.value("select count(*) from threads where thread is null") == 0
            if trace.value(f"select count(*) from ({TICKS})"):
                ticks(trace)


@pytest.mark.host_only
def test_each_mode_stops_before_the_disk_is_full_and_survives_one_that_is(lab):
    modes = {"file": [], "circular": ["--circular"], "rotating": ["--rotate", "--max-size", "1M"]}
    disks = [f"{mode}-{fate}" for mode in modes for fate in ("nearly", "full")]
    mounts = [f"mkdir {disk}; mount -t tmpfs -o size=512k small {disk}" for disk in disks]
    with turnover(lab, lambda command: own_mounts(*mounts, f"exec {command[0]}")) as server:
        folder = Path(f"/proc/{server.pid}/cwd")
        options = ["--pid", server.pid, "-e", "syscalls,files"]
        recorders = {disk: lab.start_recording(*options, *modes[disk.split("-")[0]], path=folder / disk / "out.wtr")
                     for disk in disks}
        probes = set().union(*(probes_of(recorder.process.pid) for recorder in recorders.values()))
        for mode in modes:
            recorders[f"{mode}-full"].process.send_signal(signal.SIGSTOP)
            subprocess.run(["dd", "if=/dev/zero", f"of={folder}/{mode}-full/filler"], stderr=subprocess.DEVNULL)
        for order in "tff":
            server.order(order)
        for mode in modes:
            recorders[f"{mode}-full"].process.send_signal(signal.SIGCONT)
        with kept_busy(server, "tf"):
            wait_until(lambda: None not in (each.process.poll() for each in recorders.values()), "the recorders to end")
        for disk, recorder in recorders.items():
            trace = Trace(lab, shutil.copy(recorder.path, lab.new_path()))
            assert trace.value("select count(*) from threads where thread = 'waiter'") == 1
            if disk.endswith("full"):
                recorder.wait(125)
                assert "No space left" in recorder.messages()
            else:
                recorder.wait()
                assert "nearly full" in recorder.messages()
                assert trace.stat("finished") and ticks(trace)[0] == 1
    await_removal(lab, probes)
