"""The container and kernel events of Windows traces: against others' results for real files, and in files made here."""
import collections
import json
import re
import socket
import struct
import subprocess
import uuid
import zipfile
from pathlib import Path

import pytest
from etl_writer import (BUFFER_BYTES, COMPACT, PERFINFO, WALL_START, buffer, header, image, kernel, padded, process,
                        ready, sample, switch, thread, walk, wide)

WINDOWS = Path(__file__).resolve().parents[3] / "shared/data/windows"
MS = 10_000  # in ticks
KERNEL, NTDLL, PROGRAM = 0xFFFFF80000000000, 0x7FF00000, 0x400000
TASKS = [process(1, 3, 100, b"app.exe"), thread(1, 3, 100, 104, "main"), thread(1, 3, 100, 108, "saver"),
         image(1, 3, 0, KERNEL, r"\SystemRoot\ntoskrnl.exe"), image(1, 3, 100, NTDLL, r"C:\ntdll.dll"),
         image(1, 3, 100, PROGRAM, r"C:\app.exe")]


@pytest.fixture
def etl(trace_at, tmp_path):
    def make(*parts, name="t.etl"):
        (tmp_path / name).write_bytes(b"".join(parts))
        return trace_at(tmp_path / name)

    return make


def plain(value):
    return int(value, 16) if re.fullmatch("0x[0-9a-f]+", str(value)) else value


def select(trace, query):
    return [tuple(map(plain, row.values())) for row in trace.json("sql", query)]


def facts(trace):
    return dict(select(trace, "select name, value from stats"))


def warnings(trace):
    return " ".join(value for name, value in facts(trace).items() if name.startswith("import_warning"))


def stacks(trace, table, column="stack"):
    return [stack and re.sub(r"[\w.]+!", "", stack)
            for stack, in select(trace, f"select {column} from {table} order by time_ns")]


def mark(ticks, text, **how):
    return kernel(ticks, 0x0F, 34, text.encode() + b"\0", **how)


def marks(trace):
    return select(trace, "select time_ns, text from marks")


@pytest.mark.outside_files
def test_every_file_opens_with_the_known_count_of_records(trace_at):
    counts = {"net.4.5.2.x64.etl.zip": 179_474, "net.4.5.x86.etl.zip": 185_961, "gcevents.etl.zip": 71,
              "SelfDescribingSingleEvent.etl": 23, "smallEtlFile.etl": 2, "ShutdownPerfDiagLogger.etl": 17_078,
              "diaghub-etls.zip": 16_335 + 62_379 + 22_035 + 4, "HTTP_Server.etl": 2042, "powershell.etl": 114,
              "DynamicEvents.etl.zip": 28_693, "TraceLoggingTester.7z": 172_716, "PerfViewData.etl.zip": 5871}
    for path in (path for path in WINDOWS.glob("*/*") if path.suffix in (".etl", ".zip", ".7z")):
        found = facts(trace_at(path))
        assert int(found["records"]) == counts.pop(path.name, int(found["records"])), path
        assert not re.search("implausible|damaged|cut short|left out", str(found.values())), path
    assert not counts


@pytest.mark.outside_files
@pytest.mark.parametrize("path", [pytest.param(path, id=path.stem)
                                  for path in sorted(WINDOWS.glob("sawbuck/image*_v[02].etl"))])
def test_old_and_rewritten_image_records(trace_at, path):
    rows = select(trace_at(path), "select module, address, size, end_ns is null from modules")
    assert len(rows) == 25
    assert [row[1:] for row in rows if row[0] == "test_program.exe"] == [
        (0x1160000, 1695744, 0), (0x1160000, 1695744, 1)]


def baseline_events(text):
    for time, name, rest in re.findall(r"^EVENT ([\d,.]+): (?:Windows Kernel|MSNT_SystemTrace)/(\S+) (.*)", text, re.M):
        fields = {key: int(value.replace(",", ""), 0) if re.fullmatch(r"-?[1-9][\d,]*|0|0x\w+", value) else value
                  for key, value in re.findall(r"(\w+)=(.*?); ", rest)}
        yield float(time.replace(",", "")) * 1e6, name, fields


