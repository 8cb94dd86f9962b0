"""Each kind of trouble, planted in a made-up trace beside something like it that is healthy."""
import random
import shlex

import pytest

MS = 1_000_000
MIB = 1 << 20
FUTEX = "kernel!futex_wait;kernel!schedule"
LOCK = f"app!main;app!draw;libc.so.6!pthread_mutex_lock;libc.so.6!__lll_lock_wait;{FUTEX}"
UNLOCK = "app!save;libc.so.6!pthread_mutex_unlock;kernel!futex_wake"
IDLE = f"app!worker;libc.so.6!pthread_cond_wait;{FUTEX}"
NAP = "app!save;libc.so.6!usleep;kernel!do_nanosleep;kernel!schedule"

# Threads 2 to 4 are the app's, and 5 is the other program's.
HEAD = """
process pid=10 name=app origin=existing
process pid=20 name=other origin=existing
thread process=1 tid=10 name=ui origin=existing
thread process=1 tid=11 name=saver origin=existing
thread process=1 tid=12 name=third origin=existing
thread process=2 tid=20 name=other origin=existing
"""


def script(events, end_ms=4000):
    """Each event is a type, a time in milliseconds and its fields."""
    ordered = sorted(events, key=lambda event: event[1])
    lines = [f"{kind} {round(ms * MS)} {rest}" for kind, ms, rest in ordered]
    return HEAD + "\n".join([*lines, f"checkpoint {end_ms}ms"])


def wait(thread, cpu, from_ms, to_ms, stack, waker=None):
    by = f"thread={waker} context=thread stack={UNLOCK}" if waker else "thread=1 context=timer"
    return [("switch", from_ms, f"cpu={cpu} prev={thread} next=1 state=sleeping stack={stack}"),
            ("wakeup", to_ms, f"cpu={cpu} wakee={thread} {by}"),
            ("switch", to_ms, f"cpu={cpu} prev=1 next={thread} state=ready")]


RUNNING = [("thread_state", 0, "cpu=0 thread=2 state=running"), ("thread_state", 0, "cpu=1 thread=3 state=running"),
           ("sample", 0, "cpu=0 thread=2 weight_ns=1ms stack=app!main")]


def samples(from_ms, to_ms, every_ms):
    return [("sample", ms, f"cpu=0 thread=2 weight_ns={min(every_ms, 4)}ms stack=app!main;app!spin")
            for ms in range(from_ms, to_ms, every_ms)]


def lock(holder_stack):
    return RUNNING + wait(3, 1, 990, 1500, holder_stack) + wait(2, 0, 1000, 1501, LOCK, waker=3)


def inversion(holder_priority):
    return RUNNING + wait(2, 0, 1000, 1090, LOCK, waker=3) + [
        ("priority", 0, "thread=2 priority=10 base=10 nice=0 policy=fifo"),
        ("priority", 0, f"thread=3 priority={holder_priority} base={holder_priority} nice=0 policy=fifo"),
        ("thread_state", 0, "cpu=1 thread=5 state=sleeping"), ("wakeup", 995, "cpu=1 wakee=5 thread=1 context=timer"),
        ("switch", 995, "cpu=1 prev=3 next=5 state=ready"), ("switch", 1080, "cpu=1 prev=5 next=3 state=sleeping")]


def queue(to_ms):
    turns = [("switch", ms, f"cpu=0 prev={(2, 5)[at % 2]} next={(5, 2)[at % 2]} state=ready")
             for at, ms in enumerate(range(1000, to_ms, 10))]
    return RUNNING + turns + [
        ("thread_state", 0, "cpu=0 thread=5 state=sleeping"), ("wakeup", 1000, "cpu=0 wakee=5 thread=1 context=timer"),
        ("switch", to_ms, "cpu=0 prev=2 next=5 state=ready"), ("switch", to_ms, "cpu=0 prev=5 next=2 state=sleeping")]


