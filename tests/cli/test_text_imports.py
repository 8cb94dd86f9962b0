"""Opens Chrome trace JSON and folded stacks."""
import gzip
import json
import math
from collections import Counter
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared/data/linux"


@pytest.fixture
def opened(tmp_path, trace_at):
    def open_as_file(content):
        path = tmp_path / "input"
        content = content if isinstance(content, (str, bytes)) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return trace_at(path)

    return open_as_file


def event(phase, time, name=None, **more):
    return {"ph": phase, "ts": time, "name": name, "pid": 1, "tid": 1} | more


def spans(trace, columns="name time_ns duration_ns depth"):
    return trace.rows(columns, "table", "events", "--sort", "time_ns, depth")


@pytest.mark.outside_files
@pytest.mark.parametrize("path", [pytest.param(path, id=path.stem) for path in sorted(DATA.glob("chrome-json/*"))])
def test_real_chrome_traces_agree_with_a_plain_reading(trace_at, path):
    text = path.read_text().rstrip()
    events = json.loads(text if text.endswith("]") else text + "]")
    begun, totals = {}, Counter()
    for each in sorted(events, key=lambda each: each["ts"]):
        stack = begun.setdefault((each["pid"], each["tid"]), [])
        if each["ph"] == "B":
            stack.append(each)
        elif each["ph"] == "E":
            begin = stack.pop()
            totals[begin["name"]] += 1000 * (each["ts"] - begin["ts"])
        elif each["ph"] == "X":
            totals[each["name"]] += 1000 * each.get("dur", each.get("tdur"))
    trace = trace_at(path)
    rows = trace.json("table", "events")
    assert len(rows) == sum(each["ph"] in "BX" for each in events)
    assert sum(row["unfinished"] for row in rows) == sum(map(len, begun.values()))
    finished = [Counter({row["name"]: row["duration_ns"]}) for row in rows if not row["unfinished"]]
    assert sum(finished, Counter()) == +totals
    assert trace.run("report").stderr == ""


@pytest.mark.outside_files
@pytest.mark.parametrize("path", [pytest.param(path, id=path.stem) for path in sorted(DATA.glob("folded/*"))])
def test_real_folded_stacks(trace_at, path):
    rows = trace_at(path).rows("function total_ns self_ns", "report", "cpu")
    assert sorted(rows) == [("a", 14, 0), ("b", 14, 5), ("c", 5, 5), ("d", 4, 4)]
    assert trace_at(path).rows("n", "sql", "select count(*) as n from samples") == [(14,)]


SLICES = [event("E", 30.5, args={"b": 2}), event("B", 10, "outer", args={"a": [1, {"x": None}]}),
          event("X", 10, "inner", dur=5), event("B", 20, "open", pid=2), event("i", 40, "last")]
