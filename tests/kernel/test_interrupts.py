"""Interrupts have their handlers and counts, and their time is counted once and charged to no thread."""
import json
from pathlib import Path

import pytest
from harness import IN_VM, assert_whole, functions, shell, through, witnessed, workload

MESSAGES = 800 if IN_VM else 16000
READS = 50


@pytest.fixture(scope="module")
def flood(module_lab):
    return module_lab.record(workload("loopback_flood", MESSAGES))


def kernel_count(file, name):
    """The sum over the CPUs of the line of /proc/interrupts or /proc/softirqs that has this word."""
    header, *lines = Path("/proc", file).read_text().splitlines()
    (words,) = [line.split() for line in lines if name in line.replace(":", " ").split()]
    return sum(map(int, words[1:1 + len(header.split())]))


def kernel_counts():
    counts = {"NET_RX": kernel_count("softirqs", "NET_RX"), "local_timer": kernel_count("interrupts", "LOC")}
    (device,) = Path("/sys/block/vda").resolve().parents[1:2]
    (queue,) = [f"{device.name}-req.{cpu.parent.name}" for cpu in Path("/sys/block/vda/mq").glob("*/cpu0")]
    return counts | {queue: kernel_count("interrupts", queue)}


def idle_time_ns(events, cpu, wall_ns):
    """How long the idle task was on a CPU, going by the raw switches."""
    switches = [event for event in events if event["event"] == "switch" and event["cpu"] == cpu]
    starts = [0] + [event["time_ns"] for event in switches]
    ended_ns = sum(event["time_ns"] - start for start, event in zip(starts, switches) if event["prev"] == "idle")
    return ended_ns + (wall_ns - starts[-1] if switches[-1]["next"] == "idle" else 0)


@pytest.fixture(scope="module")
def machine(module_lab):
    """The whole machine, with what the kernel counted just inside the recording and just outside it."""
    module_lab.run(["modprobe", "virtio_blk"])
    first = kernel_counts()
    recorder = module_lab.start_recording("-e", "interrupts,switches", "--stacks", "none")
    second = kernel_counts()
    reads = ["dd", "if=/dev/vda", "of=/dev/null", "iflag=direct", "bs=4096", f"count={READS}"]
    # The last two send an NMI to the other CPU, and have a worker on each CPU refresh the memory statistics.
    others = ["echo l > /proc/sysrq-trigger", "echo 1 > /proc/sys/vm/stat_refresh"]
    module_lab.run(shell(workload("loopback_flood", MESSAGES), ["taskset", "-c", 0, *reads], *others))
    third = kernel_counts()
    trace = recorder.stop()
    last = kernel_counts()
    trace.bounds = {name: (third[name] - second[name], last[name] - first[name]) for name in first}
    return trace


def test_each_message_has_a_softirq_on_its_sender(flood):
    rows = flood.trace.rows("select kind, number, module, function, count(*) n from interrupts where name = 'NET_RX'")
    (row,) = rows
    assert (row["kind"], row["number"], row["module"], row["function"]) == ("softirq", 3, "kernel", "net_rx_action")
    # TCP joins messages when its window is full.
    assert row["n"] >= MESSAGES


def test_only_what_lands_on_the_command_is_recorded(flood):
    assert flood.trace.column("select distinct pid from interrupts") == [flood.pid]


def test_timers_are_named_and_nested_time_counts_once(flood):
    rows = flood.trace.rows("select * from interrupts order by cpu, time_ns, elapsed_ns desc")
    assert {("hrtimer", "tick"), ("irq", "local")} <= {(row["kind"], row["name"].split("_")[0]) for row in rows}
    outer, nested_ns = [], {}
    for row in rows:
        end_ns = row["time_ns"] + row["elapsed_ns"]
        outer = [other for other in outer if other["cpu"] == row["cpu"] and other["end_ns"] >= end_ns]
        for other in outer:
            nested_ns[id(other)] = nested_ns.get(id(other), 0) + row["duration_ns"]
        row["end_ns"] = end_ns
        outer.append(row)
    wrong = [row for row in rows if row["duration_ns"] != row["elapsed_ns"] - nested_ns.get(id(row), 0)]
    with_nested = sum(id(row) in nested_ns for row in rows)
    assert with_nested >= 5
    # If an interrupt lands in another source's probe, the recorder may move all its records to one moment.
    ends = [row["end_ns"] for row in wrong]
    wrong = list(dict(zip(ends, wrong)).values())
    assert len(wrong) <= with_nested // 20, wrong[:3]


def test_the_sampling_timer_is_left_out(flood):
    """It is known by the first sample."""
    where = "function = 'perf_swevent_hrtimer' and time_ns > (select min(time_ns) from samples)"
    assert flood.trace.value(f"select count(*) from interrupts where {where}") == 0
    timers = flood.trace.rows("select * from interrupts where name = 'local_timer'")
    assert sum(row["duration_ns"] == row["elapsed_ns"] for row in timers) < len(flood.samples()) / 2


