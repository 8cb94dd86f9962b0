"""Windows traces: archives and the events of providers, against TraceEvent's results and in traces made here."""
import collections
import io
import json
import re
import struct
import subprocess
import uuid
import zipfile
from pathlib import Path

import pytest

WINDOWS = Path(__file__).resolve().parents[3] / "shared/data/windows"
MS = 1_000_000
PROVIDER = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")
METADATA = uuid.UUID("bbccf6c1-6cd1-48c4-80ff-839482e37671")
CLR = uuid.UUID("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4")
START, STOP = 1, 2

# TraceEvent has these from the kernel, or from tables of its own that differ from what the trace says.
NOT_PROVIDERS = re.compile(r"Windows Kernel(?!/SystemConfig|/Process/PerfCtr)|KernelTraceControl/ImageID|MSNT.*/Image")
SPELLINGS = {"Loopup": "Lookup", "DeliverEventPhase": "DeliverEventsPhase", "MSNT_SystemTrace": "Windows Kernel"}
OWN_TABLES = {"Microsoft-Windows-Kernel-File/Create"}
LEFT_OUT = "name = 'Method/ILToNativeMap' or name = 'Method/LoadVerbose' and fields ->> 'MethodFlags' = 'JitHelper'"
# It works these out, or reads them in its own way.
DERIVED = {
    "GC/HeapStats": {"TotalHeapSize", "TotalPromoted", "Depth"},
    "GC/FinalizeObject": {"TypeName"},
    "GC/PerHeapHistory": {"CompactMechanisms", "ExpandMechanisms"},
    "Type/BulkType": {"TypeID_0", "TypeName_0"},
    "Loader/ModuleLoad": {"ModuleILFileName"},
    "Loader/ModuleUnload": {"ModuleILFileName"},
    "Loader/ModuleDCStop": {"ModuleILFileName"},
    "NgenBinder/NgenBind": {"ReasonCode"},
    "ManifestData": {"PayloadLength"},
    "Process/PerfCtr": {"MemoryCount"},
    "Process/PerfCtrRundown": {"MemoryCount"},
    "SystemConfig/NIC": {"PhysicalAddr"},
    "SystemConfig/Services": {"ProcessName"},
    "SystemConfig/PnP": {"PdoName"},
    "SystemConfig/IRQ": {"IRQNum"},
}


def respelled(name):
    for theirs, ours in SPELLINGS.items():
        name = name.replace(theirs, ours)
    return name


def number(value):
    text = str(value).replace(",", "")
    return int(text, 16 if text.startswith("0x") else 10) if re.fullmatch(r"-?\d+|0x[0-9a-f]+", text) else None


def agrees(ours, theirs):
    """TraceEvent cuts text at 20 characters, shows unsigned numbers as signed, and gives up on unnamed bits."""
    if ours is None:  # its default for a field that this version lacks
        return theirs in ("", "Unknown") or number(theirs) == 0
    if number(theirs) is not None and number(ours) is not None:
        return number(ours) - number(theirs) in (0, 1 << 32, 1 << 64)
    if number(theirs) is not None and isinstance(ours, str) and len(ours) == 1:
        return ord(ours) == number(theirs)
    if number(theirs) is not None and "|0x" in str(ours):
        return number(theirs) & number(ours.split("|")[-1]) == number(ours.split("|")[-1])
    if re.match(r"\d\d/\d\d/\d\d ", theirs):
        return ours[2:19].replace("-", "/").replace("T", " ") == theirs[:17]
    texts = [str(ours), str(ours).replace("|", ", "), "None" if ours == 0 else ""]
    return any(text == theirs or (theirs.endswith("...") and text.startswith(theirs[:-3])) for text in texts if text) \
        or ours == theirs


