"""Mapped memory has its size, its stack and its lifetime."""
import json

import pytest
from harness import WORKLOADS, assert_whole, has_calls, through, workload

PAGE = 4096
PROGRAMS = ["mappings", "mappings-32"]


@pytest.fixture(scope="module")
def runs(module_lab):
    return module_lab.record_each({name: workload(name) for name in PROGRAMS}, "-e", "vm")


@pytest.fixture(params=PROGRAMS)
def run(runs, request):
    return runs[request.param]


def made_in(run, function):
    program = next(row["process"] for row in run.trace.rows("select * from vm") if row["pid"] == run.pid
                   and has_calls(row["stack"], "main"))
    return [row for row in through(run.trace.rows("select * from vm"), function) if row["process"] == program]


def test_a_mapping_lasts_until_munmap(run):
    (row,) = made_in(run, "whole")
    assert (row["op"], row["kind"], row["protection"], row["path"]) == ("mmap", "anonymous", "rw-p", None)
    assert (row["size"], row["unfreed"], row["freed_by"]) == (3 * PAGE, 0, "munmap")
    assert row["freed_ns"] - row["time_ns"] == row["lifetime_ns"] > 0
    assert row["duration_ns"] > 0
    assert_whole([row], "main;whole;map")
    assert has_calls(row["freed_stack"], "main;whole;unmap")


def test_parts_have_lifetimes_of_their_own(run):
    rows = made_in(run, "in_parts")
    start = int(rows[0]["address"], 16)
    assert [((int(r["address"], 16) - start) / PAGE, r["size"] / PAGE, r["kind"], r["freed_by"]) for r in rows] == [
        (0, 1, "reserved", "exec"), (1, 2, "reserved", "munmap"), (3, 3, "reserved", "exec"),
        (6, 4, "reserved", "mmap"), (6, 4, "anonymous", "exec")]
    assert rows[3]["freed_ns"] == rows[4]["time_ns"]
    key = rows[0]["process_key"]
    assert rows[0]["freed_ns"] == run.trace.value(f"select end_ns from processes where process_key = {key}")


def test_a_file_keeps_its_path_through_mremap(run):
    rows = made_in(run, "moved")
    assert [(row["op"], row["size"], row["freed_by"]) for row in rows] == [
        ("mmap", PAGE, "mremap"), ("mremap", 500 * PAGE, "munmap")]
    for row in rows:
        assert (row["kind"], row["protection"], row["offset"]) == ("file", "r--s", 2 * PAGE)
        assert row["path"] == str(WORKLOADS / row["process"])


def test_the_break_moves_both_ways(run):
    assert [(row["op"], row["kind"], row["size"], row["freed_by"]) for row in made_in(run, "heap")] == [
        ("brk", "heap", 3000, "exec"), ("brk", "heap", 2000, "brk")]


def test_a_child_frees_nothing_of_its_parent(run):
    assert [(row["pid"] == run.pid, row["unfreed"], row["freed_by"]) for row in made_in(run, "forked")] == [
        (True, 7 * PAGE, "exec"), (False, 8 * PAGE, "exit")]


def test_a_range_that_is_freed_in_parts_is_one_call(run):
    where = f"pid = {run.pid} and stack like '%!heap;%'"
    (row,) = json.loads(run.trace.report("vm", "--where", where, "--format", "json"))
    assert (row["allocated"], row["calls"]) == (5000, 1)


def test_reports(runs):
    trace = runs["mappings"].trace
    texts = {"process": "mappings", "kind": "heap", "file": "libc.so", "stack": "moved", "unfreed": "forked"}
    for by, text in texts.items():
        assert text in trace.report("vm", "--by", by, "--limit", "all")
