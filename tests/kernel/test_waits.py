"""Waits have their length, their stack and their true cause."""
from statistics import median

import pytest
from harness import MS, SECOND, assert_whole, functions, has_calls, through, unwitnessed_ns, witnessed, workload

ROUNDS = 20


@pytest.fixture(scope="module")
def runs(module_lab):
    return module_lab.record_each({c: workload("wakers", c) for c in ["sleep", "thread", "softirq", "timer", "hop"]})


def assert_woken_by_interrupt(row, kind, kernel_function):
    assert row["waker_kind"] == kind
    assert [row[f"waker_{what}"] for what in ["process", "pid", "tid", "thread_key"]] == [None] * 4
    assert functions(row["waker_stack"]) == [], "the interrupted thread's frames are in the waker's stack"
    assert kernel_function in functions(row["waker_stack"], kernel=True)


def test_sleep_in_the_stock_c_library(runs):
    (row,) = through(runs["sleep"].sleeps(), "f")
    assert_whole([row], "main;g;f")
    names = functions(row["stack"])
    assert names[0] == "_start"
    assert names[names.index("f") + 1].endswith("sleep")
    assert "nanosleep" in names[-1]
    for row in witnessed([row]):
        assert row["wait_ns"] > SECOND // 2
        assert row["switch_out_ns"] + row["wait_ns"] + row["ready_ns"] == row["time_ns"]
        assert_woken_by_interrupt(row, "timer", "hrtimer_wakeup")


def test_thread_is_named_as_waker_with_its_stack(runs):
    run = runs["thread"]
    waits = through(run.sleeps(), "receive")
    assert_whole(waits, "main;by_thread;exchange;receive")
    assert len(waits) == ROUNDS
    key = run.trace.value(f"select thread_key from threads where tid = {run.facts['sender']}")
    for row in waits:
        assert (row["waker_kind"], row["waker_process"], row["waker_pid"]) == ("thread", "wakers", run.pid)
        assert (row["waker_tid"], row["waker_thread_key"]) == (run.facts["sender"], key)
        assert has_calls(row["waker_stack"], "start_thread;sender;deliver"), row
        assert "[incomplete]" not in row["waker_stack"]
        assert any("pipe_write" in name for name in functions(row["waker_stack"], kernel=True)), row


def test_soft_interrupt_is_the_waker_and_not_the_sender_under_it(runs):
    waits = through(runs["softirq"].sleeps(), "receive")
    assert len(waits) == ROUNDS
    for row in waits:
        assert_woken_by_interrupt(row, "softirq", "net_rx_action")


def test_timer_is_the_waker_and_not_the_thread_that_it_landed_on(runs):
    naps = runs["timer"].naps()
    assert len(naps) == ROUNDS
    for row in witnessed(naps):
        assert_woken_by_interrupt(row, "timer", "hrtimer_wakeup")


def test_preempted_thread_is_ready_at_once_and_has_no_waker(runs):
    preemptions = [row for row in through(runs["timer"].switches(), "bystander") if row["state"] == "ready"]
    assert preemptions
    for row in witnessed(preemptions):
        assert (row["wait_ns"], row["waker_kind"]) == (0, None)
        assert row["ready_ns"] == row["time_ns"] - row["switch_out_ns"]


def test_new_thread_is_woken_by_its_creator(runs):
    run = runs["thread"]
    first = next(row for row in run.switches() if row["tid"] == run.facts["sender"])
    assert (first["state"], first["waker_tid"]) == ("new", run.pid)


def test_hundred_sleeps_on_changing_cpus_wait_one_second(runs):
    run = runs["hop"]
    naps = run.naps()
    assert_whole(naps, "main;hop;nap")
    assert [row["cpu"] for row in naps] == run.facts["cpus"] * 50

    # A busy machine adds time in the queue and delays timers, but the program saw that on its own clock too.
    assert median(row["wait_ns"] for row in witnessed(naps)) > 9.5 * MS
    rows, unknown_ns = witnessed(run.switches()), unwitnessed_ns(run.switches())
    off_cpu_ns = sum(row["wait_ns"] + row["ready_ns"] for row in through(rows, "nap"))
    assert 0.9 * SECOND - unknown_ns <= off_cpu_ns <= run.facts["elapsed_ns"]
    around_ns = sum(row["on_cpu_ns"] for row in through(rows, "hop"))
    assert off_cpu_ns + around_ns + unknown_ns >= 0.98 * run.facts["elapsed_ns"]
