"""Priorities, their changes and migrations are those that the workload made."""
import pytest
from harness import through, workload

HOPS = 10


@pytest.fixture(scope="module")
def run(module_lab):
    return module_lab.record(workload("priorities"), "-e", "switches")


def test_each_change_shows_once_with_its_cause(run):
    rows = run.trace.rows(f"select * from priorities where tid = {run.pid} order by time_ns")
    assert (rows[0]["cause"], rows[0]["old_priority"]) == ("initial", None)
    assert [(r["cause"], r["priority"], r["base_priority"], r["nice"], r["policy"]) for r in rows[1:]] == [
        ("nice", 127, 127, 7, "normal"),
        ("policy", 127, 127, 7, "batch"),
        ("policy", 94, 94, 7, "fifo"),
        ("inherit", 79, 94, 7, "fifo"),
        ("restore", 94, 94, 7, "fifo"),
    ]
    assert [row["level"] for row in rows[2:5]] == ["nice 7", "real time 5", "real time 20"]
    assert [row["donor_tid"] for row in rows] == [None] * 4 + [run.facts["donor"], None]
    for before, after in zip(rows, rows[1:]):
        assert after["old_priority"] == before["priority"]
        assert after["time_ns"] == before["time_ns"] + before["duration_ns"]


def test_switches_have_the_priority_of_their_run(run):
    assert [row["priority"] for row in through(run.naps(), "at_nice_7")] == [127]
    assert [row["priority"] for row in through(run.naps(), "in_real_time")] == [94]
    assert None not in [row["priority"] for row in run.switches()]


def test_migrations(run):
    rows = run.trace.rows(f"select * from migrations where tid = {run.pid} order by time_ns")
    first, other = run.facts["cpus"]
    moves = [(row["from_cpu"], row["to_cpu"], row["reason"]) for row in rows[-HOPS:]]
    assert moves == [(first, other, "affinity"), (other, first, "affinity")] * (HOPS // 2)
    pinned_ns = through(run.naps(), "at_nice_7")[0]["switch_out_ns"]
    assert sum(row["time_ns"] > pinned_ns for row in rows) == HOPS