@pytest.mark.outside_files
@pytest.mark.parametrize("name", ["primitive-types", "gcevents", "net.4.5.2.x64", "net.4.5.x86"])
def test_baselines_of_traceevent(trace_at, name):
    baseline = (WINDOWS / f"perfview/{name}.baseline.txt").read_text(encoding="utf-8-sig")
    rows = trace_at(WINDOWS / f"perfview/{name}.etl.zip").json(
        "sql", "select provider || '/' || name as event, count(*) over (partition by provider, name) as total, "
        "row_number() over (partition by provider, name order by time_ns) as place, pid, tid, cpu, fields "
        f"from events where kind is null and not ({LEFT_OUT}) order by place limit 1000")
    counts = {row["event"]: row["total"] for row in rows}
    expected = {respelled(event): int(count) for event, count in re.findall(r"^COUNT (.*):(\d+)", baseline, re.M)
                if not NOT_PROVIDERS.match(event)}
    assert {event: counts.get(event) for event in expected} == expected

    firsts = {(row["event"], row["place"]): row for row in rows}
    seen = collections.Counter()
    wrong = []
    for event, pid, tid, cpu, fields in re.findall(
            r"^EVENT \S+ (.*?) PID=(\S+); TID=(\S+); .*?ProceNum=(\d+); DataLen=\d+; (.*)", baseline, re.M):
        event = respelled(event)
        if NOT_PROVIDERS.match(event) or event in OWN_TABLES or event.endswith("Private/GC/PerHeapHistory"):
            continue
        seen[event] += 1
        row = firsts[event, seen[event]]
        if not re.search("MetaData|Windows Kernel", event):
            assert (row["pid"], row["tid"], row["cpu"]) == (int(pid), int(tid), int(cpu))
        ours = json.loads(row["fields"])
        wrong += [(event, field, ours.get(field), value) for field, value in re.findall(r"(\w+)=(.*?); ", fields)
                  if field not in DERIVED.get(event.split("/", 1)[1], ()) and not agrees(ours.get(field), value)]
    assert seen
    assert not wrong, "\n".join(map(str, wrong))


def counts(trace, column="name", where="1"):
    query = f"select {column} as what, count(*) as count from events where kind is null and {where} group by 1"
    return dict(trace.rows("what count", "sql", query))


@pytest.mark.outside_files
def test_files_of_one_recording(trace_at):
    path = WINDOWS / "perfview/diaghub-etls.zip"
    with zipfile.ZipFile(path) as archive:
        names = archive.read("diaghub-etls/diaghub-etls.txt").decode("utf-8-sig").splitlines()
    kernel = re.compile(r"EventTrace|Image|Process|SysConfig|Thread")
    from_manifest = {"TaskExecute/Start": "TaskStarted", "TaskExecute/Stop": "TaskCompleted"}
    expected = [from_manifest.get(name, name) for name in names if not kernel.match(name)]
    query = f"select name from events where kind is null and not ({LEFT_OUT}) order by time_ns"
    ours = [name for name, in trace_at(path).rows("name", "sql", query)
            if not kernel.match(name) and "Opcode(" not in name]
    assert collections.Counter(ours) == collections.Counter(expected)
    assert [name for name in ours if "MetaData" not in name] == [name for name in expected if "MetaData" not in name]


@pytest.mark.outside_files
@pytest.mark.parametrize("path, where, count", [
    ("ETWAnalyzer/TraceLoggingTester.7z", "provider like '%TraceLogging%' and stack is not null", 70),
    ("etl-parser/lxcore_kernel.etl", "fields ->> 'Line' > 0", 2),
    ("perfview/SelfDescribingSingleEvent.etl", "fields ->> '$.a.b' is not null", 1),
    ("Tx/HTTP_Server.etl", "provider = 'Microsoft-Windows-HttpService' and etw_payload is not null", 2041),
    ("krabsetw/powershell.etl", "provider = 'Microsoft-Windows-PowerShell'", 112),
    ("performance/DynamicEvents.etl.zip", "name = 'GC/Stop' and field_count = 1217", 1),
    ("msbuild/PerfViewData.etl.zip", "name = 'ProjectGraphConstruction/Start' and graphentrypoints <> ''", 1),
])
def test_other_real_traces(trace_at, path, where, count):
    assert counts(trace_at(WINDOWS / path), "1", where) == {1: count}


@pytest.mark.outside_files
def test_methods_are_named_in_the_call_tree(trace_at):
    trace = trace_at(WINDOWS / "perfview/net.4.5.2.x64.etl.zip")
    assert re.search(r"\w\.Main\(System\.String\[\]\)", trace.text("report", "cpu", "--tree"))


def wide(text):
    return text.encode("utf-16-le", "surrogatepass") + b"\0\0"


def sized(data):
    return struct.pack("<H", len(data)) + data


def padded(record):
    return record + bytes(-len(record) % 8)


