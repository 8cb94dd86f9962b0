"""Programs' own events, through wholetrace.h."""
import contextlib
import json
import os
import shlex
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import (BUILD, IN_VM, MS, PATIENCE_SECONDS, ROOT, WHOLETRACE, Run, Trace, assert_whole, shell, wait_until,
                     witnessed)

PROVIDED = BUILD / "tests/sdk/provided"
STATIC = BUILD / "tests/sdk/provided_static"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
FLOOD, PARENT_CALLS = 300_000, 9000  # as in provided.c


def events(run, name):
    rows = run.trace.rows(f"select * from events where pid = {run.pid} order by time_ns")
    return [row | {"fields": json.loads(row["fields"])} for row in rows if row["name"] == name]


def end_of(row):
    return row["time_ns"] + row["duration_ns"]


def unprivileged_copy(lab):
    """The build may be where only root can look."""
    return shutil.copy(STATIC, lab.new_path(""))


@pytest.fixture(scope="module")
def runs(module_lab):
    commands = {name: [PROVIDED, name] for name in ["sleeps"] + ([] if IN_VM else ["kinds", "threads", "family"])}
    commands["crash"] = shlex.join([*NOBODY, str(unprivileged_copy(module_lab)), "crash"]) + " || true"
    sources = "switches,provider:test,provider:game.r*,provider:Game.Sound:0x5:warning"
    return module_lab.record_each(commands, "-e", sources)


def assert_spans_enclose_naps(run):
    spans, naps = events(run, "sleep"), run.naps()
    assert len(spans) == len(naps) == run.facts["count"]
    seen = witnessed(naps)
    for span, nap in zip(spans, naps):
        assert span["time_ns"] < nap["switch_out_ns"] < end_of(span)
        assert nap not in seen or (nap["time_ns"] < end_of(span) and nap["cpu"] == span["fields"]["on"])
    assert {nap["cpu"] for nap in seen} == {span["fields"]["on"] for span in spans}


def test_a_span_encloses_its_sleep_on_every_cpu(runs):
    assert_spans_enclose_naps(runs["sleeps"])


@pytest.mark.host_only
def test_the_same_without_a_cycle_counter_and_in_a_time_namespace(lab):
    hide_clock = 'mount --bind /dev/null /sys/devices/system/clocksource/clocksource0/current_clocksource; exec "$@"'
    assert_spans_enclose_naps(lab.record(
        ["unshare", "--time", "--boottime=5000", "--fork", PROVIDED, "sleeps"], "-e", "switches,provider:test",
        inside=["unshare", "--mount", "sh", "-ec", hide_clock, "sh"]))


@pytest.mark.host_only
def test_fields_keep_their_types(runs):
    (event,) = events(runs["kinds"], "fields")
    assert event["fields"] == {
        "least": -2**63, "most": 2**64 - 1, "small": -3, "bits": 5, "yes": True, "double": 0.1, "float": 0.1,
        "nan": None, "text": 'a"b\n\\xff', "none": None, "pointer": "0x1234", 'odd "name"': 1}
    assert (event["provider"], event["tid"], event["duration_ns"]) == ("test", runs["kinds"].pid, None)
    assert events(runs["kinds"], "long")[0]["fields"] == {"text": "x" * 16384, "after": 7}


@pytest.mark.host_only
def test_levels_and_keywords_choose_events(runs):
    run = runs["kinds"]
    others = run.trace.column(f"select name from events where pid = {run.pid} and provider != 'test' order by time_ns")
    assert others == ["draw", "play", "no keyword"]
    assert run.facts["evaluated"] == 0


@pytest.mark.host_only
def test_spans_nest_in_frames(runs):
    frames, outers, inners = (events(runs["kinds"], name) for name in ("frame", "outer", "inner"))
    assert [(row["kind"], row["fields"]["number"], row["unfinished"]) for row in frames] == [
        ("frame", number, number == 4) for number in range(5)]
    assert [end_of(row) for row in frames[:-1]] == [row["time_ns"] for row in frames[1:]]
    for frame, outer, inner in zip(frames, outers, inners, strict=True):
        times = [row["time_ns"] for row in (frame, outer, inner)] + [end_of(row) for row in (inner, outer, frame)]
        assert times == sorted(times)
        assert (outer["kind"], outer["unfinished"], inner["unfinished"]) == ("span", 0, 0)


