"""The commands table, tables and sql."""
import re
import shlex
from pathlib import Path

import pytest

MS = 1_000_000


def test_table_groups(server):
    arguments = ["table", "samples", "--group", "Process", "--show", "count, sum(weight_ns), max(weight_ns) as most"]
    assert server.lines(*arguments) == [
        "process  count  sum(weight_ns)     most",
        "server       3         85.0 ms  50.0 ms",
        "client       1         15.0 ms  15.0 ms",
    ]
    assert server.lines(*arguments, "--format", "CSV", "--sort", "most asc", "--limit", 1) == [
        "process,count,sum(weight_ns),most", "client,1,15000000,15000000"]


def test_table_lists(server):
    assert server.rows("time_ns", "table", "samples", "--where", "function = 'high'") == [(50 * MS,), (600 * MS,)]
    assert list(server.json("table", "samples")[0]) == [row["column"] for row in server.json("tables", "samples")]


def test_only_text_has_a_default_limit(make_trace):
    trace = make_trace("".join(f"sample {time} weight_ns=1\n" for time in range(1, 101)))
    assert trace.lines("table", "samples")[31:] == ["70 more rows: --limit all shows every row."]
    assert len(trace.lines("table", "samples", "--limit", "all")) == 101
    assert len(trace.csv("table", "samples")) == len(trace.json("table", "samples")) == 100


def test_tables(server):
    counts = dict(server.rows("table rows", "tables"))
    assert (counts["samples"], counts["processes"], counts["threads"], counts["lost"]) == (4, 3, 4, 0)
    assert dict(server.rows("table rows", "tables", "--range", "0.5s.."))["samples"] == 2
    assert ("wait_ns", "duration", "ns") in server.rows("column type unit", "tables", "switches")


def test_sql(server):
    query = "select thread, sum(wait_ns) as wait, null as none from switches where pid = 10 group by 1 order by 2 desc"
    assert server.json("sql", query) == [
        {"thread": "server", "wait": 300 * MS, "none": None}, {"thread": "saver", "wait": 200 * MS, "none": None}]
    assert server.lines("sql", query, "--range", "..0.2s", "--format", "csv")[1] == "server,100000000,"


MANUAL = Path(__file__).parents[2] / "docs/queries.md"
EXAMPLES = re.findall(r"^    wholetrace (\w+) trace\.wtr (.*)", MANUAL.read_text(), re.MULTILINE)


@pytest.mark.parametrize("command, arguments", EXAMPLES)
def test_documented_examples(server, command, arguments):
    assert server.json(command, *shlex.split(arguments))


def test_table_takes_the_filters_of_reports(server):
    assert server.rows("weight_ns", "table", "samples", "--process", "client") == [(15 * MS,)]
    assert server.rows("weight_ns", "table", "samples", "--tid", 10, "--where", "function = 'low' OR pid = 20") == [
        (25 * MS,)]
    assert "has pid 99" in server.error("table", "samples", "--pid", 99)


def test_percentiles_in_sql_are_those_of_table(server):
    sql = "select median(weight_ns) a, percentile(weight_ns, 75) b, percentile(weight_ns, 99.9) c from samples"
    assert server.json("sql", sql) == [{"a": 15 * MS, "b": 25 * MS, "c": 50 * MS}] == server.json(
        "table", "samples", "--show", "median(weight_ns) as a, p75(weight_ns) as b, p99.9(weight_ns) as c")
    assert server.json("sql", "select median(weight_ns / 2e6) a, median(line) b from samples") == [
        {"a": 7.5, "b": None}]
    assert "up to 100" in server.error("sql", "select percentile(weight_ns, 101) from samples")


def test_regexp(server):
    assert server.rows("function", "table", "samples", "--where", "stack REGEXP 'low(;|$)'") == [("high",), ("low",)]
    assert server.json("sql", "select 'a' regexp 'b' a, null regexp 'b' b") == [{"a": 0, "b": None}]
    assert "cannot be used" in server.error("sql", "select 'a' regexp '('")