def event(ms, payload=b"", id=0, opcode=0, task=0, items=(), pid=10, tid=11, activity=0, provider=PROVIDER, flags=0,
          version=0):
    extended = b"".join(padded(struct.pack("<4H", len(data) + 15 & ~7, kind, i + 1 < len(items), len(data)) + data)
                        for i, (kind, data) in enumerate(items))
    return struct.pack("<HBBHHIIq16sHBBBBH16x16s", 80 + len(extended + payload), 19, 0xc0, flags | bool(items), 0, tid,
                       pid, ms * 10000, provider.bytes_le, id, version, 0, 0, opcode, task,
                       uuid.UUID(int=activity).bytes_le) + extended + payload


def logged(ms, name, fields=b"", payload=b"", **header):
    """A TraceLogging event."""
    schema, traits = b"\x80\1" + name.encode() + b"\0" + fields, b"Shop\0"
    items = [(kind, struct.pack("<H", len(data) + 2) + data) for kind, data in [(12, traits), (11, schema)]]
    return event(ms, payload, items=items + header.pop("items", []), **header)


def classic(ms, guid, opcode, payload):
    return struct.pack("<HBBBBHIIq16s8x", 48 + len(payload), 20, 0xc0, opcode, 0, 0, 11, 10, ms * 10000,
                       guid.bytes_le) + payload


def etl(*records):
    header = struct.pack("<I4BII16x4I8x192xqqqI4x", 0, 10, 0, 1, 5, 19045, 1, 0, 1, 1, 8, 1, 10 ** 7, 1, 1) + bytes(4)
    first = struct.pack("<HBBH2xII16x", 2, 2, 0xc0, 32 + len(header), 11, 10) + header
    body = b"".join(map(padded, [first, *records]))
    return struct.pack("<3I32xIIHH16x", *[72 + len(body)] * 3, 0, 72 + len(body), 0, 4) + body


@pytest.fixture
def made(trace_at, tmp_path):
    def make(contents):
        (tmp_path / "trace").write_bytes(contents)
        return trace_at(tmp_path / "trace")

    return make


def decoded(trace):
    query = "select provider, name, fields from events where kind is null and provider <> 'Windows Kernel'"
    return [(row["provider"], row["name"], json.loads(row["fields"])) for row in trace.json("sql", query)]


SID = b"\1\2\0\0\0\0\0\5" + struct.pack("<2I", 32, 544)
HARD_TEXT = 'C:\\a long "path"\\with\ttabs, \xe9, \U0001f600 and \x01'
TYPES = [  # the schema after a field's name, the payload, and what it means
    (b"\x00", b"", None),
    (b"\x01", wide(HARD_TEXT), HARD_TEXT),
    (b"\x01", wide("\ud800x"), "\ufffdx"),
    (b"\x82\x23", "\xe9\0".encode(), "\xe9"),
    (b"\x03", b"\xff", -1),
    (b"\x84\x03", b"\2", True),
    (b"\x84\x04", b"\xab", "0xab"),
    (b"\x86\x02", wide("\u20ac")[:2], "\u20ac"),
    (b"\x86\x07", b"\x01\xbb", 443),
    (b"\x87\x0f", struct.pack("<I", 0x80070005), "0x80070005"),
    (b"\x88\x08", bytes([192, 0, 2, 1]), "192.0.2.1"),
    (b"\x88\x80\x81\x01", struct.pack("<I", 7), 7),
    (b"\x09", struct.pack("<q", -2 ** 63), -2 ** 63),
    (b"\x0a", struct.pack("<Q", 2 ** 64 - 1), 2 ** 64 - 1),
    (b"\x0b", struct.pack("<f", 0.1), 0.1),
    (b"\x0c", struct.pack("<d", float("nan")), None),
    (b"\x0d", bytes(4), False),
    (b"\x0e", sized(b"\1\xfe"), "01fe"),
    (b"\x8e\x09", sized(b"\x20\x01\x0d\xb8" + bytes(11) + b"\1"), "2001:db8::1"),
    (b"\x8e\x0a", sized(b"\2\0\0\x50" + bytes([192, 0, 2, 1]) + bytes(8)), "192.0.2.1:80"),
    (b"\x0f", PROVIDER.bytes_le, str(PROVIDER)),
    (b"\x11", struct.pack("<Q", 116444736000000001), "1970-01-01T00:00:00.0000001Z"),
    (b"\x12", struct.pack("<8H", 2024, 2, 4, 29, 23, 59, 58, 7), "2024-02-29T23:59:58.007"),
    (b"\x13", SID, "S-1-5-32-544"),
    (b"\x15", struct.pack("<Q", 255), "0xff"),
    (b"\x16", sized(wide("ab")[:-2]), "ab"),
    (b"\x17", sized(b"ab"), "ab"),
    (b"\x19", sized(b""), ""),
    (b"\x25\2\0", struct.pack("<2h", 1, -2), [1, -2]),
    (b"\x41", b"\2\0" + wide("a") + wide(""), ["a", ""]),
    (b"\xc4\x02", sized(b"text"), "text"),
    (b"\x6e" + sized(b"bond"), sized(b"\5"), "05"),
    (b"\xd8\x02x\0\x04in\0\x98\x01y\0\x44", b"\2\0" + b"\1\0\0" + b"\2\1\0\3",
     [{"x": 1, "in": {"y": []}}, {"x": 2, "in": {"y": [3]}}]),
]


