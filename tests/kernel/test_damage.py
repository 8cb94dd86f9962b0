"""A recording that loses events, is killed or runs out of disk keeps what it can and says what is gone."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import WHOLETRACE, Run, Server, Trace, assert_whole, own_mounts, through, wait_until, workload


def switch_outs(pid):
    """How often the kernel says that the process's threads have left a CPU."""
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"voluntary_ctxt_switches:\s*(\d+)", text)))


def scheduler_events(trace):
    events = json.loads(trace.report("dump", "--format", "json"))
    return sum(event["event"] in ("switch", "wakeup", "migration") for event in events)


def test_kept_plus_lost_equals_made(lab):
    """A second recorder with room for everything counts what was made, and the kernel checks that one."""
    crowd = lab.serve(workload("crowd"))
    crowd.await_sleep()
    before = switch_outs(crowd.pid)
    options = ["--pid", crowd.pid, "-e", "switches", "--stacks", "none", "--buffer"]
    roomy, tiny = lab.start_recording(*options, "16M"), lab.start_recording(*options, "64K")

    tiny.process.send_signal(signal.SIGSTOP)  # loss is certain, however fast the reader is
    crowd.order("x")
    tiny.process.send_signal(signal.SIGCONT)
    crowd.order("x")
    crowd.await_sleep()
    made_switch_outs = switch_outs(crowd.pid) - before
    all_events, some = roomy.stop(), tiny.stop()

    assert all_events.stat("lost_events") == 0
    assert all_events.value("select count(*) from switches where switch_out_ns > 0") == made_switch_outs
    lost = some.stat("lost_events")
    assert lost > 0
    assert scheduler_events(some) + lost == scheduler_events(all_events)

    gaps = some.rows("select * from lost")
    assert sum(gap["count"] for gap in gaps) == lost
    for gap in gaps:
        assert gap["cpu"] is not None and gap["reason"]
        assert 0 < gap["time_ns"] <= gap["time_ns"] + gap["duration_ns"] <= some.stat("duration_ns")
    assert "lost" in tiny.messages()
    assert "lost" in some.report().lower()


def await_saved_naps(lab, path, server):
    """Has the server work, and returns when that can be read from the growing file."""
    server.order("w")
    query = [WHOLETRACE, "sql", path, "select count(*) > 5 from switches", "--format", "csv"]
    wait_until(lambda: lab.spawn(query, stderr=subprocess.DEVNULL).communicate()[0].split()[-1:] == [b"1"], "a flush")


def assert_work_is_readable(trace, server):
    assert_whole(through(Run(trace, server.facts).samples(), "burn"), "main;serve;burn")
    done = trace.lab.run([WHOLETRACE, "report", trace.path])
    assert re.search("cut|unfinished|not finish|incomplete", done.stderr + done.stdout), done.stderr


def probes_of(pid):
    text = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a recorder opens and closes files all the time
            text += path.read_text()
    return set(re.findall(r"prog_id:\s*(\d+)", text))


def await_removal(lab, probes):
    assert probes
    for probe in probes:
        show = ["bpftool", "prog", "show", "id", probe]
        wait_until(lambda: lab.spawn(show, stderr=subprocess.DEVNULL).wait() != 0, f"probe {probe} to go")


def test_killed_recorder_leaves_a_readable_trace_and_no_probe(lab):
    recorder = lab.start_recording("--only", "--", *workload("server"))
    server = Server(recorder.process)
    await_saved_naps(lab, recorder.path, server)
    probes = probes_of(recorder.process.pid)
    recorder.process.kill()
    assert_work_is_readable(recorder.wait(-signal.SIGKILL), server)
    await_removal(lab, probes)


@pytest.mark.host_only
def test_full_disk_leaves_a_readable_trace_and_no_probe(lab):
    (lab.folder / "disk").mkdir()
    owner = lab.serve(own_mounts("mount -t tmpfs -o size=1m small disk", f"exec {workload('server')[0]}"))
    disk = Path(f"/proc/{owner.pid}/cwd/disk")
    recorder = lab.start_recording("--pid", owner.pid, path=disk / "out.wtr")
    await_saved_naps(lab, recorder.path, owner)
    probes = probes_of(recorder.process.pid)

    lab.run(["dd", "if=/dev/zero", f"of={disk}/filler"], status=1)
    wait_until(lambda: owner.order("w") and recorder.process.poll() is not None, "the recorder to notice")
    recorder.wait(125)
    assert "No space left" in recorder.messages()
    assert_work_is_readable(Trace(lab, shutil.copy(recorder.path, lab.folder)), owner)
    await_removal(lab, probes)


@pytest.mark.host_only
def test_ring_that_cannot_be_written_waits_for_stop(lab):
    command = ["record", "--only", "--ring", "1M", "-e", "switches", "-o", "/dev/full", "--", "sleep", "0.01"]
    assert "'sudo wholetrace stop record -o FILE'" in lab.run([WHOLETRACE, *command], status=125).stderr
    lab.run([WHOLETRACE, "stop", "record", "-o", "kept.wtr"])
    assert Trace(lab, "kept.wtr").rows("select * from switches where stack like '%nanosleep%'")
    assert os.listdir(lab.runtime.name) == []
