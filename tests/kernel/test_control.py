"""Recordings in the background: start, status, mark, save, stop and cancel."""
import base64
import contextlib
import json
import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from harness import WHOLETRACE, Run, Trace, assert_whole, own_mounts, through, wait_until, workload

NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
LIGHT = ("-e", "switches", "--stacks", "none", "--buffer", "1M")


class Control:
    """The commands, with a process to record."""

    def __init__(self, lab):
        self.lab = lab
        self.runtime = Path(lab.runtime.name)
        self.server = lab.serve(workload("server"))

    def __call__(self, *arguments, **how):
        return self.lab.run([WHOLETRACE, *arguments], **how)

    def start(self, *arguments, **how):
        return self("start", "--pid", self.server.pid, *arguments, **how)

    def status(self):
        return {row["name"]: row for row in json.loads(self("status", "--format", "json").stdout)}

    def trace(self, name):
        return Trace(self.lab, self.lab.folder / name)

    def marks(self, name):
        return self.trace(name).column("select text from marks order by time_ns")

    def naps(self, name):
        return len(Run(self.trace(name), self.server.facts).naps())

    def traces(self):
        return sorted(path.name for path in self.lab.folder.glob("*.wtr*"))

    def close(self):
        for name, row in self.status().items():
            if not row["foreground"]:
                self("cancel", name)


@pytest.fixture
def control(lab):
    with contextlib.closing(Control(lab)) as made:
        yield made


def await_end(pid):
    def has_ended():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
        return True

    wait_until(has_ended, f"process {pid} to end")


def test_several_run_at_once_and_each_gets_the_marks(control):
    control.start("-e", "samples,switches", "--buffer", "4M")
    control.start("light", *LIGHT, "-o", "light.wtr")
    assert "is running" in control.start("light", *LIGHT, status=1).stderr
    control.server.order("w")
    control("mark", "two", "words \x1b[2J")

    ring, file = control.status().values()
    expected = {"name": "default", "state": "recording", "mode": "ring", "sources": "samples,switches"}
    assert ring.items() >= (expected | {"size_limit": 64 << 20, "lost_events": 0}).items()
    assert (file["mode"], file["stacks"], file["file"]) == ("file", "none", str(control.lab.folder / "light.wtr"))
    assert min(ring[name] for name in ("age_ns", "held_ns", "events", "recorder_cpu_ns", "recorder_memory")) > 0
    assert os.getsid(ring["pid"]) != os.getsid(0) and os.readlink(f"/proc/{ring['pid']}/cwd") == "/"
    assert "light: recording, to a file" in control("status").stdout

    control("save", "-o", "first.wtr", "-m", "it froze")
    control("save", "light", "-o", "copy.wtr")
    assert "another file" in control("save", "light", "-o", "./light.wtr", status=2).stderr
    control.server.order("w")
    for name in ("default", "light"):
        assert "was not stopped" in control("stop", name, "-o", "missing/out.wtr", status=1).stderr
    control("stop", "-o", "last.wtr")
    control("stop", "-o", "moved.wtr", "-m", "done")

    assert control.traces() == ["copy.wtr", "first.wtr", "last.wtr", "moved.wtr"]
    assert (control.naps("first.wtr"), control.naps("last.wtr")) == (5, 10)
    assert_whole(through(Run(control.trace("first.wtr"), control.server.facts).samples(), "burn"), "main;serve;burn")
    assert control.marks("first.wtr") == ["two words \x1b[2J", "it froze"]
    assert control.marks("copy.wtr") == ["two words \x1b[2J"]
    assert control.marks("moved.wtr") == ["two words \x1b[2J", "done"]
    assert control.trace("moved.wtr").value("select count(*) from samples") == 0
    assert os.listdir(control.runtime) == []
    await_end(ring["pid"])
    for command in (["stop"], ["save"], ["cancel"], ["mark", "x"]):
        assert "no recording" in control(*command, status=1).stderr