def test_each_type_of_tracelogging(made):
    schema = b"".join(b"f%d\0" % i + kind for i, (kind, _, _) in enumerate(TYPES))
    trace = made(etl(logged(1, "All", schema, b"".join(payload for _, payload, _ in TYPES))))
    assert decoded(trace) == [("Shop", "All", {f"f{i}": value for i, (_, _, value) in enumerate(TYPES)})]


def test_what_cannot_be_decoded_is_kept(made):
    empty_things = b"a\0\xb8\x01\xff\xff" * 4 + b"b\0\0"
    trace = made(etl(
        logged(1, "Short", b"a\0\x04a\0\x04b\0\x08", b"\1\2\3"),
        logged(2, "Strange", b"a\0\x04b\0\x1f", b"\1\2"),
        logged(3, "Endless", empty_things, b"\1"),
        event(4, b"\xca\xfe", id=7, task=3, version=2, items=[(1, uuid.UUID(int=5).bytes_le)]),
        event(5, wide("words"), flags=4),
        classic(6, PROVIDER, 9, b"\1"),
        struct.pack("<HBBHH16sqII", 41, 0, 0x90, 12, 0x2a, PROVIDER.bytes_le, 70000, 11, 10) + b"\2"))
    assert decoded(trace) == [
        ("Shop", "Short", {"a": 1, "a_2": 2, "etw_payload": "03"}),
        ("Shop", "Strange", {"a": 1, "etw_payload": "02"}),
        ("Shop", "Endless", {"etw_payload": "01"}),
        ("Shop", "EventID(7)", {"etw_id": 7, "etw_version": 2, "etw_task": 3, "etw_keywords": "0x0",
                                "etw_related_activity": str(uuid.UUID(int=5)), "etw_payload": "cafe"}),
        ("Shop", "String", {"Text": "words", "etw_id": 0}),
        ("Shop", "Opcode(9)", {"etw_opcode": 9, "etw_version": 0, "etw_payload": "01"}),
        ("Shop", "WPP(12)", {"etw_id": 12, "etw_payload": "02"})]


def manifest(ms, field, chunks=1, **header):
    text = f"""<instrumentationManifest><instrumentation><events><provider name="Till" guid="{{{PROVIDER}}}">
    <maps><bitMap name="How">
    <map value="0x1" message="$(string.card)"/><map value="0x4" message="Cash"/></bitMap></maps>
    <events><event value="1" task="Sale" opcode="win:Start" template="t"/>
    <event value="2" task="Sale" opcode="win:Stop"/>
    </events><templates><template tid="t"><data name="{field}" inType="win:UInt8" map="How"/>
    <data name="n" inType="win:UInt8"/><struct name="items" count="n"><data name="code" inType="win:Binary" length="n"/>
    </struct></template></templates></provider></events></instrumentation><localization><resources><stringTable>
    <string id="card" value="Card"/></stringTable></resources></localization></instrumentationManifest>""".encode()
    size = len(text) // chunks + 1
    return [event(ms, struct.pack("<4B2H", 1, 1, 0, 0x5b, chunks, i) + text[i * size:][:size], id=0xfffe, **header)
            for i in range(chunks)]