def same(ours, theirs):
    """TraceEvent cuts text at 20 characters, and rounds times to microseconds."""
    if isinstance(theirs, float):
        return ours is not None and abs(ours - theirs) <= 1001
    if isinstance(theirs, str):
        ours = ours or ""
        return ours.lower().startswith(theirs[:-3].lower()) if theirs.endswith("...") else ours == theirs
    ours = plain(ours)
    return isinstance(ours, int) and (ours - theirs) % (1 << 32 if -(1 << 31) <= theirs < 0 else 1 << 64) == 0


def expected_row(time_ns, name, f):
    """The table that has one of TraceEvent's events, and what its row must hold."""
    group, _, op = name.partition("/")
    elapsed_ns = float(str(f.get("ElapsedTimeMSec", 0)).replace(",", "")) * 1e6
    who = {"pid": f["PID"], "tid": f["TID"]}
    if name in ("DiskIO/Read", "DiskIO/Write"):
        return "disk_io", who | {"end_ns": time_ns, "duration_ns": elapsed_ns, "op": op.lower(), "path": f["FileName"],
                                 "size": f["TransferSize"], "offset": f["ByteOffset"],
                                 "disk": f"Disk {f['DiskNumber']}"}
    if name == "DiskIO/FlushBuffers":
        return "disk_io", {"end_ns": time_ns, "duration_ns": elapsed_ns, "op": "flush"}
    if name == "Memory/HardFault":
        return "faults", who | {"time_ns": time_ns - elapsed_ns, "duration_ns": elapsed_ns, "path": f["FileName"],
                                "offset": f["ReadOffset"], "address": f["VirtualAddress"]}
    if name == "PerfInfo/Sample":
        return "samples", who | {"time_ns": time_ns, "cpu": f["ProcessorNumber"], "weight_ns": 1_000_000}
    if name in ("Process/Start", "Process/Stop", "Process/DCStart", "Process/DCStop"):
        when = {"Start": {"start_ns": time_ns}, "Stop": {"end_ns": time_ns, "exit_code": f["ExitStatus"]}}.get(op, {})
        return "processes", when | {"pid": f["PID"], "process": f["ImageFileName"], "command_line": f["CommandLine"],
                                    "session_id": "" if f["SessionID"] == -1 else f["SessionID"]}
    if group == "Thread":
        return "threads", who | {"start_ns" if op == "Start" else "end_ns": time_ns}
    if group == "Image" and "ImageSize" in f:
        when = {"Load": {"start_ns": time_ns}, "Unload": {"end_ns": time_ns}}.get(op, {})
        return "modules", when | {"address": f["ImageBase"], "size": f["ImageSize"], "path": f["FileName"]}
    if group in ("TcpIp", "UdpIp") and "Copy" not in op:
        ends = ("local_port", "remote_port") if name.startswith("UdpIp/Recv") else ("remote_port", "local_port")
        size = {"size": f["size"]} if op[:4] in ("Send", "Recv") else {}
        return "network", size | {"time_ns": time_ns, "pid": f["PID"], ends[0]: f["dport"], ends[1]: f["sport"]}
    if group == "SystemConfig":
        # It cuts these, reads them at the wrong place, or replaces them with what it knows of the process.
        odd = {"PID", "TID", "PName", "ProceNum", "DataLen", "Spare", "HyperThreadingFlag", "ProcessName", "IRQNum",
               "PhysicalAddr", "PdoName"}
        return "events", {"time_ns": time_ns, "name": name} | {key: f[key] for key in f.keys() - odd if f[key] != ""}
    return None, None


