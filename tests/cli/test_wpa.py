"""WPA's profiles and stack tags, in wpaexporter, the queries and the viewer's server."""
import csv
import json
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared/data/profiles"
SAMPLED, PRECISE = "b855361e-7be0-4bc8-a754-3e8507715ca5", "{C58F5FEA-0319-4046-932D-E695EBE20B47}"

EVENTS = """
fact name=cpus value=2
process pid=10 name=app origin=existing
process pid=20 name==x|y origin=existing
thread process=1 tid=10 name=app origin=existing
thread process=2 tid=20 name=other origin=existing
thread_state cpu=0 thread=2 state=running
switch 100ms cpu=0 prev=2 next=1 state=sleeping stack=app!main;app!lock
wakeup 300ms cpu=1 wakee=2 thread=3 context=thread stack=x!unlock
switch 350ms cpu=0 prev=1 next=2 state=ready
sample 100ms cpu=0 thread=2 weight_ns=100ms stack=app!main;app!Draw::frame(int);libc.so.6!malloc
sample 400ms cpu=0 thread=2 weight_ns=50ms stack=app!main;app!Draw::frame(int);app!operator[]
sample 500ms cpu=1 thread=3 weight_ns=20ms stack=x!main;libz.so!inflate;libz.so!crc
sample 600ms cpu=1 thread=3 weight_ns=10ms stack=x!main in_interrupt=1
heap_change 10ms thread=2 op=malloc address=0x100 size=2048 stack=app!main;app!leak
heap_change 20ms thread=2 op=malloc address=0x1100 size=4096 stack=app!main;app!churn
heap_change 30ms thread=2 op=free frees=1 address=0x1100
event 390ms thread=2 provider=Shop name=open
event 590ms thread=2 provider=Shop name=close
mark 350ms text=from
mark 550ms text=to
checkpoint 1s
"""

TAGS = """<Tag Name="">
  <Tag Name="UI" Priority="1">
    <Tag Name="Drawing"><Entrypoint Module="APP" Method="draw::frame"/></Tag>
    <Tag Name="Indexing"><Entrypoint Module="*" Method="operator[]"/></Tag>
  </Tag>
  <Tag Name="Heap"><Entrypoint Module="libc*" Method="*alloc"/></Tag>
  <HintTag Name="Zip" HintOperator="Callee"><Entrypoint Module="libz.so" Method="inflate"/></HintTag>
  <Novelty/>
</Tag>"""


def column(name, more="", inside=""):
    return f'<Column Name="{name}" IsVisible="true" {more}>{inside}</Column>'


def graph(columns, more="", guid=SAMPLED, name="P"):
    return f'<Graph Guid="{guid}"><Preset Name={quoteattr(name)} {more}><Columns>{columns}</Columns></Preset></Graph>'


def profile(*graphs, before=""):
    return (f'<WpaProfileContainer><Content>{before}<Views><View Title="T"><Graphs>{"".join(graphs)}</Graphs></View>'
            "</Views></Content></WpaProfileContainer>")


@pytest.fixture(scope="module")
def trace(make_trace):
    return make_trace(EVENTS)


@pytest.fixture
def export(trace, tmp_path):
    def run(text, *words, status=0, delimiter=","):
        """Gives the rows of each file that was written, and the messages."""
        (tmp_path / "p.wpaProfile").write_bytes(text if isinstance(text, bytes) else text.encode())
        for old in tmp_path.glob("out/*.csv"):
            old.unlink()
        done = trace.run("wpaexporter", "-profile", tmp_path / "p.wpaProfile", "-outputfolder", tmp_path / "out",
                         *words, status=status)
        files = {path.name: list(csv.reader(path.read_text().splitlines(), delimiter=delimiter))
                 for path in sorted(tmp_path.glob("out/*.csv"))}
        return files, done.stderr

    return run