def test_manifests_may_come_late_in_chunks_and_differ_by_process(made):
    def sale(ms, **who):
        return [event(ms, b"\x0d\2abcd", id=1, opcode=START, task=1, **who),
                event(ms + 1, id=2, opcode=STOP, task=1, **who)]

    other, silent = {"pid": 20, "tid": 21}, {"pid": 30, "tid": 31}
    trace = made(etl(*sale(1), *manifest(3, "paid", **other), *sale(4, **other), *sale(6, **silent),
                     *manifest(8, "x", 3)[1:], *manifest(9, "how", 3)))
    rest = {"n": 2, "items": [{"code": "6162"}, {"code": "6364"}], "etw_id": 1, "etw_opcode": 1}
    rows = trace.rows("provider name pid fields", "sql", "select * from events where kind = 'span' order by time_ns")
    assert [(*row[:3], json.loads(row[3])) for row in rows] == [
        ("Till", "Sale", pid, {field: "Card|Cash|0x8"} | rest)
        for pid, field in [(10, "how"), (20, "paid"), (30, "how")]]
    assert counts(trace, where="provider = 'Till'") == {"ManifestData": 6, "Sale/Start": 3, "Sale/Stop": 3}


def test_a_broken_manifest_is_reported(made):
    trace = made(etl(event(1, struct.pack("<4B2H", 1, 1, 0, 0x5b, 1, 0) + b"<a><b></a>", id=0xfffe), event(2, id=1)))
    assert f"the manifest of {PROVIDER}:1:" in trace.run("table", "events").stderr
    assert counts(trace, where=f"provider = '{PROVIDER}'") == {"ManifestData": 1, "EventID(1)": 1}


def test_merged_metadata(made):
    def at(name):
        return 112 + 4 * 24 + names.index(wide(name))

    names = b"".join(map(wide, ["Depot", "Load ", "Count", "Boxes", "Kind", "Label", "Kinds"]))
    properties = [(0, "Count", 4, 0, 0, 1, 1), (5, "Boxes", 2, 2, 0, 0, 0), (0, "Kind", 8, 0, at("Kinds"), 1, 4),
                  (2, "Label", 2, 1, 0, 1, 0)]
    info = struct.pack("<16s16xH14x2I12xI28x3I", PROVIDER.bytes_le, 5, 0, at("Depot"), at("Load "), 4, 2, 0) + b"".join(
        struct.pack("<2I2HI2H4x", flags, at(name), *rest) for flags, name, *rest in properties) + names
    kinds = PROVIDER.bytes_le + struct.pack("<6I", 24, 1, 1, 0, 36, 9) + wide("Kinds") + wide("Crate ")
    trace = made(etl(event(1, b"\2" + b"\x09\0\0\0ab" + b"\3\0\0\0cd", id=5), classic(2, METADATA, 32, info),
                     classic(2, METADATA, 33, kinds)))
    assert decoded(trace)[0] == ("Depot", "Load", {
        "Count": 2, "Boxes": [{"Kind": "Crate", "Label": "ab"}, {"Kind": 3, "Label": "cd"}], "etw_id": 5})


STEPS = [
    logged(1, "Outer", opcode=STOP),
    logged(2, "Outer", opcode=START), logged(3, "InnerStart", opcode=START), logged(4, "Never", opcode=START),
    logged(5, "Outer", opcode=START, tid=12), logged(6, "InnerStop", opcode=STOP), logged(8, "Outer", opcode=STOP),
    logged(10, "Call", opcode=START, activity=1), logged(11, "Call", opcode=START, activity=2),
    logged(13, "Call", opcode=STOP, activity=1, tid=12), logged(17, "Reply", opcode=STOP, activity=2),
]


def test_starts_and_stops_make_spans_and_stay(made):
    trace = made(etl(*STEPS))
    query = "select * from events where kind is not null order by time_ns"
    assert trace.rows("name kind time_ns duration_ns self_ns", "sql", query) == [
        ("Outer", "span", 2 * MS, 6 * MS, 3 * MS), ("Inner", "span", 3 * MS, 3 * MS, 3 * MS),
        ("Call", "activity", 10 * MS, 3 * MS, None), ("Call", "span", 11 * MS, 6 * MS, 6 * MS)]
    assert counts(trace, "provider")["Shop"] == len(STEPS)


