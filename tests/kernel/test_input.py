"""Keys, buttons and the shortcut in the virtual machine; the window in focus on an X server of the test's own."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE_SECONDS, WHOLETRACE, Trace, own_mounts, wait_until, workload

NOBODY = 65534


def input_devices(pid):
    links = (os.path.realpath(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
    return [link for link in links if link.startswith("/dev/input/")]


def wait_for_devices(pid, count):
    wait_until(lambda: len(input_devices(pid)) == count, "the keyboard to be noticed")


@pytest.fixture
def keyboard(lab):
    lab.run(["modprobe", "-a", "uinput", "evdev"])
    return lab.serve(workload("keyboard"))


@pytest.mark.vm_only
def test_presses_are_recorded_but_not_which(lab, keyboard):
    keyboard.order("+")
    recorder = lab.start_recording("-e", "input", "--pid", keyboard.pid)
    typed, clicked = keyboard.order("k"), keyboard.order("b")
    # What is unread when a device goes is gone.
    wait_until(lambda: Trace(lab, recorder.path).value("select count(*) from events") == 3, "the presses to be written")
    before = len(input_devices(recorder.process.pid))
    keyboard.order("-")
    wait_for_devices(recorder.process.pid, before - 1)
    keyboard.order("+")
    wait_for_devices(recorder.process.pid, before)
    typed_later = keyboard.order("k")
    trace = recorder.stop()

    rows = trace.rows("select * from events order by time_ns")
    assert [row["name"] for row in rows] == ["key", "key", "button", "key", "key"]
    for row, order in zip(rows, [typed, typed, clicked, typed_later, typed_later]):
        assert order["before_ns"] - 1000 <= trace.stat("start_since_boot_ns") + row["time_ns"] <= order["after_ns"]
    keys = [row | {"time_ns": 0} for row in rows if row["name"] == "key"]
    assert all(key == keys[0] for key in keys) and keys[0]["fields"] == "{}"
    assert keys[0]["subject"] is keys[0]["duration_ns"] is None
    assert trace.value("select count(*) from lost") == 0


@pytest.mark.vm_only
def test_the_shortcut_saves_the_ring(lab, keyboard):
    def wholetrace(*arguments):
        return lab.run([WHOLETRACE, *arguments], env={"WHOLETRACE_RUNTIME_DIR": str(lab.folder / "run")}).stdout

    def status():
        return json.loads(wholetrace("status", "--format", "json"))[0]

    wholetrace("start", "-e", "input", "--shortcut", "Ctrl + alt + R")
    try:
        before = len(input_devices(status()["pid"]))
        keyboard.order("+")
        wait_for_devices(status()["pid"], before + 2)
        keyboard.order("n")
        pressed = keyboard.order("s")
        wait_until(lambda: "saved" in (status()["remark"] or ""), "the shortcut to save")
    finally:
        wholetrace("cancel")
    (path,) = lab.folder.glob("*.wtr")
    trace = Trace(lab, path)
    (mark,) = trace.rows("select time_ns, text from marks")
    assert mark["text"] == "Ctrl+Alt+R was pressed"
    assert trace.stat("start_since_boot_ns") + mark["time_ns"] >= pressed["before_ns"]


@pytest.fixture
def x_server(lab):
    """The server picks a display that is free."""
    process = lab.spawn(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "64x64x8"])
    process.display = f":{int(process.stdout.readline())}"
    yield process
    process.send_signal(signal.SIGCONT)
    process.terminate()
    process.wait()


def record_focus(lab, x_server, pids, **env):
    """Starts a recorder that sees none of the machine's input devices. Its process has the trace."""
    lab.folder.chmod(0o777)
    path = lab.new_path()
    command = own_mounts("[ ! -d /dev/input ] || mount -t tmpfs none /dev/input",
                         ["exec", WHOLETRACE, "record", "-e", "input", "-o", path, "--pid", ",".join(map(str, pids))])
    process = lab.spawn(command, {"DISPLAY": x_server.display, **env}, stderr=subprocess.PIPE)
    assert process.stderr.readline().startswith(b"Recording")
    process.trace = Trace(lab, path)
    return process


def stop(recorder):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(PATIENCE_SECONDS) == 0
    return recorder.trace


@pytest.mark.host_only
def test_the_focus_is_followed_from_window_to_window(lab, x_server):
    editor, game, stranger = (lab.serve(["env", f"DISPLAY={x_server.display}", BUILD / "tests/focus_window", name])
                              for name in ("Editor", 'Ga"me', "Stranger"))
    recorder = record_focus(lab, x_server, [editor.pid, game.pid])
    for window in (editor, game, stranger, editor, game):
        window.order("f")
    trace = stop(recorder)

    rows = trace.rows("select * from events where name = 'focus' order by time_ns")
    assert [(row["subject"], row["pid"]) for row in rows[:4]] == [
        ("Editor", editor.pid), ('Ga"me', game.pid), (None, None), ("Editor", editor.pid)]
    assert json.loads(rows[1]["fields"]) == {"window": game.facts["window"], "class": 'Ga"me'}
    assert all(a["time_ns"] + a["duration_ns"] == b["time_ns"] for a, b in zip(rows, rows[1:]))
    assert [row["unfinished"] for row in rows] == [0] * (len(rows) - 1) + [1]
    dump = trace.report("dump")
    assert "secret" not in dump and "Stranger" not in dump


@pytest.mark.host_only
def test_a_frozen_server_holds_nothing_up_and_never_talks_to_root(lab, x_server):
    x_server.send_signal(signal.SIGSTOP)
    recorder = record_focus(lab, x_server, [x_server.pid], SUDO_UID=str(NOBODY))
    (child,) = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
    status = Path("/proc", child, "status")
    wait_until(lambda: f"Uid:\t{NOBODY}\t{NOBODY}\t{NOBODY}" in status.read_text(), "the child to give up root")
    assert stop(recorder).value("select count(*) from events") == 0
    assert not status.exists()


@pytest.mark.host_only
def test_a_server_that_goes_leaves_a_gap(lab, x_server):
    window = lab.serve(["env", f"DISPLAY={x_server.display}", BUILD / "tests/focus_window", "Editor"])
    recorder = record_focus(lab, x_server, [window.pid])
    window.order("f")
    x_server.terminate()
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
    wait_until(lambda: not children.read_text(), "the recorder to notice")
    trace = stop(recorder)
    assert "X server" in trace.value("select reason from lost")
    assert trace.value("select count(*) from events where unfinished") == 0