@pytest.mark.outside_files
@pytest.mark.parametrize("name", ["net.4.5.2.x64", "net.4.5.x86"])
def test_baselines_of_traceevent(trace_at, tmp_path, name):
    text = (WINDOWS / f"perfview/{name}.baseline.txt").read_text(encoding="utf-8-sig")
    trace = trace_at(tmp_path / "t.wtr")
    trace_at(WINDOWS / f"perfview/{name}.etl.zip").run("merge", "-o", trace.path)
    where = {"events": "where provider = 'Windows Kernel'"}
    tables = {table: trace.json("sql", f"select * from {table} {where.get(table, '')}")
              for table in ("disk_io", "faults", "samples", "processes", "threads", "modules", "network", "events")}
    for row in tables["events"]:
        row.update(json.loads(row["fields"] or "{}"))
    checked = 0
    for event in baseline_events(text):
        table, wanted = expected_row(*event)
        checked += bool(table)
        assert not table or any(all(same(row.get(key), value) for key, value in wanted.items())
                                for row in tables[table]), (event[1], wanted)
    assert checked > 100

    theirs = {name: int(count) for name, count in
              re.findall(r"^COUNT (?:Windows Kernel/|KernelTraceControl/(?=ImageID))(\S+):(\d+)", text, re.M)}
    ours = collections.Counter(row["name"] for row in tables["events"])
    records = facts(trace)
    for event, count in theirs.items():
        if event not in ("PerfInfo/Sample", "SysConfig/Opcode(37)"):
            assert int(records.get(f"records.{event}", ours[event])) == count, event
    assert len(tables["samples"]) == theirs["PerfInfo/Sample"]
    assert len(tables["disk_io"]) == sum(theirs[f"DiskIO/{op}"] for op in ("Read", "Write", "FlushBuffers"))
    assert len(tables["faults"]) == theirs["Memory/HardFault"]
    assert sum(bool(row["start_ns"]) for row in tables["modules"]) == theirs["Image/Load"]
    repeats = 2 if name == "net.4.5.x86" else 0  # one image is unloaded three times in a row
    assert sum(bool(row["end_ns"]) for row in tables["modules"]) == theirs["Image/Unload"] - repeats
    assert len(tables["network"]) == sum(count for event, count in theirs.items() if re.match("...Ip/[^T]", event))
    assert sum(row["stack"].startswith("[incomplete]") for row in tables["samples"]) < 0.2 * len(tables["samples"])
    assert all(row["stack"] for row in tables["disk_io"] if row["op"] == "read")


GROUPS = {"EventTraceEvent": 0, "DiskIO": 1, "PageFault": 2, "Process": 3, "FileIO": 4, "Thread": 5, "Tcplp": 6,
          "Registry": 9, "PerfInfo": 0x0F, "Image": 0x14, "StackWalk": 0x18}


def address_of(number, port):
    return f"{socket.inet_ntoa(struct.pack('<I', number))}:{socket.ntohs(port)}"


def expected_of_payload(kind, opcode, f):
    """A query about a trace with this payload at 1 ms, and its row."""
    if kind == "Process" and opcode < 5:
        return "pid from processes", (f["ProcessId"],)
    if kind == "Image" and opcode < 11:
        return "address, size from modules", (f["BaseAddress"], f["ModuleSize"])
    if kind == "Thread" and opcode < 5 and f["ProcessId"]:
        return "pid, tid from threads", (f["ProcessId"], f["TThreadId"])
    if kind == "Thread" and opcode == 36:
        side = "New" if f["NewThreadId"] else "Old"
        return "tid, priority from priorities", (f[f"{side}ThreadId"], f[f"{side}ThreadPriority"])
    if kind == "Thread" and opcode == 50:
        return "tid from threads where tid <> 12", (f["TThreadId"],)
    if kind == "PerfInfo" and opcode == 46:
        return "tid, address from samples", (f["ThreadId"], f["InstructionPointer"])
    if kind == "PerfInfo" and "Routine" in f:
        return "elapsed_ns, number from interrupts", (1_000_000, f.get("Vector"))
    if kind == "DiskIO" and "HighResResponseTime" in f:
        return "duration_ns, offset, size, tid from disk_io", (
            min(f["HighResResponseTime"], MS) * 100, f.get("ByteOffset"), f.get("TransferSize", 0),
            f.get("IssuingThreadId", 12))
    if kind == "PageFault" and opcode not in (14, 98, 99):
        return "address, offset, tid from faults", (f["VirtualAddress"], f.get("ReadOffset"), f.get("TThreadId", 12))
    if kind == "PageFault" and opcode == 98:
        return "address, size, pid from vm", (f["BaseAddress"], f["RegionSize"], f["ProcessId"])
    if kind == "Tcplp" and opcode != 18:
        return "pid, coalesce(size, 0), remote, local from network", (
            f["PID"], f["size"], address_of(f["daddr"], f["dport"]), address_of(f["saddr"], f["sport"]))
    if kind == "Registry" and opcode not in (22, 23, 25, 34, 35):
        path = f["KeyName"] and ("?\\" if f["KeyHandle"] else "") + f["KeyName"]
        return "duration_ns, result & 0xffffffff, path from config_access", (1_000_000, f["Status"], path or None)
    if kind == "FileIO" and "TTID" in f:
        return "tid, asked_size, coalesce(target, path) from file_io", (
            f["TTID"], f.get("IoSize"), f.get("OpenPath") or (f["FileName"] if opcode > 78 else None))
    return None, None


