"""xperf's actions, on a trace whose every answer is known."""
import csv
import io
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

MACHINE = r"""
fact name=cpus value=2
fact name=kernel value=6.1.0-test
fact name=host value=box
fact name=cpu_model value="Abacus <9>"
fact name=memory_bytes value=4096
fact name=disk.vda value="1 GiB, rotational"
fact name=sample_hz value=1000
fact name=start_time value=2024-05-31T13:45:00.250000Z
fact name=start_since_boot_ns value=60000000000
process pid=10 parent_pid=1 name=app origin=existing command_line="app -x" cgroup=/system.slice/app.service
process 100ms pid=20 parent_pid=10 creator=1 name=child origin=fork command_line=child
thread process=1 tid=10 name=app origin=existing
thread 100ms process=2 tid=20 name=child origin=fork
binary kind=elf name=app path=/bin/app
mapping process=1 binary=1 address=0x400000 size=4096
thread_state cpu=0 thread=2 state=running
thread_state 100ms cpu=1 thread=3 state=new
priority thread=2 priority=120
switch 150ms cpu=1 prev=1 next=3 state=ready
switch 500ms cpu=0 prev=2 next=1 state=sleeping stack=app!main;libc.so.6!read
wakeup 1200ms cpu=1 wakee=2 thread=3 context=thread stack=child!main;libc.so.6!write
switch 1250ms cpu=0 prev=1 next=2 state=ready
thread_end 1500ms thread=3
process_end 1500ms process=2 exit_code=3
switch 1500ms cpu=1 prev=3 next=1 state=dead
sample 100ms cpu=0 thread=2 weight_ns=100ms stack=app!main;app!walk;app!walk;app!leaf
sample 200ms cpu=0 thread=2 weight_ns=100ms stack=app!main;app!walk;app!leaf
sample 300ms cpu=0 thread=2 weight_ns=100ms stack=app!main;libc.so.6!memcpy
sample 1400ms cpu=1 thread=3 weight_ns=200ms stack=child!main
interrupt 310ms duration_ns=3us own_ns=3us cpu=0 thread=2 kind=irq name=eth0 number=24 handler=e1000!e1000_intr
interrupt 320ms duration_ns=10ms own_ns=10ms cpu=0 thread=2 kind=softirq name=NET_RX handler=kernel!net_rx_action
interrupt 1900ms duration_ns=1us own_ns=1us cpu=1 thread=1 kind=irq module=kernel function=sysvec
syscall 1260ms duration_ns=770ms thread=2 name=read result=5 stack=app!main;libc.so.6!read
disk_io 420ms duration_ns=10ms queue_ns=0 is_request=1 issued=1 thread=2 op=write disk=vda offset=0 size=512 path=/log
disk_io 430ms duration_ns=30ms queue_ns=0 is_request=1 issued=1 thread=2 op=read disk=vda offset=8192 size=4096 path=/db
file_operation 50ms duration_ns=2ms is_config=1 thread=2 op=open path=/etc/app.conf result=3
file_operation 60ms duration_ns=1ms is_config=1 thread=2 op=read path=/etc/app.conf size=9 result=9
file_operation 70ms duration_ns=1ms thread=2 op=read path=/db size=9 result=9
fault 80ms duration_ns=4ms hard=1 thread=2 address=0x400010 kind=file path=/bin/app offset=16
fault 90ms duration_ns=1us thread=2 address=0x900000 kind=anonymous
vm_change 10ms duration_ns=1us thread=2 op=mmap address=0x10000 size=8192 kind=anonymous stack=app!main;app!grow
vm_change 20ms duration_ns=1us thread=2 op=munmap old_address=0x10000 old_size=4096
heap_change 10ms thread=2 op=malloc address=0x100 size=2048 stack=app!main;app!leak;libc.so.6!malloc
heap_change 20ms thread=2 op=malloc address=0x1100 size=4096 stack=app!main;app!churn;libc.so.6!malloc
heap_change 30ms thread=2 op=free frees=1 address=0x1100
network 40ms thread=2 op=send protocol=tcp local=[::1]:80 local_port=80 remote_host=::2 remote_port=9 size=7
event 45ms duration_ns=5ms thread=2 cpu=0 provider=Shop name=Order kind=span fields="{\"id\":1,\"n\":2}"
mark 700ms text=ready
checkpoint 2s
"""