@pytest.mark.host_only
def test_counters(runs):
    run = runs["kinds"]
    rows = run.trace.rows(f"select name, value, unit from counters where pid = {run.pid} order by name, time_ns")
    assert [tuple(row.values()) for row in rows] == (
        [("test:part", step / 4, "volts") for step in range(5)] + [("test:whole", n, "count") for n in range(-2, 3)])


@pytest.mark.host_only
def test_only_events_that_ask_have_stacks(runs):
    stacked = events(runs["kinds"], "stacked")
    assert_whole(stacked, "kinds;with_stack", at_least=5)
    assert all(row["stack"].endswith("with_stack") for row in stacked)
    assert {row["stack"] for row in events(runs["kinds"], "outer")} == {None}


def counts_by_thread(run):
    """How many threads wrote so many events, so many of them in order, and so many under the right thread."""
    rows = run.trace.rows(f"""
        select count(*) as count, sum(i = place) as in_order, sum(writer = tid) as own from (
            select thread_key, tid, fields ->> 'i' as i, fields ->> 'writer' as writer,
                row_number() over (partition by thread_key order by time_ns, fields ->> 'i') - 1 as place
            from events where pid = {run.pid} and name = 'count') group by thread_key""")
    return Counter(tuple(row.values()) for row in rows)


@pytest.mark.host_only
def test_any_number_of_threads_lose_nothing(lab):
    run = lab.record([BUILD / "tests/sdk/throng"], "-e", "provider:test")
    assert counts_by_thread(run) == {(run.facts["each"],) * 3: run.facts["threads"]}
    assert run.trace.stat("lost_events") == 0


@pytest.mark.host_only
def test_threads_and_signal_handlers_lose_nothing(runs):
    run, facts = runs["threads"], runs["threads"].facts
    assert counts_by_thread(run) == {(facts["each"],) * 3: facts["threads"], (1,) * 3: facts["brief"]}
    signals = f"select count(*) from events where pid = {run.pid} and name = 'signal' and not unfinished"
    assert run.trace.value(signals) == facts["signals"] > 0
    assert run.trace.stat("lost_events") == 0


@pytest.mark.host_only
def test_fork_and_exec(runs):
    run = runs["family"]
    assert [row["unfinished"] for row in events(run, "parent")] == [0]
    for index, pid in enumerate(run.facts["children"]):
        child = Run(run.trace, {"pid": pid})
        (event,), (span,) = events(child, "child"), events(child, "left open")
        assert (event["fields"], event["tid"], events(child, "parent")) == ({"i": index}, pid, [])
        ended_ns = run.trace.value(f"select end_ns from processes where process_key = {span['process_key']}")
        assert (span["unfinished"], end_of(span)) == (1, ended_ns)
    assert [row["process_key"] != span["process_key"] for row in events(child, "first")] == [True]


def test_an_unprivileged_program_that_is_killed_at_once(runs):
    run = runs["crash"]
    assert len(events(run, "first")) == 1
    assert [row["fields"]["i"] for row in events(run, "count")] == list(range(10))
    assert [row["unfinished"] for row in events(run, "doomed")] == [1]


@contextlib.contextmanager
def paused(recorder):
    recorder.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{recorder.process.pid}/stat").read_text(), "the recorder to stop")
    yield
    recorder.process.send_signal(signal.SIGCONT)


def await_enabled(server):
    wait_until(lambda: server.order("?")["enabled"], "the program to be turned on")


@pytest.mark.host_only
def test_a_vandal_spoils_only_its_own_events(lab):
    run = lab.record([BUILD / "tests/sdk/vandal"], "-e", "provider:test")
    own = run.trace.rows(f"select name, fields ->> 'i' as i from events where pid = {run.pid} order by time_ns")
    assert own == [{"name": "honest", "i": i} for i in range(run.facts["count"])]
    first = run.trace.column("select tid from events where name = 'vandal' order by time_ns limit 2")
    assert set(first) == {run.facts["vandal"], None}


