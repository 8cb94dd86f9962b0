"""Names that are not plain words survive recording and every output."""
import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from harness import WHOLETRACE, assert_whole, fewest_samples, through, workload

LONG_NAME = "sixteen_letters_" * 4096
REPORTS = ["summary", "stats", "processes --tree", "cpu --by thread", "cpu --tree", "waits", "waits --by waker", "dump"]


@pytest.fixture(scope="module")
def run(module_lab):
    return module_lab.record(workload("odd_names"))


def assert_readable(text, output_format):
    if output_format == "json":
        assert json.loads(text)
    elif output_format == "csv":
        csv.field_size_limit(len(text))
        header, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
        assert {len(row) for row in rows} == {len(header)}
    else:
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f]|^lines", text, re.MULTILINE)


def test_thread_names(run):
    names = {row["tid"]: row["thread"] for row in run.trace.rows("select tid, thread from threads")}
    stat_like, two_lines, cut, escapes = (names[tid] for tid in run.facts["tids"])
    assert (stat_like, two_lines, escapes) == ("a) R 1 (", "two\nlines", "\x1b[31m;<b>&\",'")
    assert cut.startswith("cut ") and cut != "cut "


def test_symbol_of_64_kib(run):
    assert_whole(through(run.samples(), "burn"), f"run_named;{LONG_NAME};burn", fewest_samples(160))


@pytest.mark.parametrize("output_format", ["text", "csv", "json"])
def test_reports_and_tables(run, output_format):
    commands = [["report", run.trace.path, *name.split()] for name in REPORTS]
    commands.append(["table", run.trace.path, "samples", "--group", "thread,stack"])
    commands.append(["sql", run.trace.path, "select thread, stack from switches"])
    for command in commands:
        text = run.trace.lab.run([WHOLETRACE, *command, "--format", output_format]).stdout
        assert_readable(text, output_format)
    assert "a) R 1 (" in text


def test_flame_graphs(run):
    assert "sixteen_letters_" in "".join(ElementTree.fromstring(run.trace.report("flame")).itertext())
    folded = run.trace.report("flame", "--folded")
    assert LONG_NAME in folded
    assert all(re.fullmatch(r"[^\x00-\x1f]+ \d+", line) for line in folded.splitlines())