def record_of(case):
    """At 1 ms. One that says when it began does so at 0, which is tick 1."""
    payload = bytes.fromhex(case["payload_hex"])
    if case["fields"].get("InitialTime"):
        assert payload[:8] == struct.pack("<q", case["fields"]["InitialTime"])
        payload = struct.pack("<q", 1) + payload[8:]
    return kernel(1 + MS, GROUPS[case["cls"]], case["opcode"], payload, version=case["version"],
                  width=case["pointer_size"], pid=8, tid=12)


@pytest.mark.outside_files
def test_payloads_of_libtrace(etl):
    groups = collections.defaultdict(list)
    for case in map(json.loads, (WINDOWS / "libtrace/kernel-payloads.jsonl").read_text().splitlines()):
        query, answer = expected_of_payload(case["cls"], case["opcode"], case["fields"])
        # The paths that some give to a file would pass to the others.
        groups[query, case["cls"] == "FileIO" and case["opcode"] in (64, 79, 80)].append((case, answer))
    rest = [case for case, _ in groups.pop((None, False))]
    assert sum(map(len, groups.values())) > 110
    for (query, _), cases in groups.items():
        trace = etl(header(1), *(buffer([record_of(case)]) for case, _ in cases))
        assert set(select(trace, f"select {query}")) == {answer for _, answer in cases}, query

    trace = etl(header(1), *(buffer([record_of(case)], cpu) for cpu, case in enumerate(rest)))
    rows = select(trace, "select cpu, fields from events")
    assert len(rows) > 20 and not warnings(trace)
    for cpu, text in rows:
        assert "etw_payload" not in text, rest[cpu]["name"]
        for key, value in json.loads(text).items():
            assert rest[cpu]["fields"].get(key.replace("ID", "Id"), plain(value)) == plain(value), rest[cpu]["name"]


def test_every_header_has_its_time_and_payload(etl):
    perfinfo = bytes.fromhex("b4bf1dce7e13a64d87b03f59aa102cbc")

    def classic(ticks, kind, text, extra=b""):
        rest = struct.pack("<BBHIIq", 34, 0, 0, 0, 0, ticks) + perfinfo + bytes(8) + extra + text
        return padded(struct.pack("<HBB", 4 + len(rest), kind, 0xC0) + rest)

    message = padded(struct.pack("<HBBHH16sqII", 40, 0, 0x90, 7, 0x2A, bytes(range(16)), 8, 12, 8))
    trace = etl(header(), buffer([
        mark(1, "system", width=4), mark(2, "compact", header=COMPACT),
        mark(3, "counters", header=PERFINFO, counters=3),
        classic(4, 10, b"classic\0"), classic(5, 21, b"instance\0", bytes(24)),
        kernel(6, 0x0F, 34, wide("é\U0001F600\ud800")), message]))
    assert marks(trace) == [(100, "system"), (200, "compact"), (300, "counters"), (400, "classic"), (500, "instance"),
                            (600, "é\U0001F600\ufffd")]
    assert select(trace, "select time_ns, pid, tid from events") == [(800, 8, 12)]


@pytest.mark.parametrize("clock, time_ns", [({"frequency": 3_000_000}, 2_000_000_000), ({"clock": 2}, 600_000_000),
                                            ({"clock": 3, "mhz": 1500}, 4_000_000)])
def test_clocks(etl, clock, time_ns):
    assert marks(etl(header(10 ** 15, **clock), buffer([mark(10 ** 15 + 6_000_000, "a")]))) == [(time_ns, "a")]


def test_cpus_are_merged_in_time_order(etl):
    trace = etl(header(), buffer([process(5, 1, 100, b"second.exe", key=2), thread(5, 1, 100, 104)], 300),
                buffer([process(1, 1, 100, b"caf\xe9.exe"), thread(1, 1, 100, 104)], compressed=True),
                buffer([sample(2, 104, 1), sample(6, 104, 1)], 1, compressed=True),
                buffer([thread(3, 2, 100, 104), process(4, 2, 100, b"", 0xC0000005)]))
    assert select(trace, "select process from samples") == [(r"caf\xe9.exe",), ("second.exe",)]
    assert select(trace, "select exit_code from processes") == [(0xC0000005,), (None,)]


