"""Traces that earlier releases recorded still open whole. scripts/sample-trace makes them, from sample.c and record.sh.

Each has a .json of what its tables held. Tables and columns that came later are not in it, and so do not matter.
"""
import json
from pathlib import Path

import pytest

pytest.register_assert_rewrite("contents")
from contents import ask, count_events, describe_table  # noqa: E402

pytestmark = pytest.mark.parametrize("trace", sorted(Path(__file__).parent.glob("*.wtr")), ids=lambda path: path.stem)

MAIN = "sample!_start;libc.so.6!__libc_start_main;libc.so.6!__libc_start_call_main;sample!main"


def rows(trace, query):
    return [tuple(row.values()) for row in ask("sql", trace, query)]


def test_nothing_is_damaged_lost_or_unknown(trace):
    facts = dict(rows(trace, "select name, value from stats"))
    assert [int(facts[name]) for name in ("finished", "damaged_parts", "lost_events", "lost_stacks")] == [1, 0, 0, 0]
    assert count_events(trace) == json.loads(trace.with_suffix(".json").read_text())["events"]
    assert rows(trace, "select count(*) from samples where stack is null or stack like '%[unknown]%'") == [(0,)]
    assert ask("report", trace)


def test_every_table_has_its_rows(trace):
    for table, expected in json.loads(trace.with_suffix(".json").read_text())["tables"].items():
        found = describe_table(trace, table)
        assert {name: found.get(name) for name in expected} == expected, f"in the table {table}"


def test_the_rows_are_what_the_programs_did(trace):
    assert rows(trace, "select stack, count(*), size, freed_by from heap "
                       "where site in ('leak', 'borrow') group by 1") == [
        (f"{MAIN};sample!step;sample!borrow", 3, 64, "free"), (f"{MAIN};sample!step;sample!leak", 3, 1000, "exit")]
    assert rows(trace, "select provider, name, kind, count(*) from events where provider in ('sample', 'function') "
                       "and not unfinished group by 1, 2") == [
        ("function", "step", "call", 3), ("sample", "frame", "frame", 3), ("sample", "hello", None, 3),
        ("sample", "step", "span", 3), ("sample", "tick", None, 3)]
    assert rows(trace, "select distinct text, ratio from events where name = 'hello'") == [("grüße", 0.5)]
    assert rows(trace, "select name, max(value) from counters where name in ('level', 'sample:steps') group by 1") == [
        ("level", 42), ("sample:steps", 3)]
    assert rows(trace, "select text from marks") == [("the others begin",)]
    assert rows(trace, "select count(*) from events where provider = 'input'") == [(2,)]
    assert rows(trace, "select subject from events where name = 'module_load'") == [("dummy",)]
    assert rows(trace, "select sum(sent) = sum(received), sum(sent) > 0 from network") == [(1, 1)]
    assert rows(trace, "select count(*), process from disk_io where path like '%/synced'") == [(6, "disk-requests")]
    assert rows(trace, "select distinct process, cgroup from throttles") == [("chain-bfd", "/limited")]


def test_stacks_have_their_names_inlined_calls_and_lines(trace):
    ((stack, waker),) = rows(trace, "select stack, waker_kind from switches where stack like '%chain-bfd!nap;%' "
                                    "and state = 'sleeping'")
    functions = ";".join(frame.partition("!")[2] for frame in stack.split(";"))
    assert functions.startswith("_start;") and ";main;outer;middle;inner;nap;" in functions
    assert stack.endswith("kernel!do_nanosleep;kernel!schedule;kernel!__schedule") and waker == "timer"
    assert rows(trace, "select distinct file, line > 0 from samples where function = 'burn' "
                       "and stack like '%jit!main;[jit]!jit_second;%'") == [("/src/tests/workloads/workload.c", 1)]


def test_the_critical_path_covers_the_command(trace):
    ((length_ns, first_ns, last_ns),) = rows(
        trace, "select sum(duration_ns), min(time_ns), max(time_ns + duration_ns) from critical_path")
    assert length_ns == last_ns - first_ns > 0


def test_it_names_nothing_of_the_machine_that_made_it(trace):
    assert rows(trace, "select value from stats where name = 'host'") == [("localhost",)]
    paths = rows(trace, "select path from modules union select path from file_io union select file from samples")
    assert {path.split("/")[1] for (path,) in paths if path and path.startswith("/")} <= {
        "dev", "etc", "opt", "proc", "run", "src", "sys", "tmp", "usr", "var"}
