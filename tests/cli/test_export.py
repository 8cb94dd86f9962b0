"""Exports to each format, reads the result as its own tools would, and looks for secrets in redacted ones."""
import ctypes
import gzip
import json
import os
import re
import subprocess
from collections import Counter

import pytest

MS = 1000000
PROGRAM = r"""
process pid=10 name=game origin=existing
thread process=1 tid=10 name=game origin=existing
thread process=1 tid=11 name=loader origin=existing
binary kind=elf name=game path=/opt/game build_id=abcd
frame binary=1 address=0x1234
symbol frame=1 depth=0 function=main file=/src/main.c line=7
symbol frame=1 depth=1 function=inlined file=/src/util.h line=3
stack parent=0 frame=1
thread_state cpu=0 thread=2 state=running
sample 1ms thread=2 weight_ns=1000001 stack=2
sample 2ms thread=3 weight_ns=2ms stack=[incomplete];game!load
sample 3ms thread=3 weight_ns=4ms
heap_change 1ms thread=2 op=malloc address=0x10 size=100 stack=2
heap_change 2ms thread=2 op=malloc address=0x90 size=30 stack=2
heap_change 3ms thread=2 op=free frees=1 address=0x10
event 3ms thread=2 provider=game name=hit fields="{\"damage\":5,\"by\":\"\\\"\xff\"}"
event 4ms duration_ns=3ms thread=2 provider=game name=inner kind=span fields="not json"
event 4ms duration_ns=3ms thread=2 provider=game name=outer kind=span
event 8ms duration_ns=6000001 thread=2 provider=game name=frame kind=frame
event 9ms duration_ns=4ms thread=3 provider=function name=load subject=game kind=call
counter 2ms name=game:score value=12 unit=count process=1
mark 5ms text="level 2"
checkpoint 10ms
"""


@pytest.fixture(scope="module")
def program(make_trace):
    return make_trace(PROGRAM)


@pytest.fixture
def export(tmp_path, trace_at):
    def run(trace, name, *arguments):
        trace.run("export", "-o", tmp_path / name, *arguments)
        return trace_at(tmp_path / name)

    return run


def pprof(exported, *arguments):
    command = ["go", "tool", "pprof", "-symbolize=none", *arguments, exported.path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def folded(lines):
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}


def without_modules(weights):
    return sum((Counter({re.sub(r"[^;]*!", "", stack.partition(";")[2]): weight}) for stack, weight in weights.items()),
               Counter())


def pprof_stacks(exported):
    weights = Counter()
    for block in re.split(r"-+\+-+\n", pprof(exported, "-traces", "-unit=ns"))[1:-1]:
        lines = [line.strip().removesuffix(" (inline)") for line in block.splitlines() if ":  " not in line]
        weight, lines[0] = lines[0].split(maxsplit=1)
        weights[";".join(reversed(lines))] += int(weight.removesuffix("ns"))
    return weights


def speedscope_stacks(exported):
    file, weights = json.loads(exported.path.read_bytes()), Counter()
    for profile in file["profiles"]:
        assert profile["endValue"] == sum(profile["weights"]) and profile["unit"] == "nanoseconds"
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            weights[";".join(file["shared"]["frames"][frame]["name"] for frame in stack)] += weight
    return weights


@pytest.mark.parametrize("which, options", [
    ("server", []), ("server", ["--of", "waits", "--range", "200ms..600ms"]), ("server", ["--process", "client"]),
    ("server", ["--where", "function = 'high'", "--redact"]), ("program", []), ("program", ["--of", "spans"])])
def test_profiles_hold_the_flame_graph(request, export, which, options):
    trace = request.getfixturevalue(which)
    lines = trace.lines("report", "flame", "--folded", *[option for option in options if option != "--redact"])
    assert export(trace, "a.folded", *options).path.read_text().splitlines() == lines != []
    assert pprof_stacks(export(trace, "a.pb.gz", *options)) == without_modules(folded(lines))
    assert speedscope_stacks(export(trace, "a.speedscope.json", *options)) == without_modules(folded(lines))