NASTY = '=cmd|<b>"x",@y;+z\n&'
QUOTED = NASTY.replace('"', '\\"').replace("\n", "\\n")
HOSTILE = re.sub(r"\b(name|path|text|command_line|disk|provider)=(?!cpus|kernel|host|disk\.|start|cpu_model)"
                 r'("[^"]*"|\S+)', lambda match: f'{match[1]}="{QUOTED}"', MACHINE)
HOSTILE = HOSTILE.replace("value=box", f'value="{QUOTED}"')
HOSTILE = HOSTILE.replace("app!leaf", "app!=a<b>,=c").replace("e1000!", "=e,=f!")

EVERY_ACTION = [
    "dumper", "tracestats -detail stack", "process -thread -image -vm -withcmdline", "process -tree -withcmdline",
    "profile -util -detail -freq", "cswitch -avail -process -thread", "readythread -counts -list -stacks",
    "diskio -util -counts -summary -detail", "filename", "hardfault", "pagefault -detail", "dpcisr", "registry",
    "heap", "heap -stacks", "virtualalloc -frames", "marks", "sysconfig",
]


def xperf(trace, line, status=0, cwd=None):
    command = [trace.command("")[0], "xperf", "-i", trace.path, *line.split()]
    done = subprocess.run(command, capture_output=True, timeout=60, cwd=cwd, text=True)
    assert done.returncode == status, done.stderr
    return done


def cells(text):
    return [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), strict=True)]


@pytest.fixture(scope="module")
def machine(make_trace):
    return make_trace(MACHINE)


@pytest.fixture(scope="module")
def rows(machine):
    return lambda line: cells(xperf(machine, line).stdout)


def dumped(lines):
    """The rows after the header, each by the names that the header gives its columns."""
    end = lines.index(["EndHeader"])
    names = {row[0]: row for row in lines[1:end]}
    found = []
    for row in lines[end + 4:]:
        header = names[re.sub(r"^Shop/Order", "Provider/Task", row[0])]
        found.append(dict(zip(["Type", *header[1:]], row, strict=True)) | {"row": row[0]})
    return found


