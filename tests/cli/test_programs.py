"""The reports on programs' own events and memory: spans, frames, regions, heap and their flame graphs."""
import json
from pathlib import Path

import pytest

MS = 1_000_000
PROFILES = Path(__file__).resolve().parents[3] / "shared/data/profiles"
THREADS = """
process pid=10 name=app origin=existing
thread process=1 tid=10 name=main origin=existing
thread process=1 tid=11 name=worker origin=existing
"""


def event(end_ms, name, thread=2, ms=None, kind=None, provider="app", **fields):
    lasting = f" duration_ns={ms}ms kind={kind}" if kind else ""
    return (f"event {end_ms}ms thread={thread} provider={provider} name={json.dumps(name)}{lasting} "
            f"fields={json.dumps(json.dumps(fields))}\n")


@pytest.fixture
def game(make_trace):
    return make_trace(
        THREADS + event(8, "update", ms=6, kind="span") + event(10, "frame", ms=10, kind="frame")
        + event(80, "routes", ms=60, kind="span") + event(90, "update", ms=78, kind="span")
        + event(100, "frame", ms=90, kind="frame") + """
sample 5ms thread=2 weight_ns=1ms stack=app!main;app!move
sample 30ms thread=2 weight_ns=1ms stack=app!main;app!plan
sample 31ms thread=3 weight_ns=9ms stack=app!idle
heap_change 1ms thread=2 op=malloc address=16 size=100 stack=app!main;app!leak
heap_change 2ms thread=2 op=malloc address=32 size=5000 stack=app!main;app!cache
heap_change 20ms thread=2 frees=1 op=free address=32
heap_change 30ms thread=2 op=malloc address=32 size=8 stack=app!main;app!label
heap_change 30001us thread=2 frees=1 op=free address=32
heap_change 40ms thread=2 op=malloc address=48 size=100 stack=app!main;app!leak
checkpoint 110ms""")


def test_spans(game):
    assert game.rows("name total_ns self_ns count", "report", "spans") == [
        ("update", 84 * MS, 24 * MS, 2), ("routes", 60 * MS, 60 * MS, 1)]
    assert game.lines("report", "spans", "--tree")[2:] == [
        "84.0 ms  24.0 ms      2  └ update", "60.0 ms  60.0 ms      1    └ routes"]
    assert game.lines("report", "flame", "--of", "spans", "--folded", "--range", "70ms..") == [
        f"app;app!update {10 * MS}", f"app;app!update;app!routes {10 * MS}"]


def test_the_slowest_frame_is_explained(game):
    assert game.rows("count max_ns", "report", "frames") == [(2, 90 * MS)]
    assert game.rows("range span function", "report", "frames", "--by", "slowest") == [
        ("0.01s..0.1s", "routes", "plan"), ("0s..0.01s", "update", "move")]


def test_heap(game):
    assert game.rows("allocated peak unfreed calls", "report", "heap") == [(5208, 5100, 200, 4)]
    assert game.rows("stack unfreed", "report", "heap", "--by", "leaks") == [("app!main;app!leak", 200)]
    assert game.rows("at_peak", "report", "heap", "--by", "peak") == [(5000,), (100,)]
    assert game.rows("at_peak", "report", "heap", "--by", "peak", "--range", "25ms..") == [(200,)]
    assert game.rows("stack calls", "report", "heap", "--by", "churn") == [("app!main;app!label", 1)]
    assert sorted(game.rows("class size impact", "report", "heap", "--by", "class", "--range", "10ms..50ms")) == [
        ("AIFI", 8, 0), ("AIFO", 100, 100), ("AOFI", 5000, -5000), ("AOFO", 100, 0)]
    text = "\n".join(game.lines("report", "heap"))
    assert text.index("leak\n") < text.index("cache\n") < text.index("label")


def test_flame_graphs_of_memory(game):
    assert game.lines("report", "flame", "--of", "heap", "--folded")[0] == "app;app!main;app!cache 5000"
    assert game.lines("report", "flame", "--of", "heap", "--by", "count", "--folded")[0] == "app;app!main;app!leak 2"
    assert "200 B, 100.00%" in game.run("report", "flame", "--of", "heap", "--by", "leaks").stdout
    assert "--of heap" in game.run("report", "flame", "--by", "leaks", status=2).stderr


@pytest.fixture
def requests(make_trace):
    return make_trace(
        THREADS + event(1, "accept", id=1, url="/a") + event(2, "accept", id=2, url="/b")
        + event(5, "reply", thread=3, id=1) + event(6, "accept", id=3, url="/c") + event(9, "reply", id=2)
        + event(12, "ns::f by", ms=2, kind="span", Took=1.5) + "checkpoint 20ms")


def spans_of(trace, *options):
    rows = trace.rows("time_ns duration_ns label", "table", "regions", *options)
    return [(start / MS, length and length / MS, label) for start, length, label in rows]