def test_pprof_has_lines_mappings_labels_and_the_values_of_a_heap(export, program):
    raw = pprof(export(program, "a.pprof", "--of", "heap"), "-raw")
    assert "alloc_objects/count alloc_space/bytes[dflt] inuse_objects/count inuse_space/bytes" in raw
    assert re.search(r"2 +130 +1 +30: 1 \n +pid:\[10\] process:\[game\] thread:\[game\] tid:\[10\]", raw)
    assert re.search(r"0x1234 M=1 inlined /src/util.h:3\b.*\n +main /src/main.c:7\b", raw)
    assert "/opt/game abcd [FN][FL][LN][IN]" in raw


def test_chrome_trace_has_the_states_of_threads(export, server):
    events = json.loads(export(server, "a.json", "--tid", 10, "--range", "50ms..420ms").path.read_text())["traceEvents"]
    assert [(each["name"], each["ts"], each["dur"], each.get("args")) for each in events if each["ph"] == "X"] == [
        ("running", 50000, 50000, {"cpu": 0}), ("sleeping", 100000, 300000, {"woken_by": "saver", "waker_tid": 11}),
        ("ready", 400000, 20000, None)]
    assert {(each["pid"], each["tid"]) for each in events} == {(10, 10)}


def test_chrome_trace_comes_back(export, program):
    back = export(program, "a.json.gz")
    assert json.loads(gzip.decompress(back.path.read_bytes()))["traceEvents"]
    for query in ["time_ns, duration_ns, process, thread, tid, provider, name, subject, kind, depth, fields ->> "
                  "'damage' from events where provider != 'thread_state' and name != 'inner' order by 1, name",
                  "time_ns, tid, weight_ns, stack from samples", "time_ns, name, value, unit, pid from counters",
                  "* from marks", "value from stats where name = 'duration_ns'"]:
        assert back.json("sql", f"select {query}") == program.json("sql", f"select {query}") != []


def test_a_range_as_a_trace(export, server, program):
    part = export(server, "a.wtr", "--range", "200ms..750ms")
    for arguments in (["flame", "--folded"], ["flame", "--folded", "--waits"]):
        assert part.lines("report", *arguments) == server.lines("report", *arguments, "--range", "200ms..750ms")
    part = export(program, "b.wtr", "--range", "3500us..6ms")
    assert sorted(part.rows("name time_ns duration_ns unfinished", "table", "events")) == [
        ("frame", 0, 2500000, 1), ("inner", 0, 500000, 0), ("load", 1500000, MS, 1), ("outer", 0, 500000, 0)]
    assert part.rows("value", "table", "counters") == [(12,)]


HOLDER = """
process pid=10 name=kept origin=existing
process pid=20 name=gone origin=existing
process pid=30 name=doubted origin=existing
thread process=1 tid=10 origin=existing
thread process=2 tid=20 origin=existing
thread process=3 tid=30 origin=existing
heap_change 1ms thread=2 op=malloc address=0x10 size=1 stack=app!early
heap_change 1ms thread=2 op=new address=0x20 size=2 stack=app!leak
heap_change 1ms thread=2 op=malloc address=0x30 size=3
heap_change 1ms thread=2 op=malloc address=0x40 size=4
heap_change 1ms thread=3 op=malloc address=0x10 size=5
heap_change 1ms thread=4 op=malloc address=0x10 size=6
heap_gap 2ms process=3
heap_change 2ms thread=2 op=free frees=1 address=0x30
heap_change 2ms thread=2 op=realloc frees=1 address=0x40
heap_change 2ms thread=2 op="failed realloc" address=0x40
vm_change 1ms thread=2 op=mmap address=0x1000 size=0x3000 kind=file path=/data offset=0 stack=app!map
vm_change 2ms thread=2 op=munmap old_address=0x1000 old_size=0x1000
vm_change 3ms thread=2 op=mremap old_address=0x3000 old_size=0x1000 address=0x9000 size=0x2000
process_end 4ms process=2 exit_code=0
heap_change 6ms thread=2 op=free frees=1 address=0x10
heap_change 7ms thread=2 op=malloc address=0x50 size=7
vm_change 8ms thread=2 op=munmap old_address=0x2000 old_size=0x1000
checkpoint 10ms
"""