def test_dumper_has_every_event_in_order(rows):
    lines = rows("")
    assert lines[0] == ["BeginHeader"]
    assert lines[lines.index(["EndHeader"]) + 1][0] == "OS Version: 6.1.0-test"
    events = dumped(lines)
    times = [int(event["TimeStamp"]) for event in events]
    assert times == sorted(times)

    def of(kind, columns):
        return [tuple(event[name] for name in columns.split("|")) for event in events if event["row"] == kind]

    process = "Process Name ( PID)"
    assert of("P-DCStart", f"{process}|Command Line") == [("app (  10)", "app -x")]
    assert of("P-End", "TimeStamp|ParentPID|Status") == [("1500000", "10", "0x00000003")]
    assert of("CSwitch", f"New {process}|NPri|TmSinceLast|WaitTime|Old TID|OldState|InSwitchTime|CPU")[2:] == [
        ("app (  10)", "120", "750000", "50000", "0", "Ready", "-1", "0"),
        ("Idle (   0)", "-1", "-1", "-1", "20", "Terminated", "1350000", "1")]
    assert of("ReadyThread", "ThreadID|Rdy TID|InDPC") == [("20", "10", "0")]
    assert of("SampledProfile", "Image!Function")[2] == ("libc.so.6!memcpy",)
    stacks = of("Stack", "TimeStamp|ThreadID|No.|Image!Function")
    assert [frame for frame in stacks if frame[0] == "1250000"] == [
        ("1250000", "10", "1", "libc.so.6!read"), ("1250000", "10", "2", "app!main")]
    assert of("SysCallEnter", "TimeStamp|Image!Function") + of("SysCallExit", "TimeStamp|Status") == [
        ("490000", "read"), ("1260000", "0x00000005")]
    assert of("DiskReadInit", "IrpPtr") == of("DiskRead", "IrpPtr")
    assert of("DiskRead", "IOSize|ElapsedTime|FileName") == [("0x00001000", "30000", "/db")]
    assert of("FileIoCreate", "TimeStamp|FileName") == [("48000", "/etc/app.conf")]
    assert of("DPC", "ElapsedTime|Image!Function") == [("10000", "kernel!net_rx_action")]
    assert of("Interrupt", "Vector|Image!Function") == [("24", "e1000!e1000_intr"), ("-1", "kernel!sysvec")]
    assert of("TcpSend", "Transfer Size|Local IPv4 Addr|Local IPv4 Port") == [("7", "::1", "80")]
    assert of("HeapAlloc", "Size") == [("0x00000800",), ("0x00001000",)]
    assert of("Shop/Order/win:Start", "TimeStamp|Fields") == [("40000", '{"id":1,"n":2}')]
    assert of("Linux/priority", "priority") == [("120",)]


def test_dumper_options(rows):
    whole = dumped(rows("-a dumper"))
    assert dumped(rows("-a dumper -range 1.2s 1260000")) == [
        event for event in whole if 1200000 <= int(event["TimeStamp"]) < 1260000]
    assert [event["row"] for event in dumped(rows("-a dumper -provider shop"))] == [
        "Shop/Order/win:Start", "Shop/Order/win:Stop"]
    assert ["Stack", "200000", "10", "app!leaf", "app!walk", "app!main"] in rows("-target machine")


def test_dumper_agrees_with_the_table_of_switches(trace_at, machine, tmp_path):
    trace = trace_at(tmp_path / "simulated.wtr")
    simulate = machine.command("")[0].parent / "tests/simulate"
    trace.path.write_bytes(subprocess.check_output([simulate, "30000", "20", "10", "10"]))
    lines = xperf(trace, "-tle").stdout.splitlines()
    switches = [line.split(", ") for line in lines[lines.index("EndHeader"):] if line.lstrip().startswith("CSwitch,")]
    seen = {(int(row[1]), int(row[3]), int(row[6]), int(row[7])) for row in switches}
    expected = trace.rows("t tid gap ready", "sql", """
        SELECT time_ns / 1000 AS t, tid, (wait_ns + ready_ns) / 1000 AS gap, ready_ns / 1000 AS ready
        FROM switches WHERE switch_out_ns > 0 AND cpu IS NOT NULL AND state <> 'new'""")
    assert len(expected) > 5000 and set(expected) <= seen


def test_tracestats(machine):
    text = xperf(machine, "-a tracestats -detail -timespan actual").stdout
    for line in ["Total # Lost Buffers : 0", "Total # Lost Events  : 0",
                 "Boot time            : 2024/05/31:13:44:00.25",
                 "End time (UTC)       : 2024/05/31:13:45:02.2500000 (+ 0:00:00:02.0000000)",
                 "Last event           : 1900000"]:
        assert line in text
    assert ["4", "sample", "SampledProfile"] in cells(text) and ["1", "Shop", "Order"] in cells(text)


def test_lost_events_need_tle(make_trace):
    trace = make_trace(MACHINE + "lost 1s duration_ns=1ms cpu=0 count=7 affects=1")
    assert "Total # Lost Events  : 7" in xperf(trace, "-a tracestats").stdout
    refused = xperf(trace, "-a marks", status=1)
    assert "-tle" in refused.stderr and not refused.stdout
    assert "ready" in xperf(trace, "-tle -tti -a marks").stdout