def test_keys_aggregates_and_units(export):
    sampled = graph(column("Process") + '<Column Name="Module"/>' + column("Count") + column("Rank")
                    + column("Weight", 'AggregationMode="Sum" SortOrder="Ascending"') + column("% Weight"),
                    'KeyColumnCount="2"')
    waits = graph(column("New Thread Stack") + column("Waits", 'AggregationMode="Sum" CellFormat="mN"')
                  + column("Waits", 'AggregationMode="Max"') + column("Count: Waits"),
                  'KeyColumnCount="1" InitialFilterQuery="[Waits]:&gt;0" InitialFilterShouldKeep="true"',
                  PRECISE, "My waits")
    files, messages = export(profile(sampled, waits, graph("", guid="1234")))
    assert files == {
        "CPU_Usage_(Sampled)_P.csv": [["Process", "Count", "Weight (ms)", "% Weight"],
                                      ["'=x|y (20)", "2", "30.000000", "1.50"],
                                      ["app (10)", "2", "150.000000", "7.50"]],
        "CPU_Usage_(Precise)_My_waits.csv": [["New Thread Stack", "Waits (ms) Sum", "Waits (µs) Max", "Count: Waits"],
                                             ["[Root]/app!main/app!lock", "200.000000", "200000.000", "1"]]}
    assert "'P' lacks Rank" in messages and "the table 1234" in messages


TIMES = profile(graph(column("TimeStamp") + column("Process Name")))


@pytest.mark.parametrize("words", ["-range 350000000 550ms", "–Marks from to", "-region Visit -regionsxml {}/r"])
def test_ranges_and_delimiters(export, tmp_path, words):
    (tmp_path / "r").write_text("Visit=open..close")
    words = words.format(tmp_path)
    files, _ = export(TIMES, *words.split(), "-delimiter", "|", "-prefix", "a_", delimiter="|")
    assert files == {"a_CPU_Usage_(Sampled)_P.csv": [
        ["TimeStamp (s)", "Process Name"], ["0.400000000", "app"], ["0.500000000", "'=x|y"]]}


def test_filters(export):
    queries = {
        '[Process]:="APP (10)"': [100, 400], "[Weight]:>=50 AND NOT [Function]:~<mal": [400],
        '([CPU]:=1 [Weight]:<15000us) OR [Stack]:~>"malloc"': [100, 600], '[Function]:*"^c.c$"': [500],
        '[DPC/ISR]:="DPC"': [600], "[Stack Tag]:~<=Memory": [100], "[Module]:=\"x' OR 1 --\"": [],
        "[Nothing]:=1": [100, 400, 500, 600], "([CPU]:=1": [100, 400, 500, 600],
    }
    graphs = [graph(column("TimeStamp"), f'InitialFilterShouldKeep="true" InitialFilterQuery={quoteattr(query)}',
                    name=str(i))
              for i, query in enumerate(queries)]
    files, messages = export(profile(*graphs))
    assert [[round(float(row[0]) * 1000) for row in rows[1:]] for rows in files.values()] == list(queries.values())
    assert "it uses [Nothing]" in messages and "expected ')'" in messages


def test_names_do_not_choose_the_place(export, tmp_path):
    names = ["../../x", "/tmp/x", "..\\..\\x", "a" * 5000]
    files, _ = export(profile(*(graph(column("CPU"), name=name) for name in names)))
    assert len(files) == 4 and "CPU_Usage_(Sampled)_______x_2.csv" in files
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "p.wpaProfile"]


def test_a_link_is_not_followed(trace, tmp_path):
    (tmp_path / "p").write_text(TIMES)
    (tmp_path / "CPU_Usage_(Sampled)_P.csv").symlink_to(tmp_path / "victim")
    assert "in the way" in trace.error("wpaexporter", "-profile", tmp_path / "p", "-outputfolder", tmp_path, status=1)
    assert not (tmp_path / "victim").exists()


def test_exporterconfig(trace, tmp_path):
    (tmp_path / "p").write_text(TIMES)
    traces = [{"Name": "../one"}, {"Name": "two", "TimeRange": {"Start": 0, "End": "200ms"}}]
    config = {"TraceNames": [{"Key": each["Name"], "Value": str(trace.path)} for each in traces],
              "Profiles": [{"Name": "p", "Traces": traces}]}
    (tmp_path / "c.json").write_text(json.dumps(config), encoding="utf-16")
    subprocess.run([trace.command("")[0], "wpaexporter", "-exporterconfig", "c.json"], cwd=tmp_path, check=True)
    assert {path.name[:6]: len(path.read_text().splitlines()) for path in tmp_path.glob("*.csv")} == {
        "___one": 5, "two_CP": 2}


@pytest.mark.parametrize("text, message", [
    ("<Tag/>", "not a .wpaProfile"), ("<WpaProfileContainer>", "p.wpaProfile:1"),
    ('<!DOCTYPE a [<!ENTITY e SYSTEM "/etc/passwd">]><WpaProfileContainer>&e;</WpaProfileContainer>', "p.wpaProfile:1"),
])
def test_bad_profiles(export, text, message):
    assert message in export(text, status=2)[1]