def huffman(*codes):
    """Every symbol has nine bits."""
    bits = "".join(codes).ljust(sum(map(len, codes)) // 16 * 16 + 48, "0")
    return b"\x99" * 256 + b"".join(struct.pack("<H", int(bits[at:at + 16], 2)) for at in range(0, len(bits), 16))


def test_the_three_formats_of_compression(etl):
    record = mark(1, "abc" * 5, header=PERFINFO)
    start = record[:19]  # and then 12 bytes from 3 before, and a zero
    lznt1 = b"\0" + start[:8] + b"\0" + start[8:16] + b"\x08" + start[16:] + struct.pack("<HB", 2 << 11 | 9, 0)
    for number, stored in {
        2: struct.pack("<H", 0xB000 + len(lznt1) - 1) + lznt1,
        3: struct.pack("<I", 1 << 12) + start + struct.pack("<HBB", 2 << 3 | 7, 2, 0),
        4: huffman(*(f"{byte:09b}" for byte in start), f"{256 + 16 + 9:09b}", "1", "0" * 9),
    }.items():
        first = header()[:44] + bytes([number]) + header()[45:]
        for kept, expected in (stored, [(100, "abc" * 5)]), (stored[:-8], []):
            fields = struct.pack("<II44xH18x", 72 + len(kept), 72 + len(record), 0x40)
            assert marks(etl(first, fields + kept)) == expected, number


def test_a_ring_begins_with_its_oldest_buffer_and_is_described_as_it_stops(etl):
    rundown = [process(9500, 4, 100, b"app.exe"), thread(9500, 4, 100, 104), image(9500, 4, 100, PROGRAM, "app.exe"),
               kernel(9500, 0x0F, 74, struct.pack("<III", 0, 1250, 1250))]
    trace = etl(header(mode=2), buffer([mark(9300, "c"), *rundown], sequence=52),
                buffer([mark(9000, "a"), sample(9000, 104, PROGRAM + 16)], sequence=50),
                buffer([mark(9200, "b")], 1, sequence=51))
    assert marks(trace) == [(0, "a"), (20_000, "b"), (30_000, "c")]
    assert select(trace, "select process, module, weight_ns from samples") == [("app.exe", "app.exe", 125_000)]
    assert select(trace, "select cpu, time_ns, duration_ns from lost") == [(1, 0, 20_000)]


def test_a_process_has_its_session(etl):
    trace = etl(header(1), buffer([process(1, 3, 4, b"System", session=0xFFFFFFFF), process(1, 3, 8, b"a", session=0),
                                   process(MS, 1, 12, b"b", session=2), process(2 * MS, 2, 12, b"b", session=2),
                                   thread(3 * MS, 1, 16, 20)]))
    assert select(trace, "select pid, session_id from processes order by 1") == [(4, None), (8, 0), (12, 2), (16, None)]

    def sessions(action, kind):
        command = [trace.command("xperf")[0], "xperf", "-i", trace.path, "-a", action]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        rows = [[cell.strip() for cell in line.split(",")] for line in lines]
        headings, *rows = (row for row in rows if kind in row)
        return [row[headings.index("SessionID")] for row in rows]

    assert sessions("process", "Process") == ["-1", "0", "2", "-1"]
    assert sessions("dumper", "P-Start") == sessions("dumper", "P-End") == ["2"]


def test_losses_are_listed(etl):
    trace = etl(header(lost=7), buffer([mark(10, "a")]), buffer([mark(30, "b")], flags=2))
    assert select(trace, "select time_ns, duration_ns, count from lost") == [(1000, 2000, None), (3000, 0, 7)]
    assert "dropped 7 events" in warnings(trace)


def test_a_cut_or_damaged_file_gives_what_is_intact(etl):
    first, second, third = (buffer([mark(ticks, "a"), mark(ticks + 1, "b")]) for ticks in (1, 3, 5))
    for parts, count, warning in [
        ([first, second[:130]], 3, "cut short"), ([first, second[:30]], 2, "cut short"), ([first], 2, "cut short"),
        ([first, buffer([mark(3, "a")], compressed=True)[:-9]], 2, "cut short"),
        ([first, b"\x99" * BUFFER_BYTES, third], 4, "damaged bytes"),
        ([first, second[:114] + b"\x55\x55" + second[116:], third], 5, "buffers are damaged"),
        ([first, buffer([mark(1 << 60, "a"), mark(4, "b")]), third], 5, "far outside"),
    ]:
        trace = etl(header(buffers=4, seconds=1), *parts)
        assert (len(marks(trace)), warning in warnings(trace)) == (count, True), warning
    assert not warnings(etl(header(), first, bytes(3 * BUFFER_BYTES)))


def test_what_is_unsupported_is_named(etl):
    assert "clock type 9" in etl(header(clock=9)).error("report", status=1)
    assert "header is cut short" in etl(header()[:200]).error("report", status=1)
    unknown = header()[:44] + b"\7" + header()[45:]
    assert "compression format 7" in etl(unknown, buffer([mark(1, "a")], compressed=True)).error("report", status=1)


def test_the_files_of_a_recording_are_read_together(etl, trace_at, tmp_path):
    user = etl(header(500, start=WALL_START + 400), buffer([sample(600, 104, PROGRAM + 16)]), name="user.etl")
    system = etl(header(), buffer(TASKS), name="kernel.etl")
    user.run("merge", system.path, user.path, "-o", tmp_path / "all.wtr")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for part in (user, system):
            archive.write(part.path, part.path.name)
    for name in ("all.wtr", "all.zip"):
        assert select(trace_at(tmp_path / name), "select time_ns, thread, module from samples") == [
            (60_000, "main", "app.exe")]
    other = etl(header(boot=5), name="other.etl")
    assert "different boots" in user.error("merge", other.path, "-o", tmp_path / "no.wtr", status=1)


@pytest.mark.outside_files
def test_images_get_their_pdbs_from_another_file(trace_at):
    rows = select(trace_at(WINDOWS / "perfview/diaghub-etls.zip"),
                  "select build_id from modules where module = 'ntdll.dll'")
    assert len(rows) > 100 and all(re.fullmatch(r"w?ntdll\.pdb/[0-9A-F]{33}", build_id) for build_id, in rows)


def test_halves_of_stacks_and_cached_keys_are_joined(etl):
    def definition(ticks, opcode, *addresses):
        return kernel(ticks, 0x18, opcode, struct.pack(f"<{len(addresses) + 1}Q", 77, *addresses))

    trace = etl(header(), buffer([
        *TASKS, sample(10, 104, KERNEL + 16), walk(11, 10, 100, 104, KERNEL + 16, KERNEL + 33),
        sample(20, 104, KERNEL + 48), walk(21, 20, 100, 104, KERNEL + 48),
        sample(40, 104, PROGRAM), walk(41, 40, 100, 104, 77, opcode=38), definition(45, 35, PROGRAM + 1, NTDLL + 2),
        sample(50, 104, PROGRAM), walk(51, 50, 100, 104, 77, opcode=38), sample(60, 104, PROGRAM + 5),
        image(70, 2, 100, PROGRAM, r"C:\app.exe"), image(71, 10, 100, PROGRAM, r"C:\new.dll"),
        sample(80, 104, PROGRAM + 5), sample(81, 0, KERNEL), sample(82, 0, KERNEL + 7, flags=1),
        definition(90, 36, PROGRAM + 3, PROGRAM + 10),
    ]), buffer([sample(10, 108, PROGRAM + 9), walk(30, 10, 100, 104, PROGRAM + 65, NTDLL + 2)], 1))
    user = "ntdll.dll+0x1;app.exe+0x40"
    assert stacks(trace, "samples") == [
        f"{user};ntoskrnl.exe+0x20;ntoskrnl.exe+0x10", "[incomplete];app.exe+0x9", f"{user};ntoskrnl.exe+0x30",
        "ntdll.dll+0x1;app.exe+0x1", "[incomplete];app.exe+0x9;app.exe+0x3", "[incomplete];app.exe+0x5",
        "[incomplete];new.dll+0x5", "[incomplete];ntoskrnl.exe+0x7"]


def test_a_key_stands_for_a_bounded_number_of_frames(etl):
    frames = kernel(20, 0x18, 36, struct.pack("<2001Q", 77, *[PROGRAM + 1] * 2000))
    trace = etl(header(), buffer([*TASKS, sample(10, 104, PROGRAM), walk(11, 10, 100, 104, 77, opcode=38), frames],
                                 size=0))
    assert stacks(trace, "samples")[0].split(";") == ["[incomplete]", *["app.exe+0x0"] * 511, "app.exe+0x1"]


WAITS = "select tid, wait_ns, ready_ns, state, waker_tid, priority from switches where time_ns = 50000000"


def test_a_wait_has_its_waker_and_the_stack_where_it_goes_on(etl):
    trace = etl(header(), buffer([
        *TASKS, switch(1, 0, 104), switch(10 * MS, 104, 0), switch(50 * MS, 0, 104, priority=10),
        walk(50 * MS, 50 * MS, 100, 104, PROGRAM + 16, NTDLL + 2), switch(60 * MS, 104, 0, state=4),
    ]), buffer([switch(1, 0, 108), ready(40 * MS, 104, header=PERFINFO), switch(45 * MS, 108, 0)], 1))
    assert select(trace, WAITS) == [(104, 30_000_000, 10_000_000, "sleeping", 108, 10)]
    assert "ntdll.dll+0x1;app.exe+0x10" in stacks(trace, "switches")
    assert "saver" in trace.text("why", "--process", "app.exe")


def batch(ticks, first_ticks, *packets):
    table = struct.pack("<q16I16B", first_ticks, 104, 108, *[0] * 14, 8, 8, *[0] * 14)
    return kernel(ticks, 5, 37, table + b"".join(packets), header=PERFINFO)


def test_waits_are_measured_without_ready_thread_events(etl):
    trace = etl(header(), buffer([*TASKS, switch(5 * MS, 0, 104), switch(10 * MS, 104, 0), switch(30 * MS, 0, 104)]))
    assert select(trace, "select wait_ns, ready_ns, waker_tid from switches where tid = 104") == [
        (5_000_000, 0, None), (20_000_000, 0, None)]
    assert "no wake-ups" in warnings(trace)


def test_compact_switches(etl):
    def full(delta, index, code):
        return struct.pack("<II", 3 | delta << 2, index | code << 4 | 8 << 10)

    lite = struct.pack("<I", 2 | 2 << 6 | 41 << 9 | 10 * MS << 15)
    trace = etl(header(), buffer([
        *TASKS, batch(20 * MS, 1, struct.pack("<H", 0), full(10 * MS - 1, 0, 6)),
        batch(70 * MS, 10 * MS, struct.pack("<I", 1 | 40 * MS << 2), lite),
        batch(80 * MS, 70 * MS, full(20 * MS, 0, 6)),
    ]), buffer([ready(40 * MS, 104, pid=100, tid=108)], 1))
    assert select(trace, WAITS) == [(104, 30_000_000, 10_000_000, "sleeping", 108, 10)]
    assert select(trace, "select run_ns from switches where time_ns = 50000000") == [(10_000_000,)]
    assert "1 of 3 Thread/CompCS records are implausible" in warnings(trace)
    assert select(trace, "select count(*) from events") == [(1,)]


def test_an_isr_is_taken_out_of_the_dpc_that_it_interrupts(etl):
    trace = etl(header(), buffer([
        *TASKS, switch(1, 0, 104),
        kernel(130, 0x0F, 67, struct.pack("<qQBHx", 120, KERNEL + 16, 1, 81), header=PERFINFO),
        kernel(200, 0x0F, 68, struct.pack("<qQ", 100, KERNEL + 32), header=PERFINFO),
        kernel(300, 0x0F, 68, struct.pack("<qQ", 400, KERNEL), header=PERFINFO)]))
    assert select(trace, "select name, elapsed_ns, duration_ns, tid, function from interrupts order by time_ns") == [
        ("DPC", 10_000, 9000, 104, "ntoskrnl.exe+0x20"), ("ISR", 1000, 1000, 104, "ntoskrnl.exe+0x10")]
    assert "1 of 2 PerfInfo/DPC" in warnings(trace)


def test_files_and_keys_get_names_that_come_later(etl):
    def record(ticks, group, opcode, form, *values, name=None):
        payload = struct.pack("<" + form, *values) + (wide(name) if name is not None else b"")
        return kernel(ticks, group, opcode, payload, version=3 if group == 4 else 2, pid=100, tid=104)

    trace = etl(header(), buffer([
        *TASKS, record(10, 4, 64, "QQIIII", 1, 50, 104, 1 << 24, 0, 0, name=r"\a\gone"),
        record(12, 4, 76, "QQI", 1, 0, 0xC0000034),
        record(20, 4, 67, "QQQQIII", 4096, 1, 51, 60, 104, 100, 0), record(25, 4, 76, "QQI", 1, 70, 0),
        record(30, 4, 35, "Q", 60, name=r"\a\old"),
        record(40, 4, 71, "QQQQII", 2, 52, 60, 0, 104, 10),
        record(41, 4, 80, "QQQQII", 2, 52, 60, 0, 104, 10, name=r"\b"),
        record(50, 9, 14, "qIIQ", 45, 0, 0, 90, name="Colour"),
        record(60, 9, 25, "qIIQ", 0, 0, 0, 90, name=r"\REGISTRY\X"),
        record(60, 4, 36, "Q", 60, name=r"\a\new")]))
    columns = "op, path, target, duration_ns, size, error, unfinished"
    assert select(trace, f"select {columns} from file_io order by time_ns") == [
        ("open", r"\a\gone", None, 200, None, "ENOENT", 0), ("read", r"\a\old", None, 500, 70, None, 0),
        ("rename", r"\a\new", r"\b", 2000, None, None, 1), ("write", r"\REGISTRY\X\Colour", None, 500, None, None, 0)]
    assert select(trace, "select folder, call, changes from config_access") == [(r"\REGISTRY\X", "RegSetValue", 1)]


def test_a_drive_replaces_only_its_own_volume(etl):
    def volume(device, drive):
        payload = wide(device) + wide(drive)
        guid = uuid.UUID("9b79ee91-b5fd-41c0-a243-4248e266e9d0").bytes_le
        return padded(struct.pack("<HBBBBHIIq16s8x", 48 + len(payload), 20, 0xC0, 35, 0, 0, 0, 0, 1, guid) + payload)

    images = [image(1, 3, 100, PROGRAM * (at + 2), rf"\Device\Volume{number}\a.dll")
              for at, number in enumerate([1, 10, 2])]
    volumes = [volume(r"\Device\Volume1", "C:"), volume("\\Device\\Volume2\\", "")]
    trace = etl(header(), buffer([TASKS[0], *images, *volumes]))
    assert select(trace, "select path from modules order by path") == [
        (r"C:\a.dll",), (r"\Device\Volume10\a.dll",), (r"\Device\Volume2\a.dll",)]


def test_heaps_and_virtual_memory(etl):
    def record(ticks, group, opcode, form, *values):
        return kernel(ticks, group, opcode, struct.pack("<" + form, *values), pid=100, tid=104)

    trace = etl(header(), buffer([
        *TASKS, record(10, 16, 33, "QQQI", 1, 24, 800, 1), record(11, 16, 33, "QQQI", 2, 40, 1600, 1),
        record(12, 16, 33, "QQQI", 1, 50, 803, 1), record(20, 16, 34, "QQQQQI", 1, 2400, 800, 64, 24, 1),
        record(30, 16, 36, "QQI", 1, 2400, 1), record(40, 16, 35, "Q", 2),
        record(50, 2, 98, "QQII", 0x10000, 0x3000, 100, 0x3000),
        record(60, 2, 99, "QQII", 0x10000, 0x1000, 100, 0x4000)]))
    assert select(trace, "select size, time_ns, freed_ns from heap order by time_ns") == [
        (24, 1000, 2000), (40, 1100, 4000), (64, 2000, 3000)]
    assert "1 of 3 Heap/Alloc" in warnings(trace)
    assert select(trace, "select size, freed_ns, tid from vm order by size") == [
        (0x1000, 6000, 104), (0x2000, None, 104)]


def test_what_was_not_recorded_is_said_in_the_words_of_windows(etl):
    trace = etl(header(clock=2), buffer([*TASKS, sample(20 * MS, 104, KERNEL)]))
    assert "CSWITCH" in trace.text("report") and "CSWITCH" in trace.error("why", status=1)
    command = [trace.command("xperf")[0], "xperf", "-i", trace.path, "-a", "tracestats", "-a", "cswitch"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "SystemTime" in text and "100.00" not in text


@pytest.mark.outside_files
def test_xperf_actions_read_windows_traces(trace_at):
    trace = trace_at(WINDOWS / "perfview/net.4.5.2.x64.etl.zip")
    command = [trace.command("xperf")[0], "xperf", "-i", trace.path, "-a", "sysconfig", "-a", "diskio", "-summary",
               "-util"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert ", Disk 0" in text.replace("  ", " ") and "Disk Disk" not in text
    assert "6.2.9200" in text and r"C:\Windows" in text and re.search(r"Dhcp +: svchost", text)