def test_regions_and_actions_of_windows(made, tmp_path):
    (tmp_path / "regions.xml").write_text(f"""<InstrumentationManifest><Instrumentation><Regions><RegionRoot>
    <Region Name="call"><Start><Event Provider="{{{str(PROVIDER).upper()}}}" Name="Call" Opcode="1"/></Start>
    <Stop><Event Provider="{{{PROVIDER}}}" Name="Call" Opcode="2"/></Stop><Match><Event AID="true"/></Match></Region>
    <Region Name="sale"><Start><Event Provider="{{{PROVIDER}}}" Id="1"/></Start>
    <Stop><Event Provider="{{{PROVIDER}}}" Id="2"/></Stop></Region>
    </RegionRoot></Regions></Instrumentation></InstrumentationManifest>""")
    trace = made(etl(*STEPS, event(20, id=1, opcode=START), event(25, id=2, opcode=STOP)))
    assert trace.rows("time_ns duration_ns", "table", "regions", "--regions", tmp_path / "regions.xml") == [
        (10 * MS, 3 * MS), (11 * MS, None), (20 * MS, 5 * MS)]
    xperf = [trace.command("")[0], "xperf", "-i", trace.path, "-a"]
    dump = subprocess.check_output([*xperf, "dumper"], text=True)
    assert re.findall(r"Shop/Call/win:Stop, +(\d+)", dump) == ["13000", "17000"]
    assert re.search(r" 2, +Shop, +Call/Start", subprocess.check_output([*xperf, "tracestats", "-detail"], text=True))


def test_stacks_and_methods_of_dotnet(made):
    def method(ms, id, address, name):
        texts = wide("Shop.Till") + wide(name) + wide("instance void  (class Shop.Item,value class Shop.Price)")
        return event(ms, struct.pack("<3Q3I", 1, 1, address, 0x100, 0, 8) + texts, id=id, provider=CLR, version=1)

    def tick(ms):
        return [event(ms, bytes(8), id=10, provider=CLR),
                event(ms, struct.pack("<2I2Q", 0, 2, 0x1010, 0x2010), id=82, provider=CLR)]

    trace = made(etl(method(1, 143, 0x1000, "Scan"), *tick(2), method(3, 144, 0x1000, "Scan"),
                     method(4, 143, 0x1000, "Pay"), *tick(5), method(6, 144, 0x2000, "Open")))
    stacks = trace.rows("stack", "sql", "select stack from events where name like 'GC/%' order by time_ns")
    assert [re.findall(r"Shop\.Till\.(\w+)\(Shop\.Item,Shop\.Price\)", str(stack)) for stack, in stacks] == [
        ["Open", "Scan"], ["Open", "Pay"]]
    assert "ClrStack/Walk" not in counts(trace)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def test_names_in_an_archive_decide_nothing(made, tmp_path):
    trace = made(zipped({"..\\up\\A.ETL": etl(logged(1, "A")), f"{tmp_path}/\xe9.001": etl(logged(2, "B")),
                         "__MACOSX/._A.etl": b"\0\5\x16\7", "../x.pdb": b"Microsoft C/C++ MSF 7.00", "folder/": b"",
                         f"{tmp_path}/y.pdb": b"Microsoft C/C++ MSF 7.00"}))
    assert [name for _, name, _ in decoded(trace)] == ["A", "B"]
    assert [path.name for path in tmp_path.iterdir()] == ["trace"]


def test_bad_archives(made):
    def error(contents):
        return made(contents).error("report", status=1)

    whole = zipped({"a.etl": etl(*(logged(ms, f"Step{ms}") for ms in range(2000)))})
    cut = made(whole[:len(whole) // 2])
    assert "only part of the archive can be read" in cut.run("table", "events").stderr
    assert 500 < len(decoded(cut)) < 1100
    assert "holds no .etl file" in error(zipped({"a.etl": b"text"}))
    assert "the archive cannot be read" in error(b"7z\xbc\xaf\x27\x1c" + bytes(range(100)))

    small = etl(logged(1, "A"))
    bomb = zipped({"a.etl": small}).replace(struct.pack("<IH", len(small), 5), struct.pack("<IH", 2 << 30, 5))
    assert "unpacks to more than the limit, which is 1024 MiB plus 100 times its size" in error(bomb)
