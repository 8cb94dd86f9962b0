"""Any tracepoint: its fields, stacks, scope and losses, and the ways to name one."""
import json
import re
import signal
import sys

import pytest

from harness import WHOLETRACE, WORKLOADS, Trace, assert_whole, functions, shell, wait_until, workload

SIGNALS = 300
CHOSEN = ["Tracepoint:SIGNAL:signal_gen*", "tracepoint:syscalls:sys_enter_lseek", "tracepoint:task",
          "tracepoint:sock:inet_sock_set_state", "tracepoint:sched:sched_switch", "tracepoint:sched:sched_process_exec",
          "tracepoint:timer:hrtimer_start", "tracepoint:raw_syscalls:sys_enter", "tracepoint:kmem:kmem_cache_*"]


def events(run, name):
    rows = run.trace.rows(f"select * from events where pid = {run.pid} and name = '{name}' order by time_ns")
    return [row | {"fields": json.loads(row["fields"])} for row in rows]


def fields(run, name):
    rows = run.trace.rows(f"select name, fields from events where pid = {run.pid} order by time_ns")
    return [json.loads(row["fields"]) for row in rows if row["name"] == name]


@pytest.fixture(scope="module")
def run(module_lab):
    command = shell(["exec", *workload("tracepoints", SIGNALS)])
    return module_lab.record(command, "-e", ",".join(CHOSEN), "--stacks", "tracepoint")


def test_each_hit_is_a_row_with_its_fields_and_stack(run):
    rows = [row for row in events(run, "signal_generate") if row["fields"]["sig"] == signal.SIGWINCH]
    assert len(rows) == SIGNALS
    assert {(row["provider"], row["duration_ns"], row["in_interrupt"]) for row in rows} == {("signal", None, 0)}
    assert {(row["fields"]["comm"], row["fields"]["pid"] > 0) for row in rows} == {("tracepoints", True)}
    assert_whole(rows, "main;signal_self")
    (kernel,) = {tuple(functions(row["stack"], kernel=True)) for row in rows}
    assert any(name.endswith("_sys_kill") for name in kernel) and "send_signal" in kernel[-1]


def test_system_calls_have_their_arguments_and_the_user_stack(run):
    (row,) = events(run, "sys_enter_lseek")
    assert (row["fields"]["offset"], row["fields"]["whence"]) == (123456789012, 1)
    assert_whole([row], "main;seek_nothing")


def test_strings_arrays_labels_and_addresses_are_decoded(run):
    assert [f["filename"] for f in fields(run, "sched_process_exec")] == [str(WORKLOADS / "tracepoints")]
    assert fields(run, "task_rename")[-1]["newcomm"] == 'a"\\\n\\xff'
    assert [f["args"][1:3] for f in fields(run, "sys_enter") if f["id"] == 8] == [[123456789012, 1]]
    opened, closed = fields(run, "inet_sock_set_state")
    assert (opened["newstate"], opened["saddr"], opened["sport"]) == ("TCP_LISTEN", "127.0.0.1", run.facts["port"])
    assert closed["newstate"] == "TCP_CLOSE"
    assert re.fullmatch(r"#\d+", opened["skaddr"]) and closed["skaddr"] == opened["skaddr"]
    assert "hrtimer_wakeup" in {f["function"] for f in fields(run, "hrtimer_start")}
    assert any("GFP_KERNEL" in f["gfp_flags"] for f in fields(run, "kmem_cache_alloc"))


def test_sql_reads_the_fields(run):
    assert run.trace.value("select count(*) from events where not json_valid(fields)") == 0
    assert run.trace.value(f"select count(*) from events where fields ->> 'sig' = {signal.SIGWINCH:d}") == SIGNALS
    where = f"json_extract(fields, '$.sig') = {signal.SIGWINCH:d}"
    report = run.trace.report("events", "--by", "stack", "--where", where)
    assert re.search(rf"signal +signal_generate .* {SIGNALS}\n", report) and "signal_self" in report


def test_no_kernel_address_and_no_other_process_reaches_the_trace(run):
    text = "\n".join(run.trace.column("select fields from events where name != 'sys_enter'"))
    assert not re.search(r"ffff[0-9a-f]{12}|\b1844\d{16}|-\d{14}", text)
    assert run.trace.column("select distinct pid from events") == [run.pid]
    switches = fields(run, "sched_switch")
    assert switches and all(f["next_comm"] is None or f["next_comm"].startswith("swapper") for f in switches)


SMBUS_WRITE = """
import array, fcntl, glob, os, struct
SET_ADDRESS, TRANSFER, BYTE_DATA = 0x703, 0x720, 2
(bus,) = [name for name in glob.glob("/sys/class/i2c-dev/*") if "stub" in open(name + "/name").read()]
fd, data = os.open("/dev/" + os.path.basename(bus), os.O_RDWR), array.array("B", b"k" * 34)
fcntl.ioctl(fd, SET_ADDRESS, 0x50)
fcntl.ioctl(fd, TRANSFER, struct.pack("BBIP", 0, 7, BYTE_DATA, data.buffer_info()[0]))
"""