@pytest.mark.host_only
def test_a_user_cannot_make_the_recorder_take_all_memory(lab):
    run = lab.record([BUILD / "tests/sdk/vandal", "hoard"], "-e", "provider:test")
    assert [row["fields"]["i"] for row in events(run, "honest")] == list(range(run.facts["count"]))
    assert run.trace.value("select count(*) from lost where reason like '%was turned off%'") > 0


@pytest.mark.host_only
def test_containers_that_run_already_or_start_later(lab):
    """Each has its own mounts, PIDs, users, network and clocks, and cannot see /run."""
    program = unprivileged_copy(lab)
    container = ["unshare", "--user", "--map-root-user", "--mount", "--pid", "--net", "--time", "--boottime=5000",
                 "--fork", *shell("mount -t tmpfs none /run", ["exec", program, "serve"])]
    server = lab.serve(shell(container, container))
    assert server.facts["gate"] == 0
    recorder = lab.start_recording("--pid", server.process.pid, "-e", "provider:test")
    server.order("w")
    server.order("q")
    await_enabled(server)
    last = server.order("w")
    trace = recorder.stop()
    assert last["pid"] == 1
    rows = trace.rows("""select count(*) as count, min(time_ns >= start_ns and time_ns <= end_ns) as within
        from events join threads using (thread_key) where name = 'count' group by thread_key""")
    assert rows == [{"count": 100, "within": 1}] * 2
    assert trace.column("select count from lost where reason like '%was starting'") == [None]


@pytest.mark.host_only
def test_several_recordings_and_a_killed_one(lab):
    server = lab.serve([PROVIDED, "serve"])
    assert server.order("w")["gate"] == 0
    first, second = (lab.start_recording("--pid", server.pid, "-e", "provider:test", "--stacks", stacks)
                     for stacks in ("provider", "none"))
    server.order("w")
    server.order("b")
    trace = first.stop()
    assert_whole(events(Run(trace, server.facts), "count"), "count_up", at_least=100)
    assert trace.rows("select unfinished, fields from events where name = 'long'") == [
        {"unfinished": 1, "fields": '{"why":"waiting"}'}]
    assert server.order("w")["enabled"]

    second.process.kill()
    second.process.wait()
    after = server.order("w")
    assert (after["enabled"], after["gate"]) == (0, 0) and after["shared_kib"] <= 16
    assert lab.serve([PROVIDED, "serve"]).facts["gate"] == 0


@pytest.mark.host_only
def test_a_stopped_recorder_blocks_nothing_and_counts_what_it_lost(lab):
    server = lab.serve([PROVIDED, "serve"])
    recorder = lab.start_recording("--pid", server.pid, "-e", "provider:test")
    with paused(recorder):
        server.order("f")
    trace = recorder.stop()
    lost = trace.value("select sum(count) from lost")
    assert lost > 0 and lost + trace.value("select count(*) from events") == FLOOD
    after = server.order("?")
    assert after["gate"] == 0 and after["shared_kib"] <= 16


@pytest.mark.host_only
def test_a_flood_gives_way_to_the_kernel_and_to_other_programs(lab):
    """The recorder wakes to a flood, and behind it to half a buffer of system calls and a modest program."""
    flooder, modest = (lab.serve(["taskset", "-c", min(os.sched_getaffinity(0)), PROVIDED, "serve"]) for _ in range(2))
    recorder = lab.start_recording("--pid", f"{flooder.pid},{modest.pid}", "-e", "syscalls,provider:test",
                                   "--stacks", "none", "--buffer", "2M")
    with paused(recorder):
        flooder.order("f")
        modest.order("p")
        modest.order("w")
    trace = recorder.stop()
    assert trace.value("select count(*) from syscalls where name = 'getppid'") == PARENT_CALLS
    assert trace.value(f"select count(*) from events where pid = {modest.pid}") == 100
    assert trace.value("select sum(count) from lost where reason like '%faster than%'") > 0
    assert trace.stat("lost_events") + trace.value(f"select count(*) from events where pid = {flooder.pid}") == FLOOD