def test_interrupts_are_taken_out_of_each_run(flood):
    rows = witnessed(flood.switches())
    assert flood.trace.column("select reason from lost where affects like '%interrupts%'") == []
    assert all(row["run_ns"] + row["interrupt_ns"] == row["on_cpu_ns"] for row in rows)
    taken_ns = sum(row["interrupt_ns"] or 0 for row in flood.switches())
    assert taken_ns == pytest.approx(flood.trace.value("select sum(duration_ns) from interrupts"), rel=0.01)
    assert taken_ns > 0.05 * sum(row["on_cpu_ns"] for row in rows)


def test_samples_in_softirqs_are_not_the_threads_own(flood):
    rows = flood.samples()
    in_softirq = [row for row in rows if "net_rx_action" in functions(row["stack"], kernel=True)]
    assert in_softirq and all((row["run_ns"], row["interrupt_ns"]) == (0, row["weight_ns"]) for row in in_softirq)
    assert all(row["run_ns"] == row["weight_ns"] for row in rows if "softirq" not in (row["stack"] or "softirq"))
    (process,) = json.loads(flood.trace.report("cpu", "--by", "process", "--format", "json"))
    assert process["cpu_ns"] == sum(row["run_ns"] for row in rows)
    assert process["interrupt_ns"] == sum(row["interrupt_ns"] for row in rows)


def test_reports(flood):
    assert "net_rx_action" in flood.trace.report("interrupts")
    assert "softirq NET_RX kernel!net_rx_action" in flood.trace.report("interrupts", "--by", "duration")
    buckets = json.loads(flood.trace.report("interrupts", "--by", "duration", "--format", "json"))
    assert sum(row["count"] for row in buckets) == flood.trace.value("select count(*) from interrupts")
    assert all(row["cpu_ns"] <= row["count"] * row["up_to_ns"] for row in buckets)
    cpus = json.loads(flood.trace.report("interrupts", "--by", "cpu", "--format", "json"))
    assert {row["idle_ns"] for row in cpus} == {None}


def test_stacks_show_what_was_interrupted(lab):
    run = lab.record(workload("loopback_flood", 160), "-e", "interrupts", "--stacks", "interrupts")
    rows = through(run.trace.rows("select * from interrupts where name = 'NET_RX'"), "flood")
    assert_whole(rows, "flood", at_least=160)
    assert sum("tcp_sendmsg" in functions(row["stack"], kernel=True) for row in rows) >= 160


@pytest.mark.vm_only
def test_thread_interrupt_and_idle_time_add_up_on_each_cpu(machine):
    wall_ns = machine.stat("duration_ns")
    switches = json.loads(machine.report("dump", "--format", "json", "--no-stacks"))
    reported = json.loads(machine.report("interrupts", "--by", "cpu", "--format", "json"))
    assert [row["cpu"] for row in reported] == [0, 1]
    for cpu, row in enumerate(reported):
        thread_ns = machine.value(f"select sum(run_ns) from switches where cpu = {cpu}")
        handlers = f"select coalesce(sum(duration_ns), 0) from interrupts where cpu = {cpu} and kind != 'work'"
        interrupt_ns = machine.value(handlers)
        idle_ns = idle_time_ns(switches, cpu, wall_ns) - machine.value(f"{handlers} and thread_key = 1")
        assert thread_ns + interrupt_ns + idle_ns == pytest.approx(wall_ns, rel=0.001)
        assert interrupt_ns > 0.01 * wall_ns
        assert (row["thread_ns"], row["hard_ns"] + row["soft_ns"]) == (thread_ns, interrupt_ns)
        assert row["idle_ns"] == pytest.approx(idle_ns, abs=0.001 * wall_ns)


@pytest.mark.vm_only
def test_counts_agree_with_the_kernel(machine):
    for name, (least, most) in machine.bounds.items():
        assert READS <= least <= machine.value(f"select count(*) from interrupts where name = '{name}'") <= most, name


@pytest.mark.vm_only
def test_each_kind_has_its_handler_and_driver(machine):
    seen = {tuple(row.values()) for row in machine.rows("select distinct kind, module, function from interrupts")}
    assert seen >= {
        ("irq", "virtio_ring" if Path("/sys/module/virtio_ring/sections").exists() else "kernel",
         "vring_interrupt"),
        ("nmi", "kernel", "nmi_cpu_backtrace_handler"),
        ("timer", "kernel", "process_timeout"),
        ("work", "kernel", "refresh_vm_stats"),
    }
    assert seen & {("hrtimer", "kernel", tick) for tick in ("tick_sched_timer", "tick_nohz_handler")}
    work = machine.rows("select * from interrupts where function = 'refresh_vm_stats'")
    assert sorted((row["cpu"], row["name"]) for row in work) == [(0, "events"), (1, "events")]
    assert all(row["thread"].startswith("kworker") and 0 < row["duration_ns"] <= row["elapsed_ns"] for row in work)
    assert machine.value("select count(*) from interrupts where duration_ns is null or function is null") == 0


@pytest.mark.vm_only
def test_work_items_last_no_longer_than_their_workers_ran(machine):
    ran = machine.rows("select thread_key, sum(run_ns) ns from switches group by 1")
    ran_ns = {row["thread_key"]: row["ns"] for row in ran}
    worked = machine.rows("select thread_key, sum(duration_ns) ns from interrupts where kind = 'work' group by 1")
    assert worked and all(row["ns"] <= ran_ns[row["thread_key"]] for row in worked)