@pytest.mark.vm_only
def test_bytes_on_a_bus_are_left_out(lab):
    lab.run(shell("modprobe i2c-dev", "modprobe i2c-stub chip_addr=0x50"))
    trace, _ = lab.record_runs([sys.executable, "-IS", "-c", SMBUS_WRITE], "-e", "tracepoint:smbus:smbus_write")
    written = json.loads(trace.value("select fields from events"))
    assert (written["addr"], written["command"], written["len"], written["buf"]) == (0x50, 7, 1, None)


@pytest.mark.host_only
def test_a_child_is_no_other_process(lab):
    trace, _ = lab.record_runs(shell("/bin/true; exit"), "-e", "tracepoint:task:task_newtask")
    assert trace.column("select fields ->> 'comm' from events") == ["sh"]


@pytest.mark.host_only
def test_kept_and_lost_add_up(lab):
    """The recorder is stopped meanwhile, so the buffer must overflow."""
    path = lab.new_path()
    burst = shell("kill -STOP $PPID", workload("tracepoints", 20000), "kill -CONT $PPID")
    done = lab.run([WHOLETRACE, "record", "--only", "-o", path, "-e", "tracepoint:syscalls:sys_enter_kill",
                    "--buffer", "64K", "--", *burst])
    assert "a larger --buffer" in done.stderr
    trace = Trace(lab, path)
    assert trace.stat("lost_events") > 15000
    assert trace.value("select count(*) from events") + trace.stat("lost_events") == 20002


@pytest.mark.vm_only
def test_hits_inside_another_probe_are_counted_and_the_recorder_does_not_feed_on_itself(lab):
    """Timer interrupts land in the probe of the signals, where the kernel skips their own. /proc has them all."""
    def timer_interrupts():
        with open("/proc/interrupts") as table:
            return next(sum(map(int, line.split()[1:3])) for line in table if "LOC:" in line)

    chosen = "tracepoint:irq_vectors:local_timer_entry,tracepoint:signal:signal_generate,tracepoint:raw*:sys_exit"
    before = timer_interrupts()
    recorder = lab.start_recording("-e", chosen)
    first = timer_interrupts()
    lab.run(workload("tracepoints", 10000))
    at_least = timer_interrupts() - first
    trace = recorder.stop()
    kept = trace.value("select count(*) from events where name = 'local_timer_entry' and in_interrupt and tid is null")
    skipped = trace.value("select sum(count) from lost where reason like '%inside another probe'")
    assert skipped and at_least <= kept + skipped <= timer_interrupts() - before
    assert trace.value(f"select count(*) from events where pid = {recorder.process.pid}") == 0
    assert ("--buffer" in recorder.messages()) == ("buffer full" in trace.column("select reason from lost"))


@pytest.mark.host_only
def test_many_tracepoints_are_all_let_go(lab):
    def holders():
        return set(lab.run(shell("pgrep -x -r D,R,S wholetrace-end || true")).stdout.split())

    listed = json.loads(lab.run([WHOLETRACE, "sources", "tracepoint:kmem:*", "--format", "json"]).stdout)
    others = holders()
    run = lab.record(workload("tracepoints", 1), "-e", "tracepoint:kmem")
    ours = holders() - others
    assert run.trace.stat("tracepoints") == len(listed) > 8
    assert "bytes_req" in next(row["fields"] for row in listed if row["source"] == "tracepoint:kmem:kmalloc").split()
    wait_until(lambda: not ours & holders(), "the tracepoints to be closed")


@pytest.mark.host_only
@pytest.mark.parametrize("typed, advice", [
    ("tracepoint:sched:sched_swich", "did you mean 'tracepoint:sched:sched_switch'"),
    ("tracepoint:shed:*", "did you mean 'tracepoint:sched:*'"),
    ("tracepoint:sched_switch", "did you mean 'tracepoint:sched:sched_switch'"),
    ("tracepoint:sched/sched_switch", "did you mean 'tracepoint:sched:sched_switch'"),
    ("tracepoint:sched:switch", "did you mean 'tracepoint:sched:sched_switch'"),
    ("tracepoint:../../../qqqqqqqq:x", "'wholetrace sources tracepoint' lists them"),
])
def test_a_name_that_matches_nothing_gets_advice(lab, typed, advice):
    path = lab.new_path()
    assert advice in lab.run([WHOLETRACE, "record", "--only", "-o", path, "-e", typed, "--", "true"], 125).stderr
    assert not path.exists()