@pytest.mark.parametrize("definition, expected", [
    ("r=app:accept..app:reply by id as url", [(1, 4, "/a"), (2, 7, "/b"), (6, None, "/c")]),
    (" r = ACCEPT\t..  re*  AS url BY  process , id\r", [(1, 4, "/a"), (2, 7, "/b"), (6, None, "/c")]),
    ("r=accept..reply", [(1, None, "r"), (2, None, "r"), (6, 3, "r")]),
    ("r=accept[url <> '/c' AND id = 2]..reply by any", [(2, 3, "r")]),
    ("accept..accept", [(1, 1, "accept"), (2, 4, "accept"), (6, None, "accept")]),
    ('r=app:"ns::f by"..ns::f*', [(10, 2, "r")]),
])
def test_regions(requests, definition, expected):
    assert spans_of(requests, "--region", definition) == expected


def test_regions_pasted_with_no_break_spaces(requests):
    typed = "r = accept .. reply by id"
    assert spans_of(requests, "--region", typed.replace(" ", "\xa0")) == spans_of(requests, "--region", typed) != []


def test_regions_in_a_range_a_report_and_sql(requests):
    region = ["--region", "r=accept..reply by id"]
    assert spans_of(requests, *region, "--range", "7ms..8ms") == [(2, 1, "r")]
    assert requests.rows("count max_ns unfinished", "report", "regions", *region) == [(2, 7 * MS, 1)]
    assert requests.rows("url lane", "sql", "SELECT url, lane FROM regions WHERE stop_tid = 10", *region) == [("/b", 1)]


@pytest.mark.parametrize("definition, message", [
    ("accept", "write NAME=START..STOP"),
    ("r=..reply", "an event has no name"),
    ("r=accept[id..reply", "write NAME=START..STOP"),
    ("r=accept..reply by ib", "did you mean 'id'"),
    ("r=accept..reply by a-b", "not the name of a column"),
    ("r=accept[id =]..reply", "syntax error"),
])
def test_bad_regions(requests, definition, message):
    assert message in requests.run("report", "regions", "--region", definition, status=2).stderr


def test_a_region_without_events_is_noted(requests):
    assert "no event stops the region r" in requests.run("report", "regions", "--region", "r=accept..replay").stderr
    assert "--region" in requests.run("report", "regions", status=2).stderr


XML = """<?xml version="1.0"?>
<InstrumentationManifest><Instrumentation><Regions><RegionRoot Name="root"><Region Name="web">
  <Region Name="x" FriendlyName="request">
    <Start><Event Provider="app" Name="accept"/>
      <PayloadIdentifier FieldName="url" FieldValue="/(?:a|b)$" FieldValueRelationship="RegEx"/></Start>
    <Stop><Event Provider="app" Name="reply"/></Stop>
    <Match><Event PID="true"><Payload FieldName="id" FieldValueRegEx="(\\d)"/></Event></Match>
    <Naming><PayloadBased NameField="url"/></Naming>
  </Region>
  <Region Name="took">
    <Start><Duration Duration="Took" Multiplier="1000000"/></Start><Stop><Event Name="ns::f by"/></Stop>
  </Region>
</Region></RegionRoot></Regions></Instrumentation></InstrumentationManifest>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_of_regions(requests, tmp_path, encoding):
    path = tmp_path / "regions"
    path.write_bytes(XML.replace("\n", "\r\n").encode(encoding))
    assert spans_of(requests, "--regions", path) == [(1, 4, "/a"), (2, 7, "/b"), (10.5, 1.5, "web/took")]
    path.write_bytes("# requests\r\n\r\nr = accept[id = 1] .. reply by id\r\noops\r\n".encode(encoding))
    assert f"{path}:4: write" in requests.run("table", "regions", "--regions", path, status=2).stderr
    path.write_bytes("# requests\roops\r".encode(encoding))
    assert f"{path}:2: write" in requests.run("table", "regions", "--regions", path, status=2).stderr
    path.write_bytes("# none\n".encode(encoding))
    assert "defines no region" in requests.run("table", "regions", "--regions", path, status=2).stderr


@pytest.mark.outside_files
def test_real_files_of_regions(make_trace):
    chrome = {"provider": "D2D578D9-2936-45B6-A09F-30E32715F42D", "Id": 1}
    steps = [(1, "Begin", "Task"), (2, "Begin", "Paint"), (3, "End", "Paint"), (7, "End", "Task")]
    trace = make_trace(THREADS + "".join(event(ms, "e", Phase=phase, Name=name, **chrome) for ms, phase, name in steps)
                       + "checkpoint 9ms")
    options = [word for path in sorted(PROFILES.glob("*regions*.xml")) for word in ("--regions", path)]
    assert len(options) == 8
    assert spans_of(trace, *options) == [(1, 6, "Task"), (2, 1, "Paint")]


def test_a_frames_range_is_never_cut(make_trace):
    trace = make_trace(THREADS + "event 987654321 duration_ns=123456789 thread=2 provider=app name=f kind=frame\n")
    assert "0.864197532s..0.987654321s" in trace.text("report", "frames", COLUMNS="50")