@pytest.mark.host_only
def test_crash_is_recovered_or_cleared_by_the_next_command(control):
    control.start("file", *LIGHT, "-o", "file.wtr")
    control("mark", "before")
    query = [WHOLETRACE, "sql", "file.wtr", "select text from marks"]
    wait_until(lambda: b"before" in control.lab.spawn(query, stderr=subprocess.DEVNULL).communicate()[0], "a flush")
    os.kill(control.status()["file"]["pid"], signal.SIGKILL)
    assert "killed or crashed" in control("stop", "-o", "recovered.wtr").stderr
    assert (control.traces(), control.marks("recovered.wtr")) == (["recovered.wtr"], ["before"])

    control.start(*LIGHT)
    os.kill(control.status()["default"]["pid"], signal.SIGKILL)
    assert "its ring is gone" in control.start(*LIGHT).stderr
    os.kill(control.status()["default"]["pid"], signal.SIGKILL)
    (control.runtime / "junk.status").write_text("from another version")
    assert control.status() == {}
    assert os.listdir(control.runtime) == []


@pytest.mark.host_only
def test_ring_whose_process_ends_waits_for_stop(control):
    for name in ("kept", "replaced"):
        control.start(name, "-e", "switches")
    control.start("aimed", "-e", "switches", "--ring", "4M", "-o", "aimed.wtr")
    assert control.traces() == []
    control.server.order("w")
    control.server.finish()
    wait_until(lambda: {row["state"] for row in control.status().values()} == {"ended"}, "the recordings to end")
    assert "several" in control("stop", status=2).stderr
    assert "its processes ended" in control("stop", "kept", "-o", "kept.wtr").stderr
    assert "what it recorded is in" in control("start", "replaced", *LIGHT, "--pid", os.getpid()).stderr
    assert [control.naps(name) for name in control.traces()] == [5, 5, 5]


@pytest.mark.host_only
def test_foreground_recording_takes_marks_and_saves(control):
    script = '"$0" mark inside && "$0" save -o early.wtr && ! "$0" stop && ! "$0" cancel record && "$0" mark after'
    done = control("record", "--only", *LIGHT, "--ring", "4M", "-o", "all.wtr", "--", "sh", "-c", script, WHOLETRACE)
    assert done.stderr.count("runs in the foreground") == 2
    assert (control.marks("early.wtr"), control.marks("all.wtr")) == (["inside"], ["inside", "after"])
    assert os.listdir(control.runtime) == []


def test_only_root_reaches_a_recording_and_files_are_the_askers(control):
    home = control.lab.folder / "home"
    home.mkdir()
    os.chown(home, NOBODY.pw_uid, NOBODY.pw_gid)
    control.start(*LIGHT)
    assert stat.S_IMODE(control.runtime.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in control.runtime.iterdir()} == {0o600}

    program = shutil.copy(WHOLETRACE, control.lab.folder)
    as_nobody = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "cwd": home}
    for command in (["status"], ["save"], ["stop"], ["cancel"], ["mark", "x"]):
        done = control.lab.run([program, *command], status=1, **as_nobody)
        assert "sudo" in done.stderr and not done.stdout

    assert "Permission denied" in control("stop", "-o", "roots.wtr", env=SUDO, status=1).stderr
    secret = control.lab.folder / "secret"
    secret.write_text("password = swordfish\n")
    secret.chmod(0o600)
    assert "Permission denied" in control.start("other", "-p", secret, env=SUDO, status=1).stderr
    control("stop", env=SUDO, cwd=home)
    (saved,) = home.glob("2???-??-??_??-??-??_default.wtr")
    assert (saved.stat().st_uid, stat.S_IMODE(saved.stat().st_mode)) == (NOBODY.pw_uid, 0o600)

    open_folder = {"WHOLETRACE_RUNTIME_DIR": str(home)}
    assert "open to other users" in control.start(*LIGHT, env=open_folder, status=1).stderr
    (home / "link").symlink_to(control.runtime)
    os.lchown(home / "link", NOBODY.pw_uid, NOBODY.pw_gid)
    assert "another user's link" in control("status", env={"WHOLETRACE_RUNTIME_DIR": f"{home}/link"}, status=1).stderr


