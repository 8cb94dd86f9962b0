"""What a recording covers: which processes, which sources, and for how long."""
import json
import os
import signal
import time
from pathlib import Path

import pytest
from harness import (
    MS, OWN_PID_NAMESPACE, SECOND, WHOLETRACE, Run, Server, Trace, assert_chain, assert_whole, fewest_samples, shell,
    through, witnessed, workload,
)


@pytest.fixture(scope="module", params=["pid", pytest.param("machine", marks=pytest.mark.vm_only)])
def attached(request, module_lab):
    """A server that was asleep when recording began, and then worked once itself and once in a child."""
    server, stranger = module_lab.serve(workload("server")), module_lab.serve(workload("server"))
    server.await_sleep()
    recorder = module_lab.start_recording(*(["--pid", server.pid] if request.param == "pid" else []))
    server.order("w")
    stranger.order("w")
    facts = server.facts | server.order("f") | {"stranger": stranger.pid, "scope": request.param}
    return Run(recorder.stop(), facts)


def test_running_process_is_described(attached):
    (row,) = attached.trace.rows(f"select * from processes where pid = {attached.pid}")
    assert (row["process"], row["parent_pid"]) == ("server", os.getpid())
    assert row["command_line"] == str(workload("server")[0])
    assert row["exit_code"] is None
    assert_whole(through(attached.samples(), "burn"), "main;serve;burn", fewest_samples(100))


def test_thread_that_sleeps_throughout_has_a_wait_as_long_as_the_trace(attached):
    (row,) = [row for row in attached.switches() if row["tid"] == attached.facts["sleeper"]]
    assert (row["thread"], row["state"], row["waker_kind"]) == ("sleeper", "sleeping", None)
    assert (row["switch_out_ns"], row["wait_ns"]) == (0, attached.trace.stat("duration_ns"))
    assert_whole([row], "start_thread;sleeper;sleep_for_ever")
    assert "kernel!" in row["stack"]


def test_wait_that_began_before_the_trace_is_cut_to_it(attached):
    row = next(row for row in attached.switches() if row["tid"] == attached.pid)
    assert_whole([row], "main;await_order")
    assert (row["switch_out_ns"], row["state"], row["waker_kind"]) == (0, "sleeping", "thread")
    assert all(row["wait_ns"] + row["ready_ns"] == row["time_ns"] for row in witnessed([row]))


def test_forked_child_is_followed_with_its_parents_mappings(attached):
    child = Run(attached.trace, {"pid": attached.facts["child"]})
    assert_whole(through(child.samples(), "burn"), "main;serve_in_child;serve;burn", fewest_samples(100))
    assert_whole(child.naps(), "main;serve_in_child;serve;nap", at_least=5)


def test_stranger_is_recorded_only_with_the_whole_machine(attached):
    stranger = Run(attached.trace, {"pid": attached.facts["stranger"]})
    if attached.facts["scope"] == "pid":
        assert stranger.samples() == stranger.switches() == []
    else:
        assert_whole(stranger.naps(), "main;serve;nap", at_least=5)
        assert attached.trace.value("select count(*) from samples where process = 'wholetrace'") > 0
        assert attached.trace.value("select count(*) from switches where process = 'kthreadd'") > 0
        assert attached.trace.value("select count(*) from samples where tid = 0") == 0


def test_only_leaves_out_everything_but_the_commands_tree(lab):
    stranger = lab.serve(workload("server"))
    recorder = lab.start_recording("--only", "--", *shell(workload("server"), "true"))
    server = Server(recorder.process)
    stranger.order("w")
    server.order("w")
    server.finish()
    trace = recorder.wait()
    pids = trace.column("select pid from samples union select pid from switches")
    assert set(pids) <= {server.pid, trace.value("select parent_pid from processes where process = 'server'")}
    assert server.pid in pids


@pytest.mark.vm_only
def test_whole_machine_from_a_pid_namespace_gives_no_pid_to_outsiders(lab):
    trace = Trace(lab, lab.new_path())
    done = lab.run([*OWN_PID_NAMESPACE, WHOLETRACE, "record", "-o", trace.path, "--", *workload("chain-bfd")])
    assert_chain(Run(trace, json.loads(done.stdout)))
    assert set(trace.column("select process from processes where pid is not null")) <= {"wholetrace", "chain-bfd"}


@pytest.mark.host_only
def test_duration_ends_the_recording(lab):
    server = lab.serve(workload("server"))
    trace = lab.start_recording("--pid", server.pid, "-d", "500ms").wait()
    assert 500 * MS <= trace.stat("duration_ns") < 30 * SECOND
    assert server.process.poll() is None


@pytest.mark.host_only
def test_ctrl_c_ends_the_command_and_saves(lab):
    recorder = lab.start_recording("--only", "--", *workload("server"))
    server = Server(recorder.process)
    server.order("w")
    os.killpg(recorder.process.pid, signal.SIGINT)  # as a terminal does
    run = Run(recorder.wait(128 + signal.SIGINT), server.facts)
    assert_whole(run.naps(), "main;serve;nap", at_least=5)


@pytest.mark.parametrize(
    "options, samples, switches",
    [
        ("-e samples", "stacks", None),
        ("-e switches --stacks none", None, "bare"),
        ("--stacks switches", "bare", "stacks"),
    ],
)
def test_sources_and_stacks_are_those_asked_for(lab, options, samples, switches):
    run = lab.record(workload("chain-bfd"), *options.split())
    for rows, expected in [(run.samples(), samples), (run.switches(), switches)]:
        assert bool(rows) == bool(expected)
        assert bool(through(rows, "main;outer")) == (expected == "stacks")
    assert run.trace.value(f"select count(*) from modules where pid = {run.pid}") > 0


@pytest.mark.vm_only
def test_samples_resume_when_a_cpu_comes_back(lab):
    online = Path("/sys/devices/system/cpu/cpu1/online")
    recorder = lab.start_recording()
    before = lab.serve(workload("server"))
    before.order("1")
    online.write_text("0")
    online.write_text("1")
    # A program that starts on that CPU needs its mapping records, too. The recorder may take a moment to notice.
    time.sleep(3)
    after = lab.serve(["taskset", "-c", "1", *workload("server")])
    after.order("w")
    trace = recorder.stop()
    for server in before, after:
        samples = through(Run(trace, server.facts).samples(), "burn")
        assert_whole(samples, "main;serve;burn", fewest_samples(100))
        assert {row["cpu"] for row in samples} == {1}


@pytest.mark.host_only
def test_a_threads_id_is_answered_with_its_process(lab):
    server = lab.serve(workload("server"))
    done = lab.run([WHOLETRACE, "record", "--pid", server.facts["sleeper"], "-o", lab.new_path()], status=125)
    assert f"is a thread, not a process: give --pid {server.pid}\n" in done.stderr
