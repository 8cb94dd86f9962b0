"""`why` finds each planted cause, with the share that the workload measured, and makes sense of make and SQLite."""
import contextlib
import json
import os
import tempfile
from pathlib import Path

import pytest
from harness import IN_VM, MS, ROOT, WHOLETRACE, Trace, functions, shell, workload

host_only = pytest.mark.host_only


@contextlib.contextmanager
def limited_group():
    """A control group that may use a fifth of a CPU."""
    name, old = f"wholetrace-test-{os.getpid()}", Path("/sys/fs/cgroup/cpu")
    root = old if (old / "cpu.cfs_quota_us").exists() else old.parent
    controllers = root / "cgroup.subtree_control"
    enables = root != old and "cpu" not in controllers.read_text().split()
    if enables:
        controllers.write_text("+cpu")
    group = root / name
    group.mkdir()
    try:
        if root == old:
            (group / "cpu.cfs_period_us").write_text("25000")
            (group / "cpu.cfs_quota_us").write_text("5000")
        else:
            (group / "cpu.max").write_text("5000 25000")
        yield group
    finally:
        group.rmdir()
        if enables:
            controllers.write_text("-cpu")


@pytest.fixture(scope="module")
def disk():
    """The pages of a tmpfs are never cold, and never written."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def runs(module_lab, disk):
    with limited_group() as group:
        kinds = {"quota": [group], "server": []}
        if not IN_VM:
            kinds |= {"fsync": [disk / "saved"], "faults": [disk / "mapped"], "chain": [], "starve": [], "sleep": []}
        return module_lab.record_each({kind: workload("delays", kind, *rest) for kind, rest in kinds.items()})


def why(trace, *arguments):
    return json.loads(trace.lab.run([WHOLETRACE, "why", trace.path, "--format", "json", *arguments]).stdout)


def total_ns(causes, *kinds):
    return sum(cause["duration_ns"] for cause in causes if cause["kind"] in kinds)


def explain(run):
    """The causes of the part that the workload measured."""
    start_ns, end_ns = (run.facts[name] - run.trace.stat("start_since_boot_ns") for name in ("start_ns", "end_ns"))
    causes = why(run.trace, "--pid", run.pid, "--range", f"{start_ns}ns..{end_ns}ns")
    assert sum(cause["duration_ns"] for cause in causes) == end_ns - start_ns
    return causes


def assert_planted(run, kind, process, place="", blurred=("ready",)):
    """Returns the cause, which has the time that the workload measured, within a tenth.

    The workload's clock for a sleep runs until the thread is queued, which on a busy host is well after its wake-up.
    So what the path has as `blurred` or unknown may be missing from the cause. So may running that took no CPU time,
    when a hypervisor stopped the thread.
    """
    causes, planted_ns = explain(run), run.facts["planted_ns"]
    found = [c for c in causes if (c["kind"], c["process"]) == (kind, process) and place in (c["place"] or "")]
    found_ns, elapsed_ns = total_ns(found, kind), run.facts["end_ns"] - run.facts["start_ns"]
    slack_ns = total_ns(causes, "unknown", *blurred) - total_ns(found, *blurred)
    slack_ns += max(total_ns(causes, "running") - run.facts["cpu_ns"], 0)
    most_ns = max(planted_ns, run.facts["queued_ns"] if kind == "throttled" else 0) + elapsed_ns * 0.1
    assert found and planted_ns * 0.9 - slack_ns <= found_ns <= most_ns, (run.facts, causes)
    # It comes first, unless the workload's CPU time, the machine's delays or whatever else is left is larger by itself.
    rest_ns = elapsed_ns - planted_ns - run.facts["cpu_ns"] - slack_ns
    if planted_ns * 0.9 - slack_ns > max(run.facts["cpu_ns"] + slack_ns, rest_ns + slack_ns):
        assert causes[0] == found[0], (run.facts, causes)
    return found[0]


@host_only
def test_a_lock_held_across_fsync(runs, disk):
    cause = assert_planted(runs["fsync"], "disk", "delays", "save → fsync", blurred=("ready", "outside", "disk"))
    assert (cause["thread"], cause["waiters"]) == ("saver", "delays in draw → pthread_mutex_lock")
    files = why(runs["fsync"].trace, "--pid", runs["fsync"].pid, "--sql",
                "select distinct object from critical_path where kind = 'disk' and op = 'write' and depth = 1")
    assert {"object": str(disk / "saved")} in files


@host_only
def test_a_chain_through_three_processes(runs):
    cause = assert_planted(runs["chain"], "timer", "back", "nap")
    assert cause["waiters"] == "delays in ask → recv; middle in ask → recv"


@host_only
def test_starvation(runs):
    assert_planted(runs["starve"], "ready", "delays", blurred=())
    rivals = why(runs["starve"].trace, "--pid", runs["starve"].pid, "--sql",
                 "select sum(duration_ns) as ns from critical_path where behind_process = 'hog'")
    assert rivals[0]["ns"] > 50 * MS  # three of them, each with as much right to the CPU as its own 50 ms


def test_a_quota(runs):
    cause = assert_planted(runs["quota"], "throttled", "delays")
    assert cause["detail"] == f"by the CPU quota of /wholetrace-test-{os.getpid()}"


@host_only
def test_hard_faults(runs, disk):
    assert assert_planted(runs["faults"], "fault", "delays", "touch")["detail"] == str(disk / "mapped")


def test_a_slow_loopback_server(runs):
    assert assert_planted(runs["server"], "timer", "server", "nap")["waiters"] == "delays in ask → recv"


@host_only
def test_sleeping(runs):
    cause = assert_planted(runs["sleep"], "timer", "delays", "nap")
    assert cause["waiters"] is None and "take_time" in functions(cause["stack"])


def record(lab, command):
    trace = Trace(lab, lab.new_path())
    lab.run([WHOLETRACE, "record", "--only", "-o", trace.path, "--", *command])
    return trace


@host_only
def test_a_parallel_make_is_as_long_as_its_last_job(lab):
    # The slow job begins before the quick ones can go on, and ends once make has collected them and is in wait4.
    (lab.folder / "slow.sh").write_text(
        "echo > begun\n"
        "until test -s done && ! test -e /proc/$(cat done) && grep -q '^61 ' /proc/$PPID/syscall\n"
        "do sleep 0.01; done\nsleep 0.05\n")
    (lab.folder / "Makefile").write_text(
        "all: slow c\n"
        "slow:\n\tsh slow.sh\n"
        "a:\n\tcat begun\n"
        "b: a\n\ttimeout 0.1 tail -f /dev/null || true\n"
        "c: b\n\techo $$$$ > done\n")
    os.mkfifo(lab.folder / "begun")
    trace = record(lab, ["make", "-j2"])
    (make,) = trace.rows("select end_ns - start_ns as ns from processes where process = 'make' and origin = 'exec'")
    assert trace.value("select sum(duration_ns) from critical_path") == make["ns"]
    causes = why(trace)
    if not total_ns(causes, "unknown"):
        assert not {"timeout", "tail"} & {cause["process"] for cause in causes}
        (sleeps,) = [cause for cause in causes if (cause["kind"], cause["process"]) == ("timer", "sleep")]
        assert [waiter.split()[0] for waiter in sleeps["waiters"].split("; ")] == ["make", "sh"]


@host_only
def test_the_commands_of_a_subshell_are_listed(lab):
    trace = record(lab, ["sh", "-c", "(sleep 0.2; true); sleep 0.21; true"])
    lines = lab.run([WHOLETRACE, "why", trace.path]).stdout.splitlines()
    if not total_ns(why(trace), "unknown"):
        assert {"sleep 0.2", "sleep 0.21"} <= {line.split("%  ")[-1] for line in lines}


@host_only
def test_a_blocked_sqlite_transaction_polls_in_its_busy_handler(lab):
    os.mkfifo(lab.folder / "locked")
    # The holder commits once the other has slept eight times.
    (lab.folder / "await.sh").write_text(
        "echo > locked\nread pid < locked\n"
        "until grep -q '^230 ' /proc/$pid/syscall; do sleep 0.01; done\n"
        "sleeps() { sed -n 's/^voluntary_ctxt_switches:.//p' /proc/$pid/status; }\n"
        "enough=$(($(sleeps) + 8))\nuntil test $(sleeps) -ge $enough; do sleep 0.01; done\n")
    trace = record(lab, shell(
        "sqlite3 db 'create table t(x)' 'begin immediate' '.system sh await.sh' commit &",
        "read line < locked", "echo $$ > locked",
        "exec sqlite3 db '.timeout 200000' 'begin immediate' commit"))
    causes = why(trace, "--pid", trace.stat("command_pid"))
    polls = [c for c in causes if c["kind"] == "timer" and c["process"] == "sqlite3"]
    assert polls and "sqlite3BtreeBeginTrans" in polls[0]["stack"], causes