EXPECTED = [("outer", 0, 20500, 0), ("inner", 0, 5000, 1), ("open", 10000, 20000, 0), ("last", 30000, None, 0)]
ARRAY = json.dumps(SLICES, indent=1)
FORMS = {
    "array": ARRAY,
    "object": json.dumps({"metadata": {"samples": [{"ph": "X"}]}, "traceEvents": SLICES, "otherData": {}}),
    "open": ARRAY[:-1],
    "open with a comma": ARRAY[:-1] + ",\n",
    "comma": ARRAY[:-1] + ",\n]",
    "comma in an object": '{"traceEvents":' + ARRAY[:-1] + ',], "x": 1}',
    "empty last": ARRAY[:-1] + ",{}]",
    "windows": "\ufeff" + ARRAY.replace("\n", "\r\n"),
    "utf-16": ARRAY.encode("utf-16"),
    "gzip": gzip.compress(ARRAY[:99].encode()) + gzip.compress(ARRAY[99:].encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_chrome_trace(opened, form):
    trace = opened(FORMS[form])
    done = trace.run("table", "events", "--sort", "time_ns, depth", "--format", "json")
    rows = json.loads(done.stdout)
    assert [(row["name"], row["time_ns"], row["duration_ns"], row["depth"]) for row in rows] == EXPECTED
    assert json.loads(rows[0]["fields"]) == {"a": [1, {"x": None}], "b": 2}
    assert [row["unfinished"] for row in rows] == [0, 0, 1, 0]
    assert done.stderr == ""


def test_ids_that_are_written_as_reals(opened):
    assert spans(opened(json.dumps([event("X", 1, "a", dur=1, pid=7.0, tid=8.0)])), "pid tid") == [(7, 8)]


UNREAL = json.dumps({"before": [math.nan], "traceEvents": [
    event("X", 1, "NaN, Infinity", dur=1, args={"a": math.nan, "b": [math.inf, -math.inf, {"c": -math.inf}], "d": -1}),
    event("C", 2, "loss", args={"value": math.nan}), event("C", 3, "loss", args={"value": 5})]})[:-2] + ",]}"


def test_numbers_that_json_lacks_are_read_wherever_the_text_is_split(opened):
    for content in UNREAL, b"".join(gzip.compress(letter.encode()) for letter in UNREAL):
        trace = opened(content)
        done = trace.run("table", "events", "--format", "json")
        [row] = json.loads(done.stdout)
        assert (row["name"], done.stderr) == ("NaN, Infinity", "")
        assert json.loads(row["fields"]) == {"a": "NaN", "b": ["Infinity", "-Infinity", {"c": "-Infinity"}], "d": -1}
        assert trace.rows("time_ns value", "table", "counters") == [(2000, 5)]


@pytest.mark.parametrize("content, warning", [
    (ARRAY[:-1] + ',{"ts": None}]', "not valid"), (ARRAY[:-1] + ',{"args": {"a": 1, NaN}}]', "not valid"),
    (ARRAY[:-20], "cut short"), (ARRAY[:-20] + '\n@', "not valid near byte"),
    (gzip.compress(ARRAY.encode())[:-6], "cut short"), (ARRAY[:-1] + "," + "[" * 1000, "too deep"),
    (SLICES + [event("E", 1), event("s", 1), {"ph": "X"}], "for want of a beginning: 1"),
], ids=range(7))
def test_a_flawed_chrome_trace_gives_what_it_has(opened, content, warning):
    done = opened(content).run("table", "events")
    assert warning in done.stderr and "outer" in done.stdout


@pytest.mark.parametrize("content, lost", [(ARRAY, "none lost"), (ARRAY[:-1], "none lost"), (ARRAY[:-20], "some lost"),
                                           (gzip.compress(b"a;b 1\n" * 99)[:-6], "some lost")], ids=range(4))
def test_a_cut_file_counts_as_a_loss(opened, content, lost):
    trace = opened(content)
    assert lost in trace.text("report")
    assert trace.rows("value", "table", "stats", "--where", "name = 'recorder_cpu_ns'") == [(None,)]


def test_a_chrome_trace_without_events_is_refused(opened):
    assert "has no events" in opened({"traceEvents": []}).error("report", status=1)


def test_names_counters_marks_and_asynchronous_slices(opened):
    trace = opened([
        event("M", 0, "process_name", args={"name": "app"}), event("M", 0, "thread_name", args={"name": "ui"}),
        event("b", 100, "load", id="0x1"), event("b", 101, "parse", id="0x1"), event("b", 102, "load", id="0x2"),
        event("e", 103, "load", id="0x1", tid=2), event("e", 105, "parse", id="0x1"), event("e", 107, id="0x2"),
        event("X", 108, "kernel", dur=1, pid="GPU", tid="stream 7"), event("i", 109, "note", s="g"),
        event("C", 100, "pets", args={"cats": 1.5, "dogs": "2", "name": "x"}), event("C", 110, "n", args={"value": 3}),
    ])
    assert spans(trace, "name duration_ns process thread") == [
        ("load", 3000, "app", "ui"), ("parse", 4000, "app", "ui"), ("load", 5000, "app", "ui"),
        ("kernel", 1000, "GPU", "stream 7")]
    assert sorted(trace.rows("name value", "table", "counters")) == [("n", 3), ("pets.cats", 1.5), ("pets.dogs", 2)]
    assert trace.rows("time_ns text", "table", "marks") == [(9000, "note")]


def test_sampled_profiles(opened):
    def node(number, parent, name):
        return {"id": number, "parent": parent, "callFrame": {"functionName": name, "url": "a.js", "lineNumber": 4}}

    def chunk(nodes, samples, deltas):
        data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
        return event("P", 99, "ProfileChunk", id="0x1", tid=9, args={"data": data})

    trace = opened({
        "traceEvents": [event("P", 0, "Profile", id="0x1", args={"data": {"startTime": 0}}),
                        chunk([node(1, None, "(root)"), node(2, 1, "f"), node(3, 1, "(idle)")], [2, 3], [0, 10]),
                        chunk([node(4, 2, "")], [4, 4], [50, 7])],
        "samples": [{"ts": 1, "pid": 1, "tid": 2, "sf": 8}, {"ts": "4", "pid": 1, "tid": 2, "sf": "7"}],
        "stackFrames": {"8": {"name": "leaf", "parent": 7}, "7": {"name": "main"}}})
    assert trace.rows("time_ns tid weight_ns stack line", "table", "samples") == [
        (0, 1, 10000, "f", 5), (1000, 2, 3000, "main;leaf", None), (4000, 2, 3000, "main", None),
        (60000, 1, 7000, "f;(anonymous)", 5), (67000, 1, 7000, "f;(anonymous)", 5)]


def test_a_v8_profile_by_itself(opened):
    nodes = [{"id": number, "callFrame": {"functionName": name}, "children": children}
             for number, name, children in [(1, "(root)", [2]), (2, "main", [3]), (3, "fib", [])]]
    profile = json.dumps({"nodes": nodes, "startTime": 500, "endTime": 540, "samples": [3, 2, 3],
                          "timeDeltas": [5, 20, 10]})
    done = opened(profile).run("report", "flame", "--folded")
    assert (done.stdout, done.stderr) == ("[unknown];main;fib 30000\n[unknown];main 10000\n", "")
    assert "cut or damaged" in opened(profile[:-30]).error("report", status=1)


def test_clangs_totals_count_no_time_twice(opened):
    trace = opened([event("X", 0, "Frontend", dur=100), event("X", 10, "Source", dur=70),
                    event("X", 0, "Total Source", dur=70, tid=2, args={"count": 1, "avg ms": 0})])
    assert [row[1:] for row in trace.rows("section name value", "report") if row[0] == "span"] == [
        ("Source", 70_000), ("Frontend", 30_000)]
    assert ("Total Source", 70_000) in trace.rows("name duration_ns", "report", "events")
    summary = trace.text("report")
    assert "CPU: not in this file" in summary and "\nSpans\n" in summary
    assert trace.text("report", "heap").startswith("This file has no such events")


FOLDED = "main;lib.so!a b\\x3bc;operator!= 9007199254740\nmain;f(int, char) 7\n"


@pytest.mark.parametrize("content", [
    FOLDED, "\ufeff" + FOLDED.replace("\n", " \r\n\r\n"), FOLDED.replace(" 7", "\t7").rstrip(), FOLDED.encode("utf-16"),
    gzip.compress(FOLDED.encode()), FOLDED.replace("\n", "\r")], ids=range(6))
def test_folded_stacks_come_back_as_they_were(opened, content):
    done = opened(content).run("export", "--to", "folded")
    assert (done.stdout, done.stderr) == (FOLDED, "")


def test_folded_weights_are_not_shown_as_time(opened):
    trace = opened("a;b 1500\na;c 500\n")
    for arguments in ([], ["cpu"], ["cpu", "--tree"], ["cpu", "--by", "module"], ["flame"]):
        text = trace.text("report", *arguments)
        assert "2,000" in text or "1,500" in text
        assert "µs" not in text and " us" not in text


def test_fractions_and_invalid_lines_are_told(opened):
    done = opened("a;b 1.5\nnonsense\na;c 0.25\na;d -1\n# run 2\n").run("report", "flame", "--folded")
    assert done.stdout == "a;b 1500\na;c 250\n"
    assert "multiplied by 1000" in done.stderr and "skipped 3 lines" in done.stderr and "line 2" in done.stderr


def test_prose_is_not_taken_for_folded_stacks(opened):
    opened("Dear reader,\nthis is chapter 1\nof a long story.\n").error("report", status=1)
