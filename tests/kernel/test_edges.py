"""Processes that begin, end or run in unusual ways keep their identity, names, stacks and CPU time."""
import os
import shlex
import signal
from pathlib import Path

import pytest
from harness import WORKLOADS, Trace, assert_whole, fewest_samples, own_mounts, through, wait_until, workload


def test_running_process_whose_first_thread_has_exited(lab):
    server = lab.serve(workload("edges", "headless"))
    recorder = lab.start_recording("--pid", server.pid)
    server.order("x")
    trace = recorder.stop()
    server.finish()

    assert trace.rows("select pid, process, command_line from processes") == [
        {"pid": server.pid, "process": "edges", "command_line": f"{WORKLOADS}/edges headless"}]
    assert_whole(through(trace.rows("select * from samples"), "burn"), "outlive_first;burn", fewest_samples(60))
    assert_whole(through(trace.rows("select * from switches"), "nap"), "outlive_first;nap")


def test_exec_by_a_second_thread(lab):
    run = lab.record(workload("edges", "exec", WORKLOADS / "chain-bfd"))
    threads = run.trace.rows("select process, tid = pid as is_first, end_ns from threads order by start_ns")
    assert [(row["process"], row["is_first"]) for row in threads] == [("edges", 1), ("edges", 0), ("chain-bfd", 1)]
    assert all(row["end_ns"] for row in threads)
    before, *after = run.naps()
    assert_whole([before], "start_thread;replace_program;nap")
    assert_whole(after, "main;outer;middle;inner;nap", at_least=5)
    assert (before["process"], {row["process"] for row in after}) == ("edges", {"chain-bfd"})


def test_vfork_child_runs_on_its_parents_stack(lab):
    trace, (child, parent) = lab.record_runs(workload("edges", "vfork", WORKLOADS / "chain-bfd"))
    before, *after = child.naps()
    assert_whole([before], "main;borrow_memory;replace_program;nap")
    assert_whole(after, "main;outer;middle;inner;nap", at_least=5)
    assert_whole(through(parent.switches(), "vfork"), "main;borrow_memory;vfork")
    assert trace.column(f"select distinct parent_pid from processes where pid = {child.pid}") == [parent.pid]


def test_forked_jit_with_a_tmp_of_its_own(lab):
    # The program is opened first, since it may itself be under /tmp.
    command = own_mounts(f"exec 3<{shlex.quote(str(WORKLOADS))}/edges", "mount -t tmpfs none /tmp", "/dev/fd/3 jit")
    _, (child, parent) = lab.record_runs(command)
    assert_whole(through(child.samples(), "burn"), "child_code;work;burn", fewest_samples(60))
    assert_whole(through(parent.samples(), "burn"), "parent_code;work;burn", fewest_samples(60))


@pytest.mark.host_only
def test_sampling_does_not_keep_step_with_a_periodic_program(lab):
    run = lab.record(workload("edges", "periodic"))
    assert sum(row["weight_ns"] for row in run.samples()) == pytest.approx(run.facts["cpu_ns"], rel=0.3)


def test_cgroup_is_the_one_that_the_kernel_lists(lab):
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    mounted = " cgroup2 " in Path("/proc/mounts").read_text()
    trace, _ = lab.record_runs(["true"])
    assert trace.column("select cgroup from processes") == [own if mounted else None]


@pytest.mark.parametrize("cpu", ["full", "other"])
def test_process_born_while_the_buffer_was_full_is_found_afterwards(lab, cpu):
    """On another CPU, its exec is recorded although its fork is not, and its first thread is gone when that is read."""
    cpus = sorted(os.sched_getaffinity(0))
    script = (f"echo '{{\"pid\": '$$'}}'; read go; for i in $(seq 600); do (:); done; "
              f"taskset -c {cpus[0 if cpu == 'full' else -1]} {WORKLOADS}/edges headless")
    shell = lab.serve(["taskset", "-c", cpus[0], "sh", "-c", script])
    recorder = lab.start_recording("--pid", shell.pid, "--buffer", "64K", "-e", "samples")
    os.kill(recorder.process.pid, signal.SIGSTOP)
    shell.order("\n")
    os.kill(recorder.process.pid, signal.SIGCONT)
    found = "select count(*) from processes where process = 'edges'"
    wait_until(lambda: Trace(lab, recorder.path).value(found), "the recorder to catch up")
    shell.order("x")
    trace = recorder.stop()
    shell.finish()

    assert trace.stat("lost_events") > 0
    rows = trace.rows("select * from samples where process = 'edges' and function = 'burn'")
    # So small a buffer can still drop a stack, and says so.
    whole = [row for row in rows if row["stack_complete"]]
    assert len(rows) - len(whole) <= trace.stat("lost_stacks")
    assert_whole(whole, "outlive_first;burn", 5)
