"""Processes are told apart, however short their lives and whatever their ids."""
import pytest
from harness import (
    IN_VM, OWN_PID_NAMESPACE, WORKLOADS, assert_chain, assert_whole, fewest_samples, shell, through, workload,
)


@pytest.mark.host_only
def test_thousands_of_brief_processes_are_named_and_unwound(lab):
    count = 100 if IN_VM else 2000
    trace = lab.record(workload("churn", "many", count, WORKLOADS / "chain-bfd")).trace
    brief = "from {} where process = 'chain-bfd'"

    rows = trace.rows("select command_line, exit_code, count(*) runs " + brief.format("processes") + " group by 1, 2")
    assert rows == [{"command_line": f"{WORKLOADS}/chain-bfd brief", "exit_code": 0, "runs": count}]
    columns = "select process_key, stack, stack_complete "
    naps = through(trace.rows(columns + brief.format("switches") + " and state = 'sleeping'"), "nap")
    assert_whole(naps, "main;outer;middle;inner;nap")
    assert len({row["process_key"] for row in naps}) == count
    samples = trace.rows(columns + brief.format("samples"))
    assert_whole(through(samples, "burn"), "main;outer;middle;inner;burn", fewest_samples(5 * count))
    assert (trace.stat("lost_events"), trace.stat("lost_stacks")) == (0, 0)
    assert trace.stat("binaries_parsed") <= trace.value("select count(distinct path) from modules")


def test_two_programs_with_one_pid_are_two_rows(lab):
    command = workload("churn", "reuse", WORKLOADS / "chain-bfd", WORKLOADS / "chain-other")
    run = lab.record(command, inside=OWN_PID_NAMESPACE)
    where = f"where pid = {run.facts['child']} and process like 'chain-%'"
    first, second = run.trace.rows(f"select * from processes {where} order by start_ns")
    assert (first["process"], second["process"]) == ("chain-bfd", "chain-other")
    assert first["end_ns"] <= second["start_ns"]
    assert run.trace.value(f"select count(distinct thread_key) from threads {where}") == 2
    for process, calls in [(first, "outer;middle;inner"), (second, "other_outer;middle;other_inner")]:
        switches = run.trace.rows(f"select * from switches where process_key = {process['process_key']}")
        assert_whole(through(switches, "nap"), calls)


def test_recorder_in_a_pid_namespace_uses_the_pids_that_ps_shows_there(lab):
    run = lab.record(workload("wakers", "thread"), inside=OWN_PID_NAMESPACE)
    assert run.pid < 100
    assert run.trace.value("select pid from processes where process = 'wakers'") == run.pid
    waits = through(run.sleeps(), "receive")
    assert_whole(waits, "main;by_thread;exchange;receive", at_least=20)
    assert {(r["tid"], r["waker_pid"], r["waker_tid"]) for r in waits} == {(run.pid, run.pid, run.facts["sender"])}


def test_program_in_a_deeper_pid_namespace_has_the_recorders_pid(lab):
    run = lab.record([*OWN_PID_NAMESPACE, *workload("chain-bfd")])
    assert run.pid == 1
    run.pid = run.trace.value("select pid from processes where process = 'chain-bfd'")
    assert run.pid != 1
    assert_chain(run)


@pytest.fixture(scope="module")
def family(module_lab):
    commands = ["sh -c 'exit 7' 'two words' || true", "sh -c 'kill -TERM $$' || true", f"exec {WORKLOADS}/chain-bfd"]
    return module_lab.record(shell(*commands))


def test_children_have_their_parent_arguments_and_ending(family):
    query = f"select command_line, exit_code, signal from processes where parent_pid = {family.pid} order by start_ns"
    ends = [tuple(row.values()) for row in family.trace.rows(query) if row["command_line"].startswith("sh -c")]
    assert ends == [("sh -c 'exit 7' 'two words'", 7, None), ("sh -c 'kill -TERM $$'", None, 15)]


def test_exec_starts_a_new_row_under_the_same_pid(family):
    *_, before, after = family.trace.rows(f"select * from processes where pid = {family.pid} order by start_ns")
    assert (before["process"], before["exit_code"], before["signal"]) == ("sh", None, None)
    assert (after["process"], after["exit_code"]) == ("chain-bfd", 0)
    assert before["process_key"] != after["process_key"]
    assert before["end_ns"] == after["start_ns"]
    assert {row["process_key"] for row in family.naps()} == {after["process_key"]}
