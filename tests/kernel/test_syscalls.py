"""Each system call is one row, with its name, duration and result."""
import signal
from collections import Counter

import pytest
from harness import MS, assert_whole, wait_until, workload

CASES = ["count", "fork", "exec", "restart", "seccomp"]


@pytest.fixture(scope="module")
def runs(module_lab):
    commands = {case: workload("calls", case) for case in CASES}
    commands["count-32"] = workload("calls-32", "count")
    commands["strace"] = ["strace", "-c", "-U", "name,calls,errors", "-o", "counts", *workload("calls", "count")]
    return module_lab.record_each(commands, "-e", "syscalls", "--stacks", "all")


def calls(run, *names, pid=None):
    rows = run.trace.rows("select * from syscalls order by time_ns")
    return [row for row in rows if row["pid"] == (pid or run.pid) and (not names or row["name"] in names)]


@pytest.mark.parametrize("case", ["count", "count-32"])
def test_names_results_and_stacks(runs, case):
    run = runs[case]
    asked = calls(run, "getppid")
    assert [(row["result"], row["is_32_bit"]) for row in asked] == [(run.facts["parent"], case == "count-32")] * 1001
    assert_whole(asked[:10], "main;count;ask_parent")
    assert [(row["result"], row["error"]) for row in calls(run, "fchdir")] == [(-9, "EBADF")] * 7
    assert calls(run, "clock_nanosleep")[-1]["duration_ns"] >= 20 * MS
    odd = calls(run, "cachestat", "syscall_4000", "invalid")
    assert [row["name"] for row in odd] == ["cachestat", "syscall_4000", "invalid"]
    assert [row["error"] for row in odd[1:]] == ["ENOSYS"] * 2


def test_width_is_that_of_the_call_and_not_of_the_program(runs):
    assert [row["name"] for row in calls(runs["count"]) if row["is_32_bit"]] == ["sched_yield"]


def test_counts_and_errors_are_those_of_strace(runs, module_lab):
    lines = [line.split() for line in (module_lab.folder / "counts").read_text().splitlines()]
    theirs = {line[0]: [*map(int, line[1:]), 0][:2] for line in lines if len(line) in (2, 3) and line[1].isdigit()}
    del theirs["total"]
    rows = calls(runs["strace"])
    rows = rows[[row["name"] for row in rows].index("execve"):]
    counts, errors = Counter(row["name"] for row in rows), Counter(row["name"] for row in rows if row["error"])
    # It counts neither what does not return nor what it has no name for.
    uncounted = {"exit_group", "syscall_4000", "invalid", "cachestat"}
    assert {name: [count, errors[name]] for name, count in counts.items() if name not in uncounted} == \
        {name: pair for name, pair in theirs.items() if name not in uncounted}
    assert theirs["getppid"] == [1001, 0]


def test_fork_returns_once_and_exit_never(runs):
    run, child = runs["fork"], runs["fork"].facts["child"]
    assert [row["result"] for row in calls(run, "clone")] == [child]
    assert not calls(run, "clone", pid=child)
    (end,) = calls(run, "exit_group", pid=child)
    assert (end["duration_ns"], end["result"], end["unfinished"]) == (None, None, 0)


def test_exec_belongs_to_the_thread_that_called_it(runs):
    run = runs["exec"]
    *_, failed, done = calls(run, "execve")
    assert (failed["error"], done["result"], done["process"]) == ("ENOENT", 0, "calls")
    assert failed["tid"] == done["tid"] == run.facts["caller"] != run.pid
    assert done["duration_ns"] > 0
    assert run.trace.value("select count(*) from syscalls where unfinished") == 0


def test_restarted_call_has_not_failed(runs):
    rows = calls(runs["restart"], "readv", "rt_sigreturn")
    assert [(row["name"], row["result"], row["error"], row["interrupted"]) for row in rows] == \
        [("readv", None, None, 1), ("rt_sigreturn", None, None, 0), ("readv", 3, None, 0)]
    assert all(row["duration_ns"] for row in rows)


def test_call_that_seccomp_refuses_has_no_duration(runs):
    allowed, refused, trapped = calls(runs["seccomp"], "getsid", "getpgid")
    assert allowed["duration_ns"] > 0
    assert (refused["error"], refused["duration_ns"]) == ("EPERM", None)
    assert (trapped["name"], trapped["result"], trapped["duration_ns"]) == ("getpgid", None, None)


def test_report_counts_calls_and_errors(runs):
    run = runs["count"]
    lines = run.trace.report("syscalls", "--pid", run.pid, "--format", "csv").splitlines()
    assert lines[0].startswith("name,calls,errors,total_ns")
    assert {"getppid,1001,0", "fchdir,7,7"} <= {",".join(line.split(",")[:3]) for line in lines}
    assert "ask_parent" in run.trace.report("syscalls", "--by", "stack", "--sort", "calls")


def test_calls_at_the_ends_of_the_trace_and_around_a_loss(lab):
    idle, busy = lab.serve(workload("calls", "serve")), lab.serve(workload("calls", "serve"))
    for server in idle, busy:
        server.await_sleep()
    recorder = lab.start_recording("-e", "syscalls,files", "--buffer", "256K", "--pid", idle.pid, "--pid", busy.pid)
    recorder.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in open(f"/proc/{recorder.process.pid}/stat").read(), "the recorder to stop")
    busy.order("x")
    recorder.process.send_signal(signal.SIGCONT)
    busy.order("x")
    busy.finish()
    trace = recorder.stop()

    (row,) = trace.rows(f"select * from syscalls where pid = {idle.pid}")
    assert (row["name"], row["time_ns"], row["unfinished"]) == ("read", 0, 1)
    assert (row["duration_ns"], row["result"]) == (trace.stat("duration_ns"), None)

    first = trace.rows(f"select * from syscalls where pid = {busy.pid} order by time_ns limit 1")[0]
    assert (first["name"], first["time_ns"], first["result"]) == ("read", 0, 1)
    assert trace.stat("lost_events") > 0
    assert trace.column(f"select name from syscalls where unfinished and pid = {busy.pid}") == []
    reads = "from file_io where op = 'read'"
    assert 100 < trace.value(f"select count(*) {reads}") < 40000
    assert trace.value(f"select count(*) {reads} and (size is not asked_size or size is not offset)") == 0