def quota(held_ms):
    return RUNNING + [event for ms in range(1000, 2000, 100) for event in [
        ("switch", ms, "cpu=0 prev=2 next=1 state=ready"),
        ("throttle", ms, f"cpu=0 thread=2 cgroup=/jobs refill_ns={held_ms}ms"),
        ("switch", ms + held_ms, "cpu=0 prev=1 next=2 state=ready")]]


def requests(count, every_ms, took_ms, offsets):
    return [("disk_io", 1000 + at * every_ms + took_ms,
             f"duration_ns={round(took_ms * MS)} is_request=1 issued=1 queue_ns=0 offset={offsets(at)} size=4096 "
             "thread=2 op=read kind=direct disk=sda path=/data/table result=0") for at in range(count)]


def in_order(at):
    return at * 4096


def scattered(at):
    return random.Random(at).randrange(1 << 20) * 8192


def faults(count, hard):
    return [("fault", 1000 + at * 1000 / count, f"duration_ns=20us hard={hard} thread=2 kind=file path=/data/index")
            for at in range(count)]


def interrupts(long_count, count):
    return [("interrupt", 1000 + at * 1000 / count, f"duration_ns={took} own_ns={took} thread=1 kind=irq name=eth0 "
             "module=nic function=nic_handler") for at in range(count)
            for took in ["2ms" if at % (count // long_count) == 0 else "5us"]]


def traffic(sends, again):
    where = "thread=2 protocol=tcp remote=10.0.0.1:80 remote_host=10.0.0.1 size=1000"
    return [("network", 1000 + at * 1000 / count, f"duration_ns=0 op={op} {where}")
            for op, count in (("send", sends), ("retransmit", again)) for at in range(count)]


def memory(size_at):
    return [("counter", ms, f"name=process.anonymous value={size_at(ms)} unit=bytes process=1")
            for ms in range(0, 4000, 100)]


def processes(count):
    return [event for at in range(count) for ms in [1000 + at * 1000 / count] for event in [
        ("process", ms, f"pid={100 + at} parent_pid=10 creator=1 name=sed origin=fork"),
        ("process_end", ms + 1, f"process={3 + at} exit_code=0")]]


def frames(slow_ms):
    ends = [*range(20, 1001, 20), *range(1000 + slow_ms, 2000, 20)]
    return [("event", end, f"thread=2 provider=app name=frame kind=frame duration_ns={end - start}ms")
            for start, end in zip([0, *ends], ends)]


# The trouble, its stretch in milliseconds, words of its evidence, what its command shows, and its healthy twin.
CASES = {
    "cpu_hog": (samples(1000, 3000, 4), (1000, 3000), "100% of it in spin", "spin", samples(0, 4000, 10)),
    "run_queue": (queue(2000), (1000, 2000), "1.0 threads", "other", queue(1100)),
    "cpu_quota": (quota(95), (1000, 2000), "10 times, for 950 ms", "/jobs", quota(5)),
    "lock_contention": (lock(NAP), (1000, 1500), "draw → pthread_mutex_lock, until saver", "save", lock(IDLE)),
    "priority_inversion": (inversion(90), (1000, 1090), "saver, with the lower priority 90, was kept from a CPU for 80",
                           "other", inversion(5)),
    "saturated_disk": (requests(200, 5, 5, in_order), (1000, 2000), "took 5.00 ms at the median", "/data/table",
                       requests(200, 10, 5, in_order)),
    "slow_disk": (requests(3, 500, 100, in_order), (1000, 2100), "300 ms in all", "/data/table",
                  requests(3, 500, 10, in_order)),
    "random_io": (requests(500, 2, 1, scattered), (1000, 2000), "/data/table", "/data/table",
                  requests(500, 2, 1, in_order)),
    "fault_storm": (faults(2000, 1), (1000, 2000), "/data/index", "/data/index", faults(2000, 0)),
    "long_interrupt": (interrupts(10, 100), (1000, 1900), "10 of its 91 runs", "nic_handler", interrupts(4, 2000)),
    "retransmits": (traffic(100, 20), (1000, 1950), "20 times", "10.0.0.1", traffic(2000, 5)),
    "growing_memory": (memory(lambda ms: (10 + max(ms - 1000, 0) // 50) * MIB), (1100, 3900), "to 68.0 MiB", "app",
                       memory(lambda ms: (10 + min(ms, 300)) * MIB + ms)),
    "process_storm": (processes(400), (1000, 2000), "app started the most", "sed", processes(80)),
    "slow_frame": (frames(200), (1000, 1200), "1 of 90 frames took over 4 times the usual 20.0 ms", "200 ms",
                   frames(60)),
}


@pytest.mark.parametrize("kind", CASES)
def test_trouble_is_found_with_its_time_and_a_command_that_shows_it(make_trace, kind):
    events, (from_ms, to_ms), evidence, shown, _ = CASES[kind]
    trace = make_trace(script(events))
    (finding,) = trace.json("report", "findings")
    assert finding["kind"] == kind
    assert evidence in finding["evidence"]
    assert (finding["start_ns"] / MS, finding["end_ns"] / MS) == pytest.approx((from_ms, to_ms), abs=20)
    program, command, path, *arguments = shlex.split(finding["command"])
    assert (program, path) == ("wholetrace", str(trace.path))
    assert shown in trace.text(command, *arguments)
    assert trace.json("report", "findings", "--range", "..900ms") == []


@pytest.mark.parametrize("kind", CASES)
def test_its_healthy_twin_is_not(make_trace, kind):
    assert make_trace(script(CASES[kind][-1])).json("report", "findings") == []


def test_idle_workers_are_no_finding(make_trace):
    trace = make_trace(script(RUNNING + wait(2, 0, 10, 3900, IDLE) + wait(3, 1, 10, 3950, IDLE, waker=2)))
    assert "Findings: none" in trace.lines("report")


def test_the_recorders_own_locks_are_no_finding(make_trace):
    assert make_trace(script(lock(NAP)).replace("name=app", "name=wholetrace")).json("report", "findings") == []


@pytest.mark.parametrize("caller, kinds", [
    ("python3.11!python3.11+0x4f92c0", ["lock_contention"]), ("pool.so!take", [])])
def test_the_gil_is_known_without_its_name(make_trace, caller, kinds):
    stack = f"python3.11!_PyEval_EvalFrameDefault;{caller};libc.so.6!pthread_cond_timedwait;{FUTEX}"
    trace = make_trace(script(RUNNING + wait(2, 0, 1000, 1500, stack, waker=3)))
    assert [finding["kind"] for finding in trace.json("report", "findings")] == kinds


def test_a_queue_behind_unrecorded_threads_blames_no_recorded_one(make_trace):
    starved = [("switch", 1000, "cpu=0 prev=2 next=0 state=ready"), ("switch", 2000, "cpu=0 prev=0 next=2")]
    (finding,) = make_trace(script(RUNNING + starved)).json("report", "findings")
    assert "The recorded threads had only 0% of that CPU" in finding["evidence"]


def test_summary_leads_with_findings_and_their_text_stays_text(make_trace):
    trace = make_trace(script(samples(0, 4000, 4) + lock(NAP)).replace("name=app", r'name="a\x1b[31m\npp"'))
    lines = trace.lines("report")
    assert lines[3] == "Findings"
    assert lines[4].startswith(r"  Lock contention: a\x1b[31m")
    assert [line for line in lines if "CPU hog" in line and "\x1b" not in line]
    assert trace.rows("section name", "report")[:2] == [("finding", "lock_contention"), ("finding", "cpu_hog")]


@pytest.mark.parametrize("seed", range(5))
def test_hog_is_found_wherever_it_lies_among_light_use(make_trace, seed):
    generator = random.Random(seed)
    end_ms = generator.choice([10_000, 100_000, 1_000_000])
    from_ms = generator.randrange(end_ms - 5000)
    light = [event for event in samples(0, end_ms, end_ms // 200) if not from_ms <= event[1] < from_ms + 4000]
    (finding,) = make_trace(script(light + samples(from_ms, from_ms + 4000, 4), end_ms)).json("report", "findings")
    assert (finding["start_ns"] / MS, finding["end_ns"] / MS) == pytest.approx((from_ms, from_ms + 4000), abs=70)
