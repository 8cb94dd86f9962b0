"""Threads that begin and end out of the usual order keep their process, names and stacks."""
from harness import WORKLOADS, assert_whole, fewest_samples, through, workload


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