def test_process(rows):
    assert [row[:3] + row[4:6] + row[8:] for row in rows("-a process -withcmdline")[1:]] == [
        ["MIN", "MAX", "Process", "app (  10)", "1", "app -x"],
        ["100000", "1500000", "Process", "child (  20)", "10", "child"]]
    assert [row[2] for row in rows("-a process -thread -image")[3:]] == [
        "Process", "Thread", "Image", "Process", "Thread"]
    assert len(rows("-a process -range 1.6s 2s")) == 2


def test_process_tree(make_trace):
    trace = make_trace("process pid=1 name=a\nprocess pid=2 name=b creator=1\nprocess pid=3 name=c creator=1\n"
                       "process pid=4 name=d creator=2\ncheckpoint 1s")
    assert xperf(trace, "-a process -tree").stdout == "a (   1)\n  b (   2)\n    d (   4)\n  c (   3)\n"


def test_profile(rows):
    assert rows("-a profile") == [["StartTime", "EndTime", "Cpu 0", "Cpu 1"], ["0", "1000000", "30.00", "0.00"],
                                  ["1000000", "2000000", "0.00", "20.00"]]
    assert ["app (  10)", "100000", "2.50", "libc.so.6"] in rows("-a profile -detail")
    detail = rows("-symbols -a profile -detail")
    assert ["app (  10)", "200000", "5.00", "app!leaf"] in detail and detail[-1] == ["Total Weight: 500000"]
    assert rows("-a profile -freq")[1][2:] == ["10000", "1000"]


def test_cswitch(rows):
    assert rows("-a cswitch -util")[1:] == [
        ["0", "1000000", "50.00", "85.00"], ["1000000", "2000000", "75.00", "50.00"]]
    assert rows("-a cswitch -avail 0.5 -range 0 750ms")[2] == ["500000", "750000", "100.00", "0.00"]
    assert rows("-a cswitch -process")[1:] == [["1350000", "child (  20)"], ["1250000", "app (  10)"]]
    assert rows("-a cswitch -thread -exc_dpcisr")[2] == ["1239997", "app (  10)", "10"]


def test_readythread(rows):
    assert rows("-a readythread -stacks")[1:4] == [
        ["1", "child (  20)", "20", "app (  10)", "10", "thread", "700000", "50000"],
        ["libc.so.6!write"], ["child!main"]]


def tables_of(page):
    body = ElementTree.fromstring(page).find("body")
    ids = [anchor.get("id") for anchor in body.findall("a")]
    return {name: [["".join(cell.itertext()) for cell in row] for row in table.find("tbody")]
            for name, table in zip(ids, body.findall("table"), strict=True)}


def test_stack(machine):
    tables = tables_of(xperf(machine, "-symbols -a stack -pid 10 -event .*Profile.* -butterfly 2").stdout)
    assert tables["TblME"] == [["app", "2", "66.67%", "3"], ["libc.so.6", "1", "33.33%", "1"]]
    assert tables["TblSE"] == [["app!leaf", "2", "66.67%", "2"]]
    assert ["app!walk", "2", "66.67%", "0"] in tables["TblSI"]
    at = tables["TblSN"].index(["app!walk", "3", "100.00%", "0"])
    assert [row[:2] for row in tables["TblSN"][at + 1:at + 6]] == [
        ["<-- app!main", "2"], ["<-- app!walk", "1"], ["***itself***", "0"],
        ["--> app!leaf", "2"], ["--> app!walk", "1"]]
    woken = tables_of(xperf(machine, "-a stack -event readythread -process ^chi -symbol write -butterfly 1").stdout)
    assert woken["TblSI"] == [["libc.so.6!write", "1", "100.00%", "1"]]


