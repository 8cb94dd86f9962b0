"""Messages and signals name the process at the other end."""
import signal

import pytest
from harness import assert_whole, functions, workload

CASES = ["pipe", "fifo", "pair", "handed", "datagrams", "signals"]


@pytest.fixture(scope="module")
def runs(module_lab):
    return module_lab.record_each({case: workload("messages", case) for case in CASES}, "-e", "ipc", "--stacks", "ipc")


def messages(run):
    """The calls of a run and its children, without its line of JSON."""
    rows = run.trace.rows("select * from ipc where protocol <> 'signal' order by time_ns")
    return [row for row in rows if row["pid"] in run.facts.values() and "report" not in functions(row["stack"])
            and "exit" not in functions(row["stack"])]


def outline(rows):
    return [(row["pid"], row["op"], row["size"], row["peer_pid"]) for row in rows]


@pytest.mark.parametrize("case", ["pipe", "fifo", "pair"])
def test_each_read_of_a_shared_channel_has_its_own_writer(runs, module_lab, case):
    run = runs[case]
    rows, first, second = messages(run), run.facts["first"], run.facts["second"]
    assert outline(rows) == [
        (first, "send", 10, run.pid), (second, "send", 20, run.pid), (run.pid, "receive", 4, first),
        (run.pid, "receive", 6, first), (run.pid, "receive", 20, second), (run.pid, "send", 30, None)]
    assert {row["protocol"] for row in rows} == {"unix" if case == "pair" else "pipe"}
    assert (rows[0]["local"], rows[0]["remote"]) == (rows[2]["remote"], rows[2]["local"])
    names = {"pipe": "pipe:[", "fifo": f"{module_lab.folder}/fifo", "pair": "socket:["}
    assert rows[0]["local"].startswith(names[case])
    assert rows[0]["peer_process"] == "messages"
    assert_whole(rows[2:5], "share;take")


def test_a_connection_that_is_passed_on_after_its_client_has_gone(runs):
    run = runs["handed"]
    client, worker = run.facts["client"], run.facts["worker"]
    rows = messages(run)
    assert set(outline(rows)) == {
        (client, "connect", None, run.pid), (client, "send", 40, worker), (run.pid, "accept", None, client),
        (run.pid, "send", 1, worker), (worker, "receive", 1, run.pid), (worker, "receive", 40, client)}
    send, receive = (row for row in rows if row["size"] == 40)
    assert (send["remote"], receive["local"], receive["remote"]) == ("stream.sock", "stream.sock", send["local"])


def test_datagrams_are_matched_whole(runs):
    run = runs["datagrams"]
    first, second = run.facts["first"], run.facts["second"]
    rows = messages(run)
    assert outline(rows) == [
        (first, "send", 50, run.pid), (second, "connect", None, None), (second, "send", 60, run.pid),
        (run.pid, "receive", 5, first), (run.pid, "receive", 60, second)]
    assert {row["remote"] for row in rows[:3]} == {row["local"] for row in rows[3:]} == {"@messages"}


def signals(run, name):
    return run.trace.rows(f"select * from ipc where signal_name = '{name}' order by time_ns")


def test_a_signal_has_its_sender_and_receiver(runs):
    run = runs["signals"]
    rows, sender = signals(run, "SIGUSR1"), run.facts["sender"]
    assert outline(rows) == [(sender, "send", None, run.pid), (run.pid, "receive", None, sender)]
    assert rows[0]["signal"] == signal.SIGUSR1
    assert_whole(rows[:1], "notify")


def test_a_fatal_signal_is_taken_as_itself(runs):
    run = runs["signals"]
    victim = run.facts["victim"]
    assert outline(signals(run, "SIGTERM")) == [(run.pid, "send", None, victim), (victim, "receive", None, run.pid)]
    assert signals(run, "SIGKILL") == []


def test_a_timer_is_no_process(runs):
    run = runs["signals"]
    rows = signals(run, "SIGALRM")
    assert outline(rows) == [(None, "send", None, run.pid), (run.pid, "receive", None, None)]
    assert functions(rows[0]["stack"]) == []
    assert "it_real_fn" in functions(rows[0]["stack"], kernel=True)


def test_processes_outside_the_scope_stay_unknown(runs):
    """The workloads write to the test, and the shell's end is signalled to the recorder."""
    trace = runs["pipe"].trace
    assert set(trace.column("select process from processes")) == {"sh", "messages"}
    assert trace.value("select count(*) from threads where process is null") == 0


def test_reports(runs):
    trace = runs["pipe"].trace
    for by, text in {"peer": "messages", "endpoint": "@messages", "signal": "SIGUSR1", "stack": "give"}.items():
        assert text in trace.report("ipc", "--by", by, "--limit", "all")