def test_stack_tags(trace, export, tmp_path):
    tags = tmp_path / "my.stacktags"
    tags.write_text(TAGS)
    expected = ["UI\\Drawing", "UI\\Indexing", "Zip\\libz.so!crc", "Other"]
    done = trace.run("table", "samples", "--show", "stack_tag", "--stacktags", tags, "--format", "csv")
    assert done.stdout.split() == ["stack_tag", *expected] and "my.stacktags:8: <Novelty>" in done.stderr
    assert trace.rows("t", "sql", "SELECT stack_tag AS t FROM samples LIMIT 2") == [("Memory\\Heap",), ("Other",)]
    assert trace.rows("waker_stack_tag", "table", "switches", "--where", "wait_ns > 0", "--stacktags", tags) == [
        ("Other",)]
    files, _ = export(profile(graph(column("Stack", inside='<StackOptionsParameter Mode="StackTag"/>')),
                              before='<FileReference FileName="C:\\tags\\my.stacktags"/>'))
    assert list(files.values()) == [[["Stack Tag"], *([tag] for tag in expected)]]
    tags.write_text('<Tag>\n<Tag Priority="high"/></Tag>')
    assert "my.stacktags:2: Priority" in trace.error("table", "samples", "--stacktags", tags)


def savings(path):
    text = path.read_text(encoding="utf-8-sig")
    return [path.read_bytes(), text.replace("\n", "\r\n").encode("utf-16")]


@pytest.mark.outside_files
@pytest.mark.parametrize("name, file_count, left_out", [
    ("mso-CPU", 4, ["UI Delays", "New Thread Start Module", "OfficeBasic.stacktags"]),
    ("mso-Heap", 2, ["Count (Peak)"]), ("uiforetw-ExportCPUUsageSampled", 1, []),
])
def test_real_profiles(export, name, file_count, left_out):
    (files, messages), again = map(export, savings(SHARED / f"{name}.wpaProfile"))
    assert again == (files, messages) and len(files) == file_count
    assert all(part in messages for part in left_out)
    first = next(iter(files.values()))
    assert len(first) > 1 and any("app (10)" in row for row in first)


@pytest.mark.outside_files
@pytest.mark.parametrize("name, frames, tag", [
    ("ETW-Overhead-for-CPU", "ntoskrnl.exe!EtwpLogKernelEvent", "ETW Overhead"),
    ("OfficeBasic", "ntoskrnl.exe!PspUserThreadStartup", "Base Modules"),
    ("VirtualAlloc", "clrjit.dll!compile;clr.dll!EEVirtualAlloc", "CLR JIT Compile"),
])
def test_real_stack_tags(make_trace, tmp_path, name, frames, tag):
    windows = make_trace(f"process pid=1\nthread process=1 tid=1\nsample 1 thread=2 stack={frames}\ncheckpoint 1s")
    for saved in savings(SHARED / f"mso-{name}.stacktags"):
        (tmp_path / "t").write_bytes(saved)
        done = windows.run("table", "samples", "--show", "stack_tag", "--stacktags", tmp_path / "t", "--format", "csv")
        assert (done.stdout, done.stderr) == (f"stack_tag\n{tag}\n", "")


@contextmanager
def viewer(trace, *words):
    with subprocess.Popen(trace.command("view", "--no-open", *words), stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def call(name, /, **request):
            with opener.open(f"{address}api/{name}", json.dumps(request).encode(), timeout=60) as reply:
                return json.load(reply)

        try:
            while call("status")["state"] == "loading":
                continue
            yield call
        finally:
            process.terminate()


@pytest.mark.outside_files
def test_the_viewer_gets_profiles_and_tags(trace, tmp_path):
    (tmp_path / "t").write_text(TAGS)
    with viewer(trace, "--profile", SHARED / "mso-Heap.wpaProfile", "--stacktags", tmp_path / "t") as call:
        given = call("wpa_profile")
        assert [(each["table"], each["group"], each["graphed"]) for each in given["graphs"]] == [
            ("heap", ["process", "pid", "class", "stack"], "sum(size)"),
            ("heap", ["process", "pid", "class", "stack"], None)]
        sent = call("wpa_profile", name="p", hex=savings(SHARED / "mso-Heap.wpaProfile")[1].hex())
        assert sent["graphs"] == given["graphs"]
        assert "UI\\\\Drawing" in json.dumps(call("sql", query="SELECT stack_tag FROM samples"))