def test_a_range_keeps_the_memory_that_is_held_at_its_start(export, make_trace):
    whole = make_trace(HOLDER)
    part = export(whole, "a.wtr", "--range", "5ms..")
    for table, columns, count in ("heap", "", 4), ("vm", "kind path offset", 2):
        columns = f"process op address size class impact outstanding stack {columns}"
        asked = columns, "table", table, "--sort", "address"
        assert part.rows(*asked) == whole.rows(*asked, "--range", "5ms..", "--where", "pid = 10")
        assert len(part.rows(*asked)) == count
    assert part.rows("time_ns freed_ns lifetime_ns", "table", "heap", "--where", "size = 1") == [(None, MS, None)]


def test_a_trace_keeps_the_names_that_were_found(export, make_trace, tmp_path):
    (tmp_path / "app.c").write_text("int main(void)\n{ return 0; }\n")
    subprocess.run(["cc", "-g", "-Wl,--build-id=0x" + "ab" * 20, "app.c", "-o", "app"], cwd=tmp_path, check=True)
    address = re.search(r"(\w+) T main", subprocess.check_output(["nm", tmp_path / "app"], text=True))[1]
    trace = make_trace(f"binary kind=elf name=app build_id={'ab' * 20}\nframe binary=1 address=0x{address}\n"
                       "naming binary=1\nstack frame=1\nsample 1ms weight_ns=1ms stack=2\ncheckpoint 2ms\n")
    assert trace.rows("line", "table", "samples") == [(None,)]
    for options in ([], ["--redact"]):
        named = export(trace, "a.wtr", "--symbols", tmp_path / "app", *options)
        assert named.rows("function line", "table", "samples") == [("main", 2)]
    assert named.rows("file", "table", "samples", "--symbols", tmp_path / "app")[0][0].startswith("/name1/")


def test_a_filtered_trace_says_nothing_of_the_others(export, server):
    part = export(server, "a.wtr", "--process", "client")
    assert part.lines("report", "flame", "--folded") == server.lines("report", "flame", "--folded", "--pid", 20)
    assert not re.search("daemon|saver|high|draw", part.text("report", "dump"))


def test_output_is_private_and_never_the_input(export, server, tmp_path):
    (tmp_path / "a.json").write_text("older")
    assert export(server, "a.json").path.stat().st_mode & 0o777 == 0o600
    os.link(server.path, tmp_path / "same.wtr")
    assert "would overwrite" in server.error("export", "-o", tmp_path / "same.wtr")
    assert "no heap" in server.error("export", "--to=pprof", "--of=heap", "-o", tmp_path / "a.json", status=1)
    assert json.loads((tmp_path / "a.json").read_text())
    assert "--to" in server.error("export", "-o", tmp_path / "a.out")
    assert "speedscope" in server.error("export", "--to", "speedscop")
    assert "timeline" in server.error("export", "--to", "chrome", "--of", "waits")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "same.wtr"]


PRIVATE = r"""
fact name=host value=SECREThost.SECRETdomain.example
fact name=command value="tool --token SECRET"
fact name=SECRETfact value=SECRET
fact name=import_warning_1 value="SECRET.etl is cut"
fact name=kernel value=6.1-SECREThost
fact name=cpus value=2
process pid=10 name="sshd: SECRETann" origin=existing command_line="tool SECRET" cgroup=/user.slice/SECRET
thread process=1 tid=10 name="to 10.77.77.1" origin=existing
thread_name 1ms thread=2 name=SECRETbob@mail.example
binary kind=elf name=tool path=/home/SECRETann/tool build_id=abcd
frame binary=1 address=0x10
symbol frame=1 depth=0 function=main file="C:\\Users\\SECRETcarl\\a b SECRET\\main.c" line=7
symbol frame=1 depth=1 function="py::run:/srv/SECRET dir/SECRET.py:12"
symbol frame=1 depth=2 function="f (SECRETdir/x.py:3)"
symbol frame=1 depth=3 function="g https://SECRET.example/x?SECRET"
symbol frame=1 depth=4 function="net/http.(*conn).serve"
symbol frame=1 depth=5 function=backup_secretcarl
stack parent=0 frame=1
sample 1ms thread=2 weight_ns=1ms stack=2
file_operation 1ms duration_ns=1 thread=2 op=read path=/SECRET/a.SECRET size=1
file_operation 2ms duration_ns=1 thread=2 op=read path=/SECRET/SECRET.txt size=2 asked_path=SECRET target=SECRET
file_operation 3ms duration_ns=1 thread=2 op=read path=/SECRET/SECRET.txt size=4
file_operation 4ms duration_ns=1 thread=2 op=read path="\\REGISTRY\\USER\\S-1-5-21-7777777-1\\SECRET" size=8
disk_io 1ms duration_ns=1 thread=2 op=read path=/SECRET volume=SECRET-root
fault 1ms thread=2 path=/SECRET
vm_change 1ms thread=2 op=mmap address=0x1000 size=4096 path=/SECRET
throttle 1ms thread=2 cgroup=/SECRET
network 1ms thread=2 op=send local=10.77.77.2:1 remote=10.77.77.3:2 remote_host=10.77.77.3
ipc 1ms thread=2 op=send local=/run/SECRET remote=@SECRET
event 1ms thread=2 provider=input name=focus subject=SECRET
event 2ms duration_ns=1ms thread=2 provider=app name="open ~/SECRET" kind=span
event 3ms thread=2 provider=app name="logon S-1-5-21-7777777-1"
event 4ms thread=2 provider=app name=e fields="{\"n\":5,\"s\":\"SECRET\",\"o\":{\"SECRET\":1},\"b\":[7777777]}"
event 4ms thread=2 provider=app name=e fields="{\"daddr\":7777777,\"/SECRET\":1}"
event 5ms thread=2 provider=app name=e fields=SECRET
counter 1ms name="free /mnt/SECRET" value=1
mark 1ms text=SECRET
checkpoint 10ms
"""