@pytest.mark.host_only
def test_a_ring_keeps_levels_and_open_spans_from_its_past(lab):
    server = lab.serve([PROVIDED, "serve"])
    lab.run([WHOLETRACE, "start", "ring", "--ring", "1M", "--pid", server.pid, "-e", "provider:test"])
    try:
        server.order("c")
        server.order("b")
        trace = Trace(lab, lab.new_path())

        def has_dropped_its_past():
            server.order("r")
            lab.run([WHOLETRACE, "save", "ring", "-o", trace.path])
            trace.answers.clear()
            return trace.value("select min(fields ->> 'i') from events where name = 'noise'") > 0

        wait_until(has_dropped_its_past, "the ring to fill")
    finally:
        lab.run([WHOLETRACE, "cancel", "ring"])
    assert trace.rows("select unfinished, tid from events where name = 'long'") == [
        {"unfinished": 1, "tid": server.pid}]
    assert set(trace.column("select value from counters where name = 'test:level'")) == {2.5}


@pytest.mark.host_only
def test_watch_catches_a_span_that_hangs(lab):
    server = lab.serve([PROVIDED, "serve"])
    (lab.folder / "rules").write_text("sources = switches\nafter = 0\n[hang]\nwhen = Span TEST : lo* > 20 ms\n")
    watch = lab.spawn([WHOLETRACE, "watch", "rules", "--pid", server.pid])
    await_enabled(server)
    server.order("w")
    server.order("b")
    trace = Trace(lab, watch.stdout.readline().decode().strip())
    watch.send_signal(signal.SIGINT)
    assert watch.wait(PATIENCE_SECONDS) == 0
    assert f"provided (pid {server.pid}) was in the span test:long for " in trace.value("select text from marks")
    assert trace.value("select duration_ns from events where name = 'long' and unfinished") > 20 * MS
    assert trace.column("select fields ->> 'i' from events where name = 'count' order by 1") == list(range(100))


@pytest.mark.host_only
def test_the_installed_library_from_cmake_pkg_config_and_python(lab):
    prefix, sources = lab.folder / "prefix", ROOT / "tests/sdk"
    lab.run(["cmake", "--install", BUILD, "--component", "sdk", "--prefix", prefix])
    (library,) = prefix.rglob("libwholetrace.so")
    env = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig"), "LD_LIBRARY_PATH": str(library.parent),
           "PYTHONPATH": str(prefix / "share/wholetrace/python")}
    lab.run(["cmake", "-GNinja", "-S", sources / "user", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}"])
    lab.run(["ninja", "-C", "user"])
    compile_c = f"clang -std=c11 -Wall -Wextra -pedantic -Werror {shlex.quote(str(sources / 'user/user.c'))}"
    lab.run(shell(f"{compile_c} -o c $(pkg-config --cflags --libs wholetrace)",
                  f"{compile_c} -o without -DWHOLETRACE_DISABLE $(pkg-config --cflags wholetrace)"), env=env)
    needed = lab.run(shell(f"readelf -d {library} | grep NEEDED")).stdout
    assert all("[libc.so" in line or "[ld-linux" in line for line in needed.splitlines())

    trace, _ = lab.record_runs(shell("./c", "./without", "user/user", ["python3", "-B", sources / "user/user.py"]),
                               "-e", "provider:user", env=env)
    rows = trace.rows("select process, name, kind, fields from events order by time_ns")
    assert [(*list(row.values())[:3], json.loads(row["fields"])) for row in rows] == [
        ("c", "main", "span", {}),
        ("c", "hello", None, {"count": 1}),
        ("user", "thrower", "span", {}),
        ("user", "hello", None, {"text": "a temporary that is too long to be short", "mood": 1,
                                 "size": 3, "no": False}),
        ("python3", "checkout", "span", {"items": 3}),
        ("python3", "paid", None, {"amount": 9.5, "by": "cärd", "big": str(2**70), "debt": -1,
                                   "ok": True, "tip": None})]
    assert trace.rows("select name, value from counters") == [{"name": "user:load", "value": 0.75}]
    assert trace.value("select sum(unfinished) from events") == 0