def test_diskio(rows):
    assert rows("-a diskio")[:2] == [["StartTime", "EndTime", "Disk vda"], ["0", "1000000", "3.00"]]
    assert rows("-a diskio -counts 2") == [["StartTime", "EndTime", "read", "write"], ["0", "2000000", "1", "1"]]
    assert rows("-a diskio -summary")[1] == ["1", "4096", "30000", "1", "4096", "30000", "0", "0", "0", "30000", "/db"]
    names, *requests = rows("-a diskio -detail")[6:]
    picked = [[row[names.index(name)] for name in "IO Type|Start Time|QD/I|QD/C|IBCB|IBCA|IACB".split("|")]
              for row in requests]
    assert picked == [["Read", "400000", "0", "0", "0", "0", "1"], ["Write", "410000", "1", "1", "0", "1", "0"]]


def test_files_and_faults(rows):
    assert [row[2:] for row in rows("-a filename")[1:]] == [
        ["2", "/bin/app"], ["2", "/db"], ["2", "/etc/app.conf"], ["1", "/log"]]
    assert rows("-a hardfault -file")[1:] == [["app (  10)", "1", "4000", "/bin/app"]]
    assert sorted(row[3:] for row in rows("-a pagefault")[1:]) == [["0", "anonymous"], ["1", "file"]]
    assert rows("-a pagefault -detail")[2][3] == "0x0000000000900000"
    assert rows("-a registry -counts")[1:] == [["2", "3000", "/etc/app.conf"]]


def test_dpcisr(machine):
    deferred, hard = xperf(machine, "-a dpcisr").stdout.split("Interrupt Info")
    assert "DPC Info" in deferred and "    10000   0.50,         0   0.00, kernel\n" in deferred
    assert ["0", "1000000", "1.00", "0.00"] in cells(deferred)
    assert ("Total = 1 for module e1000\n"
            "Elapsed Time, >        0 usecs AND <=        1 usecs,      0, or   0.00%\n"
            "Elapsed Time, >        1 usecs AND <=        2 usecs,      0, or   0.00%\n"
            "Elapsed Time, >        2 usecs AND <=        4 usecs,      1, or 100.00%\nTotal,") in hard
    assert "DPC Info" not in xperf(machine, "-a dpcisr -isr -summary").stdout


def test_heap_and_virtualalloc(rows, tmp_path):
    assert rows("-a heap")[1][:5] == ["2", "6.0", "1", "2.0", "0"]
    assert rows("-a heap -range 15ms 25ms")[1][:4] == ["1", "4.0", "1", "4.0"]
    assert rows("-a heap -size 0 4096")[1][:2] == rows("-a heap -requireframes leak")[1][:2] == ["1", "2.0"]
    (tmp_path / "cull").write_text("libc.so.6!\r\n", encoding="utf-16")
    for line, function in [("-stacks so -cullframes malloc", "app!leak"),
                           (f"-stacks st -cullLists {tmp_path}/cull", "app!churn")]:
        assert [row[0] for row in rows(f"-a heap {line} -top 1") if row and "!" in row[0]] == [function, "app!main"]
    assert ["2", "6.0", "1", "2.0", "0", "app"] in rows("-a heap -images")
    assert ["1", "8.0", "1", "4.0", "0", "app!grow"] in rows("-a virtualalloc -frames soc")


def test_marks_and_dates(rows):
    assert rows("-a marks") == [["Mark Type", "TimeStamp", "Label"], ["Mark", "700000", "ready"]]
    assert len(rows("-a marks -range 2024/05/31:13:45:00.9+UTC 2024/05/31:13:45:01+UTC")) == 2
    assert len(rows("-a marks -range 2024/05/31:13:45:01+UTC 2s")) == 1


