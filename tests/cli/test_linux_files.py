"""perf.data, ftrace's text and trace.dat: public files, and small ones whose every answer is known."""
import gzip
import json
import random
import struct
import zlib
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared/data/linux"
MS = 1_000_000


@pytest.fixture
def opened(tmp_path, trace_at):
    def write(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return trace_at(path)

    return write


def sql(trace, query):
    return [tuple(row.values()) for row in trace.json("sql", query)]


def warnings(trace):
    return trace.run("sql", "select 1").stderr


def listed_files():
    for line in (SHARED / "SOURCES.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) > 4 and cells[1].startswith(("perf-data/", "ftrace/")):
            yield SHARED / cells[1], cells[4]


@pytest.mark.outside_files
def test_public_files_have_their_listed_counts(trace_at):
    checked = 0
    for path, holds in listed_files():
        facts = {name.split(":")[-1].removeprefix("records."): value
                 for name, value in sql(trace_at(path), "select name, value from stats where name not like 'samples%'")}
        assert int(facts["events"]) > 0
        for count, what, *_ in (part.split() + [""] for part in holds.split(";")[0].split(", ")):
            if count.isdigit():
                assert int(facts[{"samples": "SAMPLE", "CPUs": "cpus"}.get(what, what)]) == int(count), (path, what)
                checked += 1
    assert checked > 20


# perf.data

(IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGISTERS, STACK, WEIGHT, SOURCE,
 IDENTIFIER) = (1 << bit for bit in range(17))
KERNEL, USER, KERNEL_TEXT = 2**64 - 128, 2**64 - 512, 0xffffffff81000000
USUAL = IP | TID | TIME | CHAIN | CPU | PERIOD | IDENTIFIER


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text):
    return text.encode().ljust(len(text) // 8 * 8 + 8, b"\0")


class Event:
    """Writes the records of one of perf's events."""

    def __init__(self, fields=USUAL, kind=1, config=0, number=1, size=128):
        self.fields, self.number = fields, number
        read_format, sample_id_all, hardware_index = 0b11111, 1 << 18, 1 << 17
        attr = struct.pack("<II", kind, size) + words(config, MS, fields, read_format, sample_id_all, 0, 0, 0,
                                                      hardware_index, 0b111)
        self.attr = attr.ljust(size, b"\0")[:size]

    def chosen(self, *parts):
        return b"".join(part for bit, part in parts if self.fields & bit)

    def sample(self, ms, chain=(USER, 0x1010, 0x1021), tid=7, misc=2, period=MS):
        number = words(self.number)
        return record(9, self.chosen(
            (IDENTIFIER, number), (IP, words(chain[1])), (TID, words(tid << 32 | tid)), (TIME, words(ms * MS)),
            (ADDR, words(0x99)), (ID, number), (STREAM_ID, number), (CPU, words(3)), (PERIOD, words(period)),
            (READ, words(2, *[9] * 8)), (CHAIN, words(len(chain), *chain)), (RAW, struct.pack("<II", 4, 0)),
            (BRANCHES, words(1, 9, 9, 9, 9)), (REGISTERS, words(2, 9, 9, 9)), (WEIGHT, words(9)),
            (SOURCE, words(9))), misc)

    def other(self, kind, body, ms=0, misc=2, tid=7):
        number = words(self.number)
        return record(kind, body + self.chosen((TID, words(tid << 32 | tid)), (TIME, words(ms * MS)), (ID, number),
                                               (STREAM_ID, number), (CPU, words(3)), (IDENTIFIER, number)), misc)

    def mmap(self, path, start=0x1000, ms=0, offset=0, misc=2):
        return self.other(1, words(7 << 32 | 7, start, 0x1000, offset) + padded(path), ms, misc)

    def comm(self, name, ms=0, misc=0):
        return self.other(3, words(7 << 32 | 7) + padded(name), ms, misc)


def piped(events, *records):
    return b"PERFILE2" + words(16) + b"".join([record(64, e.attr + words(e.number)) for e in events] + list(records))


def seekable(event, *records, finished=True):
    data, table = b"".join(records), event.attr + words(104, 1 * 8)
    return (b"PERFILE2" + words(104, len(table), 112, len(table), 112 + len(table), len(data) * finished, *[0] * 6)
            + words(event.number) + table + data)


STACK_TEXT = "app!app+0x20;app!app+0x10"


def test_any_choice_of_fields_and_any_attr_size(opened):
    pick = random.Random(1)
    optional = [ADDR, READ, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGISTERS, WEIGHT, SOURCE, IDENTIFIER]
    for size in 96, 104, 112, 120, 128, 136, 144, 200:
        for fields in sum(pick.sample(optional, 4)), sum(pick.sample(optional, 9)):
            event = Event(IP | TID | TIME | CHAIN | fields, size=size)
            records = event.comm("app"), event.mmap("/none/app"), event.sample(9), event.sample(5)
            trace = opened(piped([event], *records) if size % 16 else seekable(event, *records))
            assert sql(trace, "select time_ns, cpu, process, weight_ns, stack from samples") == [
                (time_ns, 3 if fields & CPU else None, "app", MS, STACK_TEXT) for time_ns in (0, 4 * MS)], fields


@pytest.mark.parametrize("where", [IDENTIFIER, ID | ADDR | STREAM_ID])
def test_only_one_event_is_cpu_time(opened, where):
    fields = USUAL & ~IDENTIFIER | where
    faults, clock = Event(fields, config=2, number=5), Event(fields, number=6)
    trace = opened(piped([faults, clock], clock.mmap("/none/app"), faults.sample(1), clock.sample(2), faults.sample(3)))
    assert sql(trace, "select time_ns from samples") == [(MS,)]
    assert sql(trace, "select provider, name, stack, count(*) from events") == [("perf", "page-faults", STACK_TEXT, 2)]


def test_mappings_follow_forks_and_execs_by_time(opened):
    event = Event()
    fork = event.other(7, struct.pack("<4iQ", 8, 7, 8, 7, 0), ms=2)
    trace = opened(piped([event], event.comm("app"), event.mmap("/none/app"), event.sample(6), event.sample(7, tid=8),
                         event.mmap("/none/next", ms=5), event.comm("next", ms=4, misc=1 << 13), fork, event.sample(1)))
    assert sql(trace, "select pid, process, module from samples") == [(7, "app", "app"), (7, "next", "next"),
                                                                      (8, "app", "app")]


def test_kernel_is_named_from_the_cache_of_another_boot(opened, tmp_path):
    event, folder = Event(), tmp_path / ".debug/.build-id/ab" / ("ab" * 19)
    folder.mkdir(parents=True)
    (folder / "kallsyms").write_text("ffffffff9a000000 T _text\nffffffff9a000100 T work\nffffffff9a000200 T rest\n")
    listed = record(67, struct.pack("<i", -1) + b"\xab" * 20 + bytes(4) + padded("[kernel.kallsyms]"), misc=1)
    trace = opened(piped([event], listed, event.mmap("[kernel.kallsyms]_text", KERNEL_TEXT, offset=KERNEL_TEXT, misc=1),
                         event.sample(1, (KERNEL, KERNEL_TEXT + 0x110), misc=1)))
    assert trace.lines("sql", "select stack from samples", HOME=str(tmp_path))[1] == "kernel!work"
    assert "ffffffff" not in trace.text("report", "dump").lower()


def zstd_block(data):
    return (len(data) << 3).to_bytes(3, "little") + data


@pytest.mark.parametrize("wrap", [lambda part: record(81, part),
                                  lambda part: record(83, words(len(part)) + part + b"xx")], ids=["first", "second"])
def test_a_record_can_lie_across_compressed_ones(opened, wrap):
    event = Event()
    data = b"".join(event.sample(ms) for ms in range(1, 11))
    frame = b"\x28\xb5\x2f\xfd\0\x50"
    trace = opened(piped([event], wrap(frame + zstd_block(data[:333])), wrap(zstd_block(data[333:]))))
    assert (sql(trace, "select count(*) from samples"), warnings(trace)) == ([(10,)], "")


def test_switch_records_and_losses(opened):
    event, out, preempted = Event(), 1 << 13, 3 << 13
    switches = [event.other(14, b"", ms, misc)
                for ms, misc in ((1, 0), (3, out), (8, 0), (9, preempted), (11, 0), (12, out))]
    trace = opened(piped([event], *switches, event.other(2, words(1, 42), ms=20)))
    assert sql(trace, "select wait_ns, ready_ns, run_ns from switches limit 2 offset 1") == [
        (5 * MS, 0, MS), (0, 2 * MS, MS)]
    assert sql(trace, "select time_ns, duration_ns, cpu, count from lost") == [(11 * MS, 8 * MS, 3, 42)]


def test_a_loss_that_perf_sums_up_counts_once(opened):
    event = Event()
    trace = opened(piped([event], event.sample(1), event.other(2, words(1, 5), ms=3), event.sample(9),
                         event.other(13, words(7))))
    assert sorted(sql(trace, "select count, duration_ns from lost")) == [(2, 8 * MS), (5, 2 * MS)]


def test_cut_and_unfinished_perf_files(opened):
    event = Event()
    samples = [event.sample(ms) for ms in range(1, 6)]
    for content, count in ((seekable(event, *samples)[:-3], 4), (seekable(event, *samples, finished=False), 5),
                           (piped([event], *samples)[:-3], 4)):
        trace = opened(content)
        assert sql(trace, "select count(*) from samples") == [(count,)]
        assert "cut short" in warnings(trace)
        assert sql(trace, "select time_ns, reason from lost") == [((count - 1) * MS, "the file is cut short")]


def test_a_folder_of_perf_record_threads(trace_at, tmp_path):
    event = Event()
    for name, content in (("data", seekable(event, event.comm("app"))), ("data.0", event.sample(3)), ("data.1", b""),
                          ("data.2", event.sample(1) + event.sample(4))):
        (tmp_path / name).write_bytes(content)
    assert sql(trace_at(tmp_path), "select time_ns, process from samples") == [
        (0, "app"), (2 * MS, "app"), (3 * MS, "app")]


@pytest.mark.outside_files
def test_samples_that_seek_their_period_add_no_time(trace_at):
    one_thread = trace_at(SHARED / "perf-data/perf.data.piped.header_features_aligned-6.12")
    (used_ns, elapsed_ns), = sql(one_thread, "select sum(weight_ns), max(time_ns) - min(time_ns) from samples")
    assert elapsed_ns / 2 < used_ns <= elapsed_ns


def test_samples_of_other_events_weigh_their_periods(opened):
    faults, migrations = Event(config=2), Event(config=4, number=2)
    records = [faults.comm("app"), faults.mmap("/none/app"), faults.sample(1, period=1), faults.sample(2, period=1),
               faults.sample(3, (USER, 0x1030, 0x1021), period=98)]
    trace = opened(piped([faults], *records))
    assert trace.rows("self total", "report", "events", "--by", "function") == [(98, 98), (2, 2), (0, 100)]
    assert trace.rows("period count", "report", "events", "--by", "stack") == [(98, 1), (2, 2)]
    assert [line.split()[-1] for line in trace.lines("export", "--to", "folded")] == ["98", "2"]
    assert json.loads(trace.text("export", "--to", "speedscope"))["profiles"][0]["endValue"] == 100
    assert trace.lines("report")[-1].endswith("events --by function")

    both = opened(piped([faults, migrations], *records, migrations.sample(4, period=7)))
    assert "--where \"name = 'page-faults'\"" in both.error("report", "flame", "--folded")
    assert both.rows("count", "report", "flame", "--of", "events", "--where", "name = 'cpu-migrations'") == [(7,)]


@pytest.mark.parametrize("content, cause", [
    (b"app 7 [001] 12.755934:     250000 cpu-clock:ppp:\n\t1010 f+0x4 (/app)\n", "open the perf.data itself"),
    (b'{"$schema":"https://www.speedscope.app/file-format-schema.json"}', "speedscope"),
    (b"\x7fELF" + bytes(60), "it is a program"),
    (gzip.compress(b"PERFILE2" + bytes(200), mtime=0), "unpack it first"),
    (b"Nettrace\x14\0\0\0", "dotnet-trace convert"),
    (b"2ELIFREP" + bytes(200), "big-endian"), (b"PERFILE2" + words(104, 2**60), "describes no events"),
    (b"\x17\x08\x44tracing6\0\x01\x08\0\0\x10\0", "big-endian"),
    (b"\x17\x08\x44tracing8\0\0\x08\0\x10\0\0", "version 8"),
    (b"\x17\x08\x44tracing7\0\0\x08\0\x10\0\0lz4\0\0", "'lz4'"), (b"# tracer: function_graph\n", "function_graph"),
    (b"# tracer: nop\n", "no events")])
def test_what_cannot_be_read_is_named(opened, content, cause):
    assert cause in opened(content).error("report", status=1)


# ftrace

KERNEL_LINES = """# tracer: nop
# entries-in-buffer/entries-written: 17/17   #P:2
 <idle>-0 (-------) [000] d..2. 5.000000: sched_switch: {}
 a b-1-11 (     10) [000] ...1. 5.001000: tracing_mark_write: B|10|draw
 a b-1-11 (     10) [000] ...1. 5.002000: tracing_mark_write: B|10|inner
 a b-1-11 (     10) [000] ...1. 5.003000: tracing_mark_write: E|10
 a b-1-11 (     10) [000] ...1. 5.003000: tracing_mark_write: C|10|depth|2.5
 a b-1-11 (     10) [000] ..... 5.004000: block_rq_issue: 8,16 WS 4096 () 2048 + 8 [a b-1]
 a b-1-11 (     10) [000] d..2. 5.005000: sched_switch: {}
 a b-1-11 (     10) [000] d..2. 5.005001: <stack trace>
 => trace_event_raw_event_sched_switch
 => __schedule+0x10/0x20
 => submit [disk]
 <idle>-0 (-------) [000] d..2. 5.012000: sched_switch: {}
 a b-1-11 (     10) [000] ...1. 5.013000: tracing_mark_write: E
 a b-1-11 (     10) [000] ...1. 5.014000: tracing_mark_write: half way
 a b-1-11 (     10) [000] ...1. 5.015000: odd_thing: name=two words size=-3 at=ffff888012345678
 <idle>-0 (-------) [001] d..1. 5.001000: cpu_idle: state=2 cpu_id=1
 <idle>-0 (-------) [001] d..1. 5.007000: cpu_idle: state=4294967295 cpu_id=1
 <idle>-0 (-------) [001] ..s1. 5.007000: softirq_entry: vec=4 [action=BLOCK]
 <idle>-0 (-------) [001] d.H1. 5.007500: irq_handler_entry: irq=24 name=nvme0 q1
 <idle>-0 (-------) [001] d.H1. 5.008000: irq_handler_exit: irq=24 ret=handled
 <idle>-0 (-------) [001] ..s1. 5.009000: block_rq_complete: 8,16 WS () 2048 + 8 [-5]
 <idle>-0 (-------) [001] d.s2. 5.010000: sched_wakeup: {}
 <idle>-0 (-------) [001] ..s1. 5.011000: softirq_exit: vec=4 [action=BLOCK]
"""
ARRIVES = "prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=a b-1 next_pid=11 next_prio=110"
LEAVES = "prev_comm=a b-1 prev_pid=11 prev_prio=110 prev_state=D ==> next_comm=swapper/0 next_pid=0 next_prio=120"
LONG = KERNEL_LINES.format(ARRIVES, LEAVES, ARRIVES, "comm=a b-1 pid=11 prio=110 target_cpu=000")
SHORT = KERNEL_LINES.format("swapper/0:0 [120] R ==> a b-1:11 [110]", "a b-1:11 [110] D ==> swapper/0:0 [120]",
                            "swapper/0:0 [120] R ==> a b-1:11 [110]", "a b-1:11 [110] CPU:000")


def test_tracepoints_become_our_events(opened):
    trace = opened(LONG)
    assert warnings(trace) == ""
    assert sql(trace, "select name, duration_ns, depth from events where kind = 'span' order by time_ns") == [
        ("draw", 12 * MS, 0), ("inner", MS, 1)]
    assert sql(trace, "select name, value, pid from counters") == [("depth", 2.5, 10)]
    assert sql(trace, "select time_ns, text from marks") == [(14 * MS, "half way")]
    assert sql(trace, "select op, disk, offset, size, duration_ns, result, tid from disk_io") == [
        ("write", "8:16", 2048 * 512, 4096, 5 * MS, -5, 11)]
    assert sql(trace, "select cpu, duration_ns from cpu_idle") == [(1, 6 * MS)]
    assert sql(trace, "select kind, name, duration_ns from interrupts order by time_ns") == [
        ("softirq", "BLOCK", 3.5 * MS), ("irq", "nvme0 q1", MS // 2)]
    (fields,), = sql(trace, "select fields from events where name = 'odd_thing'")
    assert (json.loads(fields) if isinstance(fields, str) else fields) == {"name": "two words", "size": -3, "at": "#1"}


@pytest.mark.parametrize("content", [
    LONG, SHORT, "\ufeff" + LONG.replace("\n", "\r\n"),
    b"capturing trace... done\nTRACE:\n" + zlib.compress(LONG.encode()),
    f'<html><title>Android System Trace</title>\n<script class="trace-data">\n{LONG}</script></html>',
], ids=["kernel", "trace-cmd", "windows", "atrace", "systrace"])
def test_each_form_of_text_gives_the_same_wait(opened, content):
    assert sql(opened(content), "select thread, pid, state, wait_ns, ready_ns, waker_kind, priority, stack "
                                "from switches where stack is not null") == [
        ("a b-1", 10, "blocked", 5 * MS, 2 * MS, "softirq", 110, "disk!submit;kernel!__schedule")]


def test_without_wakeups_no_time_is_said_to_be_in_the_run_queue(opened):
    trace = opened(f"b-1 [001] 1.0: x: n=1\n<idle>-0 [000] 1.2: sched_switch: {ARRIVES}\n"
                   f"a-11 [000] 1.3: sched_switch: {LEAVES}\n<idle>-0 [000] 1.7: sched_switch: {ARRIVES}\n")
    assert sql(trace, "select state, wait_ns, ready_ns from switches where tid = 11") == [
        (None, 200 * MS, 0), ("blocked", 400 * MS, 0)]
    assert "no wake-ups" in warnings(trace)


def test_a_cpu_whose_start_was_overwritten_did_not_run_one_thread_until_then(opened):
    trace = opened("# tracer: nop\n# entries-in-buffer/entries-written: 2/900   #P:2\n"
                   f"b-1 [001] 1.0: x: n=1\na-11 [000] 9.0: sched_switch: {LEAVES}\n")
    assert sql(trace, "select time_ns, duration_ns from lost where cpu = 0") == [(0, 8000 * MS)]
    assert sql(trace, "select run_ns from switches where tid = 11") == [(None,)]


def test_lost_and_unreadable_lines_are_reported(opened):
    trace = opened("a-1 [001] 1.0: x: n=1\nCPU:1 [LOST 9 EVENTS]\na-1 [001] 1.5: x: n=2\nrubbish\na-1 [001] 1.7: x: n")
    assert sql(trace, "select time_ns, duration_ns, cpu, count from lost") == [(0, 500 * MS, 1, 9),
                                                                               (700 * MS, 0, None, None)]
    assert "cut short" in warnings(trace) and "left out: 1" in warnings(trace)


@pytest.mark.parametrize("promised, lost", [(2, 0), (3, 1)])
def test_the_header_tells_whether_a_last_line_without_an_end_is_the_last(opened, promised, lost):
    trace = opened(f"# tracer: nop\n# entries-in-buffer/entries-written: {promised}/{promised}   #P:2\n"
                   "a-1 [001] 1.0: x: n=1\na-1 [001] 1.5: x: n=2")
    assert sql(trace, "select count(*) from lost") == [(lost,)]
    assert ("cut short" in warnings(trace)) == bool(lost)


FORMAT = b"""name: knock
ID: 9
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int door;\toffset:8;\tsize:4;\tsigned:1;

print fmt: "%d %s", 1 / 0, __print_symbolic(REC->door, { 1, "front" }, { 2 % 0, "odd" })
"""


def sized(data, form="<Q"):
    return struct.pack(form, len(data)) + data


def ring_page():
    """Three knocks: at its start, 2^27 + 5 ns later, and after something discarded, in the form for long records."""
    def knock(door):
        return struct.pack("<HBBii", 9, 0, 0, 7, door)

    def head(kind, delta, *more):
        return struct.pack(f"<{1 + len(more)}I", delta << 5 | kind, *more)

    data = head(3, 0) + knock(1) + head(30, 2, 1) + head(3, 3) + knock(5)
    data += head(29, 1, 8, 0) + head(0, 9, 16) + knock(6)
    return (words(1000, len(data)) + data).ljust(4096, b"\0")


def trace_dat(version):
    start = b"\x17\x08\x44tracing%d\0\0\x08\0\x10\0\0" % version
    groups, names = struct.pack("<I", 1) + b"house\0" + struct.pack("<I", 1) + sized(FORMAT), sized(b"7 guest\n")
    if version == 6:
        start += (b"header_page\0" + words(0) + b"header_event\0" + words(0) + bytes(4) + groups + bytes(8) + names
                  + struct.pack("<I", 1) + b"flyrecord\0")
        return start + words(len(start) + 16, 4096) + ring_page()

    def packed(data):
        return struct.pack("<II", len(zlib.compress(data)), len(data)) + zlib.compress(data)

    start += b"zlib\0\0"
    body, options = b"", b""
    for option, data in (18, packed(groups)), (21, packed(names)), (3, struct.pack("<I", 1) + packed(ring_page())):
        offset = len(start) + 8 + len(body)
        cpus = b"\0local\0" + struct.pack("<IIIQQ", 4096, 1, 0, offset + 16, len(data)) if option == 3 else b""
        body += struct.pack("<HHI", option, 1, 0) + sized(data)
        options += struct.pack("<H", option) + sized(words(offset) + cpus, "<I")
    options += b"\0\0" + sized(words(0), "<I")
    return start + words(len(start) + 8 + len(body)) + body + bytes(8) + sized(options)


@pytest.mark.parametrize("version", [6, 7])
def test_trace_dat(opened, version):
    assert opened(trace_dat(version)).rows("time_ns provider name thread door", "table", "events", "--show",
                                           "time_ns,provider,name,thread,door") == [
        (0, "house", "knock", "guest", "front"), (2**27 + 5, "house", "knock", "guest", 5),
        (2**27 + 15, "house", "knock", "guest", 6)]


def test_cut_trace_dat(opened):
    trace = opened(trace_dat(6)[:-4096 + 60])
    assert sql(trace, "select count(*) from events") == [(2,)]
    assert "cut short" in warnings(trace)