@pytest.fixture(scope="module")
def private(make_trace):
    return make_trace(PRIVATE)


def unpacked(trace):
    """The file and each of its Zstandard frames, which also hold the strings that no event refers to."""
    zstd, room, parts = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 20), [trace]
    for start in re.finditer(rb"\x28\xb5\x2f\xfd", trace):
        frame = trace[start.start():]
        size = zstd.ZSTD_findFrameCompressedSize(frame, ctypes.c_size_t(len(frame)))
        length = zstd.ZSTD_decompress(room, ctypes.c_size_t(len(room)), frame, ctypes.c_size_t(max(size, 0)))
        parts.append(room.raw[:max(length, 0)])
    assert b"net/http" in b"".join(parts)
    return b"".join(parts)


@pytest.mark.parametrize("name", ["a.pb.gz", "a.json", "a.speedscope.json", "a.folded", "a.wtr"])
def test_redaction_leaves_no_secret(export, private, name):
    def contents(*options):
        exported = export(private, name, *options)
        if name.endswith(".wtr"):
            return exported.text("report", "dump").encode() + unpacked(exported.path.read_bytes())
        return gzip.decompress(exported.path.read_bytes()) if name.endswith(".gz") else exported.path.read_bytes()

    secret = re.compile(rb".{0,40}(secret|7777777|10\.77).{0,20}", re.IGNORECASE)
    assert secret.search(contents())
    redacted = contents("--redact")
    assert not secret.search(redacted)
    assert b"net/http.(*conn).serve" in redacted and b"main" in redacted


def test_redaction_within_names(export, trace_at, tmp_path):
    kept = ["kworker/0:1", "Face::add", "operator-", "a - b", "-[View draw]", "f<int, -1>"]
    hidden = ["train --key secret", "cc -I/secret", "to [2001:db8::5ec]:443", "$HOME/secret", "f secret/App.vue:12"]
    (tmp_path / "in.json").write_text(json.dumps(
        [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": at, "dur": 1} for at, name in enumerate(kept + hidden)]))
    names = [name for name, in export(trace_at(tmp_path / "in.json"), "a.wtr", "--redact").rows(
        "name", "sql", "select name from events order by time_ns")]
    assert names[:len(kept)] == kept
    assert [re.sub(r"(?<=text|name)\d+", "", name) for name in names[len(kept):]] == [
        "train text", "cc text", "to [text]:443", "name/name", "f name/name:12"]


def test_a_redacted_trace_still_groups_by_file(export, private):
    redacted = export(private, "a.wtr", "--redact")
    files = redacted.rows("path folder size", "table", "file_io", "--group", "path, folder",
                          "--show", "sum(size) as size")
    assert [size for _, _, size in files] == [8, 6, 1]
    assert files[1][0].endswith(".txt") and files[1][1] == files[2][1]
    assert redacted.rows("n", "sql", "select n from events where n") == [(5,)]
    assert redacted.rows("line", "table", "samples") == private.rows("line", "table", "samples")