def test_sysconfig(machine):
    text = xperf(machine, "-a sysconfig").stdout
    for name, value in [("Computer Name", "box"), ("Memory Size", "4096"), ("24", "eth0"), ("app.service", "app (10)")]:
        assert re.search(rf"{name} +: {re.escape(value)}\n", text)
    root = ElementTree.fromstring(xperf(machine, "-a sysconfig -xml -cpu -disk").stdout)
    assert {item.get("Name"): item.text for item in root.iter("Item")} == {
        "Processor Name": "Abacus <9>", "Number of Processors": "2", "vda": "1 GiB, rotational"}


def test_several_actions_and_their_files(machine, tmp_path):
    (tmp_path / "all").write_text("old\n" * 1000)
    done = xperf(machine, "–O all -range 0 1s -A Marks -a process -withsids -ao p.csv -a symcache -build "
                 "-a dumper -provider none -ao d -ae d.log -a CpuDisk -thread -a hardfault", cwd=tmp_path)
    assert "CpuDisk is not supported, and is ignored: use -a cswitch" in done.stderr
    assert not done.stdout and "-withsids has no meaning" in done.stderr and "symcache has no meaning" in done.stderr
    assert [row[0] for row in cells((tmp_path / "all").read_text()) if row] == [
        "Mark Type", "Mark", "Process Name ( PID)", "app (  10)"]
    assert len(cells((tmp_path / "p.csv").read_text())) == 3
    assert "no provider 'none'" in (tmp_path / "d.log").read_text()


@pytest.mark.parametrize("line, message", [
    ("-a proces", "did you mean 'process'"), ("-a profile -detial", "did you mean '-detail'"),
    ("-a marks -range 5 1", "reversed"), ("-a marks -range 3s 4s", "beyond the trace"),
    ("-a stack -symbol (", "regular"),
    ("-a heap -top many", "whole number"), ("-a cswitch -util 0", "at least 1us"), ("other.etl", "-merge"),
])
def test_mistakes(machine, line, message):
    assert message in xperf(machine, line, status=2).stderr


def test_the_trace_is_not_overwritten(machine):
    assert "overwrite" in xperf(machine, f"-a marks -ao {machine.path}", status=2).stderr


def test_text_stays_text(make_trace):
    trace = make_trace(HOSTILE)
    text = xperf(trace, "-symbols -a " + " -a ".join(EVERY_ACTION)).stdout
    assert text.count("cmd|") > 50
    assert not [cell for row in cells(text) for cell in row if re.match(r"[=@+]|-[^\d-]", cell)]
    assert not [line for line in text.splitlines() if line.startswith("&")]
    assert "app!=a<b>,=c" in [row[0] for row in tables_of(xperf(trace, "-a stack -butterfly 1").stdout)["TblSE"]]
    host = ElementTree.fromstring(xperf(trace, "-a sysconfig -xml").stdout).find("NetIdentity/Item")
    assert host.text == NASTY.replace("\n", "\\n")


def test_xml_says_what_json_does(server, view):
    expected = [{re.sub(r"\W+", "_", name).rstrip("_"): value for name, value in row.items() if value is not None}
                for row in server.json(*view)]
    found = [row.attrib for row in ElementTree.fromstring(server.text(*view, "--format", "xml"))]
    assert [{name: type(row[name])(text) for name, text in attributes.items()}
            for row, attributes in zip(expected, found, strict=True)] == expected


def test_xml_names_and_values_are_harmless(make_trace):
    trace = make_trace(HOSTILE)
    text = trace.text("sql", 'SELECT text AS "a b", 1 AS "a.b", 2 AS xmlns, 3 AS "1" FROM marks', "--format", "xml")
    assert ElementTree.fromstring(text)[0].attrib == {
        "a_b": NASTY.replace("\n", "\\n"), "a_b_2": "1", "_xmlns": "2", "_1": "3"}
    dump = ElementTree.fromstring(trace.text("report", "dump", "--format", "xml"))
    assert dump.find("row[@event='mark']").get("text") == NASTY.replace("\n", "\\n")