@pytest.mark.host_only
def test_trace_that_is_saved_in_the_runtime_folder_stays(control):
    control.start("kept", *LIGHT)
    control("stop", "-o", control.runtime / "kept.wtr")
    assert os.listdir(control.runtime) == ["kept.wtr"]


@pytest.mark.host_only
def test_stuck_clients_and_a_stuck_recorder_hang_nobody(control):
    control.start("stuck", *LIGHT)
    control.start("well", *LIGHT, "-o", "well.wtr")
    with contextlib.ExitStack() as clients:
        for number in range(100):
            client = clients.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            client.connect(str(control.runtime / "well.socket"))
            if number % 10 == 0:
                client.send(b"nonsense")
        pid = control.status()["stuck"]["pid"]
        os.kill(pid, signal.SIGSTOP)
        commands = [["mark", "note"], ["status", "--format", "json"]]
        mark, status = (control.lab.spawn([WHOLETRACE, *words]) for words in commands)
        assert [row["state"] for row in json.load(status.stdout)] == ["not answering", "recording"]
        control("save", "well", "-o", "saved.wtr")
        control("cancel", "stuck")
    await_end(pid)
    assert mark.wait() in (0, 1)
    control("cancel", "well")
    assert (control.traces(), control.marks("saved.wtr")) == (["saved.wtr"], ["note"])


@pytest.mark.host_only
def test_stop_to_a_full_disk_keeps_the_ring_and_a_pipe_takes_it(control):
    (control.lab.folder / "disk").mkdir()
    mount = "mount -t tmpfs -o size=4k small disk; head -c 4096 /dev/zero > disk/filler"
    owner = control.lab.serve(own_mounts(mount, f"exec {workload('server')[0]}"))
    disk = Path(f"/proc/{owner.pid}/cwd/disk")
    control.start("-e", "switches")
    control.server.order("w")
    assert "No space left" in control("stop", "-o", disk / "out.wtr", status=1).stderr
    assert os.listdir(disk) == ["filler"]
    piped = control.lab.spawn([WHOLETRACE, "stop", "-q", "-o", "/dev/stdout"])
    (control.lab.folder / "piped.wtr").write_bytes(piped.communicate()[0])
    assert (piped.returncode, control.naps("piped.wtr"), control.status()) == (0, 5, {})


@pytest.mark.host_only
def test_files_stop_or_rotate_at_their_size(control):
    control.start("stops", *LIGHT, "--max-size", "1M", "-o", "stops.wtr")
    control.start("turns", *LIGHT, "--max-size", "1M", "-o", "turns.wtr", "--rotate", "--keep", "2")
    (control.lab.folder / "turns.2.wtr").write_text("another recording's")

    def has_filled():
        for _ in range(10):
            control("mark", "--", base64.b85encode(os.urandom(13000)).decode())
        return not (control.lab.folder / "turns.wtr").exists()

    wait_until(has_filled, "the first file to be dropped")
    assert "size limit" in control("stop", "stops").stderr
    assert "merge" in control("stop", "turns", "-o", "one.wtr", status=2).stderr
    control("stop", "turns")
    assert (control.lab.folder / "turns.2.wtr").read_text() == "another recording's"
    (control.lab.folder / "turns.2.wtr").unlink()
    assert len(control.traces()) == 3 and control.marks(control.traces()[1]) and control.marks("stops.wtr")
    assert all(control.trace(name).stat("events") for name in control.traces())


def test_profile_leaves_out_what_the_machine_lacks_and_says_so(control):
    (control.lab.folder / "mine.ini").write_text("sources = samples, tracepoint:no_such_driver:*\nfrequency = 500\n")
    done = control.start("-p", "mine.ini", "--buffer", "4M")
    control.server.order("w")
    assert control.status()["default"]["left_out"] == "tracepoint:no_such_driver:*"
    control("stop", "-o", "out.wtr")
    assert "this machine lacks them: tracepoint:no_such_driver:*" in done.stderr
    facts = {row["name"]: row["value"] for row in control.trace("out.wtr").rows("select name, value from stats")}
    assert (facts["sources"], facts["unavailable"]) == ("samples", "tracepoint:no_such_driver:*")
    assert control.trace("out.wtr").value("select min(weight_ns) from samples") == 2_000_000
