"""Bad input gets a message that names the cause, and the right exit status."""
import random
import shlex

import pytest


@pytest.mark.parametrize("command", [["report"], ["tables"], ["table", "samples"], ["sql", "select 1"]])
def test_files_that_are_no_trace(trace_at, tmp_path, command):
    def message(name):
        text = trace_at(tmp_path / name).error(*command, status=1)
        assert str(tmp_path / name) in text
        return text.replace(str(tmp_path), "")

    (tmp_path / "a").touch()
    (tmp_path / "b").write_text("#!/bin/sh\n" * 100)
    assert "No such file" in message("nowhere")
    assert "empty" in message("a")
    assert "not a" in message("b")


def test_misspelt_file_gets_its_nearest_neighbour(trace_at, server):
    assert "did you mean 't.wtr'?" in trace_at(server.path.with_name("t.wrt")).error("report", status=1)
    assert "did you mean" not in trace_at(server.path.with_name("elsewhere")).error("report", status=1)


def test_file_after_the_reports_name(trace_at, server):
    assert "comes first" in trace_at("cpu").error("report", str(server.path))


@pytest.fixture(scope="module")
def long_trace(make_trace):
    rng = random.Random(2)
    samples = (f"sample {time}us weight_ns={rng.randrange(1 << 20)}" for time in range(60_000))
    return make_trace("\n".join(samples)).path.read_bytes()


def count_after(trace_at, path, content):
    path.write_bytes(content)
    done = trace_at(path).run("sql", "select count(*) from samples", "--format", "csv")
    assert len(done.stderr.splitlines()) == 1
    return int(done.stdout.split()[1]), done.stderr


def test_cut_file(trace_at, tmp_path, long_trace):
    count, message = count_after(trace_at, tmp_path / "t", long_trace[:len(long_trace) * 2 // 3])
    assert 0 < count < 60_000 and "cut short" in message


def test_corrupt_file(trace_at, tmp_path, long_trace):
    content = bytearray(long_trace)
    content[len(content) // 2] ^= 1
    count, message = count_after(trace_at, tmp_path / "t", content)
    assert 0 < count < 60_000 and "damaged" in message


def test_losses_are_announced(make_trace):
    trace = make_trace("lost 1ms duration_ns=1ms cpu=0 count=1234 affects=1 reason=full\ncheckpoint 1s lost_stacks=5")
    events, stacks = trace.run("report", "cpu", "--format", "json").stderr.splitlines()
    assert "1,234 events were lost" in events and "5 stacks were lost" in stacks
    assert "1,234 lost" in trace.text("report")
    assert trace.rows("event count reason", "report", "dump") == [("lost", 1234, "full")]


@pytest.mark.parametrize("arguments, message", [
    ("table sample", "did you mean 'samples'?"),
    ("tables swiches", "did you mean 'switches'?"),
    ("table samples --group proces", "did you mean 'process'?"),
    ("table samples --show 'sum(wieght_ns)'", "did you mean 'weight_ns'?"),
    ("table samples --where 'modul = 1'", "did you mean 'module'?"),
    ("table samples --limit -1", "--limit takes a number"),
    ("table", "needs a trace file and a table"),
    ("sql 'select * from sample'", "did you mean 'samples'?"),
    ("sql 'select funtion from samples'", "did you mean 'function'?"),
    ("sql select 1", "put quotes around"),
    ("report wait", "did you mean 'waits'?"),
    ("report offcpu", "there is no report 'offcpu': use 'waits'"),
    ("report cpu --time=1,2", "there is no option '--time': use --range"),
    ("report -i", "give the file without it"),
    ("top", "there is no command 'top': use 'record -d 5s'"),
    ("report cpu --by modul", "did you mean 'module'?"),
    ("report waits --by line", "choose from thread, stack, waker"),
    ("report cpu --function hihg", "did you mean 'high'?"),
    ("report cpu --process sever", "did you mean 'server'?"),
    ("report cpu --pid 99", "no process in this trace has pid 99"),
    ("report cpu --tid 10x", "--tid takes numbers"),
    ("report cpu --pid 10 --pid 20", "--pid was given twice"),
    ("report cpu --by module --tree", "do not go together"),
    ("report cpu --folded", "--folded means nothing for the cpu report: it is for flame"),
    ("report --limit 3", "--limit means nothing for the summary report"),
    ("report --fromat csv", "did you mean '--format'?"),
    ("report --format jsn", "did you mean 'json'?"),
    ("report --range 2s..1s", "reversed"),
    ("report --range 1ms..1ms", "empty"),
    ("report --range 5s..6s", "beyond the trace, which ends at 1.00 s"),
    ("report --range 1s", "is not a range"),
    ("report --range 1x..2s", "'1x' is not a time"),
    ("report --range=-1s..2s", "'-1s' is not a time"),
    ("report --range", "needs a value"),
])
def test_bad_usage(server, arguments, message):
    assert message in server.error(*shlex.split(arguments))


def test_range_that_ends_beyond_the_trace_is_cut(server):
    done = server.run("sql", "select count(*) from samples", "--range", "0.5s..1h")
    assert done.stdout.split()[-1] == "2" and "cut at 1.00 s" in done.stderr


def test_bad_paths(server, tmp_path):
    assert "would overwrite the trace" in server.error("report", "-o", server.path)
    assert "No such file" in server.error("report", "-o", tmp_path / "a/b", status=1)
    assert "No space left" in server.error("report", "dump", "-o", "/dev/full", status=1)
    assert "No such file" in server.error("report", "--symbols", tmp_path / "a", status=1)


def test_help_lists_the_reports(server):
    first_words = {line.split()[0] for line in server.lines("report", "--help") if line}
    assert first_words >= {"summary", "stats", "processes", "cpu", "waits", "dump", "flame"}
