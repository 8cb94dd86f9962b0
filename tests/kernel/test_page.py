"""The recorder page's server: who it runs as, what its root helper will do, and what it does to the folder."""
import json
import os
import pwd
import shutil
import signal
import socket
import stat
import sys
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote

import pytest
from harness import WHOLETRACE, Trace, wait_until, workload

pytestmark = pytest.mark.host_only

NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}
PLAN = {"name": "cpu", "profile": "cpu", "detail": "light", "mode": "ring", "size": "2M", "buffer": "1M"}

# Stands in for sudo and pkexec: it hands its arguments, input and output to the test, which is root.
ELEVATOR = """#!{python}
import json, socket, sys
with socket.socket(socket.AF_UNIX) as test:
    test.connect({path!r})
    socket.send_fds(test, [json.dumps(sys.argv[1:]).encode()], [0])
    sys.exit(test.recv(100).decode() or None)
"""


class Page:
    def __init__(self, lab, *arguments, program=WHOLETRACE, **how):
        self.process = lab.spawn([program, "view", "--no-open", *arguments], **how)
        self.url = self.process.stdout.readline().decode().strip()

    def call(self, name, status=200, inside="", /, **request):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(f"{self.url}{inside}api/{name}", json.dumps(request).encode())
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            reply = json.load(response)
        assert response.status == status, reply
        return reply if status == 200 else reply["error"]

    def settle(self):
        wait_until(lambda: self.call("recordings")["access"] != "asking", "the helper")
        return self.call("recordings")

    def traces(self):
        wait_until(lambda: all(row["problem"] or row["length_ns"] is not None for row in self.call("traces")["traces"]),
                   "the traces to be read")
        return {row["name"]: row for row in self.call("traces")["traces"]}

    def count(self, trace, table):
        return self.call("sql", 200, f"traces/{quote(trace)}/", query=f"select count(*) from {table}")["rows"][0][0]

    def end(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0


def credentials(pid):
    """The user ids, group ids and capabilities that any thread of a process has."""
    found = {"Uid:": set(), "Gid:": set(), "CapPrm:": set()}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            lines = (task / "status").read_text().splitlines()
        except OSError:
            continue
        for name, *values in map(str.split, lines):
            found.get(name, set()).update(values)
    return set(map(int, found["Uid:"])), set(map(int, found["Gid:"])), {int(mask, 16) for mask in found["CapPrm:"]}


def helpers(folder):
    def is_helper(process):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            # A recorder is forked from a helper, and has its command line.
            return words[2:4] == [b"--root-helper", bytes(folder)] and (process / "cwd").readlink() == folder
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if is_helper(process)]


def own_folder(lab, name="traces"):
    folder = lab.folder / name
    folder.mkdir()
    os.chown(folder, NOBODY.pw_uid, NOBODY.pw_gid)
    return folder


@pytest.fixture
def target(lab):
    yield lab.serve(workload("server"))
    for row in json.loads(lab.run([WHOLETRACE, "status", "--format", "json"]).stdout):
        lab.run([WHOLETRACE, "cancel", row["name"]])


@pytest.fixture(scope="module")
def sample(module_lab):
    path = module_lab.new_path()
    module_lab.run([WHOLETRACE, "record", "--only", "-p", "cpu.light", "-o", path, "--", "sleep", "0.05"])
    return path


@pytest.fixture
def folder(lab):
    return own_folder(lab)


@pytest.fixture
def page(lab, folder):
    made = Page(lab, folder, env=SUDO)
    assert made.settle()["access"] == "ready"
    yield made
    if made.process.poll() is None:
        made.end()


def plant(sample, *paths):
    for path in paths:
        shutil.copy(sample, path)
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)


def test_under_sudo_only_the_helper_is_root_and_it_ends_with_the_server(lab, page, folder):
    assert credentials(page.process.pid) == ({NOBODY.pw_uid}, {NOBODY.pw_gid}, {0})
    (helper,) = helpers(folder)
    assert credentials(helper)[0] == {0}
    page.process.kill()
    page.process.wait()
    wait_until(lambda: not helpers(folder), "the helper to end")


@pytest.mark.parametrize("asked", [SUDO, {"PKEXEC_UID": str(NOBODY.pw_uid)}])
def test_a_trace_that_only_root_can_read_is_parsed_as_the_invoker(lab, sample, asked):
    assert (sample.stat().st_uid, stat.S_IMODE(sample.stat().st_mode)) == (0, 0o600)
    viewer = Page(lab, sample, env=asked)
    assert credentials(viewer.process.pid) == ({NOBODY.pw_uid}, {NOBODY.pw_gid}, {0})
    wait_until(lambda: viewer.call("status")["state"] != "loading", "the trace")
    assert viewer.call("sql", query="select count(*) from processes where process = 'sleep'")["rows"] == [[1]]
    viewer.end()


def test_a_recording_is_saved_as_the_invoker_and_outlives_the_page(lab, page, folder, target):
    page.call("start", **PLAN, pid=str(target.pid))
    target.order("w")
    (running,) = page.call("recordings")["recordings"]
    assert (running["state"], running["mode"], running["stacks"]) == ("recording", "ring", "none")
    assert (running["figures"]["size_limit"], running["shortcut"]) == (2 << 20, "")
    assert "is running" in page.call("start", 500, **PLAN, pid=str(target.pid))

    name = page.call("save", name="cpu", note="$(it) <froze>", path=str(lab.folder / "elsewhere.wtr"))["file"]
    assert [path.name for path in lab.folder.rglob("*.wtr")] == [name]
    saved = (folder / name).stat()
    assert (saved.st_uid, stat.S_IMODE(saved.st_mode)) == (NOBODY.pw_uid, 0o600)
    assert page.traces()[name]["description"] == "$(it) <froze>"
    assert page.count(name, "switches") >= 5

    page.end()
    assert not helpers(folder)
    lab.run([WHOLETRACE, "stop", "cpu", "-o", "later.wtr"])
    assert Trace(lab, lab.folder / "later.wtr").column("select text from marks") == ["$(it) <froze>"]


def test_a_file_recording_is_stopped_or_cancelled_in_the_folder(page, folder, target):
    for name in "kept", "dropped":
        page.call("start", **PLAN | {"name": name, "mode": "file"}, pid=str(target.pid))
    assert len(list(folder.iterdir())) == 2
    page.call("cancel", name="dropped")
    kept = Path(page.call("stop", name="kept", note="")["file"])
    assert list(folder.iterdir()) == [kept] and page.traces()[kept.name]["finished"]
    assert page.call("recordings")["recordings"] == []


def test_recordings_that_end_or_crash_are_collected_or_reported(lab, page, folder, target):
    for name in "cpu", "doomed":
        page.call("start", **PLAN | {"name": name}, pid=str(target.pid))
    (doomed,) = json.loads(lab.run([WHOLETRACE, "status", "doomed", "--format", "json"]).stdout)
    os.kill(doomed["pid"], signal.SIGKILL)
    target.finish()
    wait_until(lambda: [row["state"] for row in page.call("recordings")["recordings"]] == ["ended"], "the endings")
    assert "'doomed' was killed" in page.call("recordings")["notice"]
    assert [page.call("stop", name="cpu")["file"]] == list(page.traces())


def test_the_helper_refuses_what_the_page_does_not_offer(page, folder, target):
    (folder / "mine.ini").write_text("sources = switches\n")
    for changes, complaint in [
        ({"profile": "mine.ini"}, "not a built-in profile"),
        ({"profile": "./cpu"}, "not a built-in profile"),
        ({"profile": ""}, "not a built-in profile"),
        ({"detail": "light/../mine.ini"}, "longer than"),
        ({"detail": "ini"}, "verbose or light"),
        ({"mode": "rotate"}, "ring or file"),
        ({"name": "../outside"}, "cannot name a recording"),
        ({"name": ""}, "cannot name a recording"),
        ({"name": 7}, "must be text"),
        ({"size": "1"}, "at least 1M"),
        ({"frequency": "1M"}, "frequency"),
        ({"pid": "1; id"}, "not a process id"),
        ({"pid": " "}, "list is empty"),
        ({"shortcut": "ctrl+nonsense"}, "nonsense"),
    ]:
        assert complaint in page.call("start", 400, **PLAN | {"pid": str(target.pid)} | changes), changes
    for verb in "save", "stop", "cancel":
        assert "cannot name a recording" in page.call(verb, 400, name="../cpu")
        assert "no recording" in page.call(verb, 500, name="cpu")
    assert "longer than" in page.call("save", 400, name="cpu", note="x" * 20000)
    assert "pkexec or sudo" in page.call("elevate", 400, **{"with": "/bin/sh"})
    assert page.call("recordings")["recordings"] == []


def test_root_is_not_lent_for_the_folder(lab, target):
    page = Page(lab, env=SUDO)
    page.settle()
    assert "Permission denied" in page.call("start", 500, **PLAN | {"mode": "file"}, pid=str(target.pid))
    page.end()
    (lab.folder / "closed").mkdir(0o700)
    assert "you may not list" in lab.run([WHOLETRACE, "view", "closed"], status=1, env=SUDO).stderr


@pytest.mark.parametrize("elevator, option, variable", [
    ("sudo", "-n", "SUDO_UID"), ("pkexec", "--disable-internal-agent", "PKEXEC_UID")])
def test_a_page_without_root_asks_for_it(lab, folder, target, elevator, option, variable):
    programs = own_folder(lab, "programs")
    program = shutil.copy(WHOLETRACE, programs)
    page = Page(lab, folder, program=program, env={"PATH": str(programs)}, **AS_NOBODY)
    assert (page.settle()["access"], page.settle()["elevators"]) == ("none", [])
    assert "needs root" in page.call("start", 400, **PLAN, pid=str(target.pid))

    (programs / elevator).write_text(ELEVATOR.format(python=sys.executable, path=str(programs / "socket")))
    (programs / elevator).chmod(0o755)
    assert page.settle()["elevators"] == [elevator]
    with socket.create_server(str(programs / "socket"), family=socket.AF_UNIX) as listener:
        os.chown(programs / "socket", NOBODY.pw_uid, -1)
        listener.settimeout(60)
        for refusal in b"wrong password", b"":
            page.call("elevate", **{"with": elevator})
            with listener.accept()[0] as asker:
                words, (stream,), *_ = socket.recv_fds(asker, 4096, 1)
                assert json.loads(words) == [option, program, "view", "--root-helper", str(folder)]
                assert page.call("recordings")["access"] == "asking"
                if not refusal:
                    helper = lab.spawn(json.loads(words)[1:], env={variable: str(NOBODY.pw_uid)}, stdin=stream,
                                       stdout=stream)
                os.close(stream)
                asker.sendall(refusal)
            status = page.settle()
            assert (status["access"], status["problem"]) == ("none" if refusal else "ready", refusal.decode())
    page.call("start", **PLAN, pid=str(target.pid))
    assert (folder / page.call("stop", name="cpu")["file"]).stat().st_uid == NOBODY.pw_uid

    helper.kill()
    helper.wait()
    wait_until(lambda: page.call("recordings")["access"] == "none", "the page to lose its helper")
    assert "has ended" in page.call("recordings")["problem"]
    page.end()


def test_the_list_is_newest_first_with_descriptions(page, folder, sample):
    plant(sample, folder / "b.wtr", folder / "a_incident-cpu.wtr", folder / "c.wtr", folder / "other.dat")
    (folder / "broken.wtr").write_text("not a trace")
    (folder / "empty.wtr").touch()
    (folder / "a_incident-cpu.txt").write_text("cpu (cpu > 90%): CPU use was 99%\n\nThe summary\n")
    (folder / "b.txt").write_bytes(b"\xef\xbb\xbf\r\nfirst\r\nsecond\r\n \r\nmore")
    for age, name in enumerate(["b", "broken", "c", "empty", "a_incident-cpu"]):
        os.utime(folder / f"{name}.wtr", (0, 10**9 - age))
    traces = page.traces()
    assert [(name, row["description"]) for name, row in traces.items()] == [
        ("b.wtr", "first\nsecond"), ("broken.wtr", ""), ("c.wtr", ""), ("empty.wtr", ""),
        ("a_incident-cpu.wtr", "cpu (cpu > 90%): CPU use was 99%")]
    assert traces["c.wtr"]["size"] == sample.stat().st_size and traces["c.wtr"]["length_ns"] >= 50_000_000
    assert "not a wholetrace trace" in traces["broken.wtr"]["problem"] and "empty" in traces["empty.wtr"]["problem"]
    assert "not a wholetrace trace" in page.call("catalogue", 503, "traces/broken.wtr/")


def test_notes_follow_their_trace_and_nothing_is_overwritten(page, folder, sample):
    plant(sample, folder / "a.wtr", folder / "taken.wtr")
    (folder / "diary.txt").write_text("mine")
    page.call("annotate", name="a.wtr", text="é <b>\n\n$HOME")
    assert stat.S_IMODE((folder / "a.txt").stat().st_mode) == 0o600
    for taken in "taken.wtr", "diary.wtr":
        assert "exists already" in page.call("rename", 400, name="a.wtr", to=taken)
    odd = "-b ?#%2F\n"
    page.call("rename", name="a.wtr", to=f"{odd}.wtr")
    assert (folder / f"{odd}.txt").read_text() == page.call("notes", name=f"{odd}.wtr")["text"] == "é <b>\n\n$HOME\n"
    assert page.count(f"{odd}.wtr", "processes") >= 1
    page.call("delete", name=f"{odd}.wtr")
    page.call("annotate", name="taken.wtr", text="for now")
    page.call("annotate", name="taken.wtr", text=" \n")
    assert sorted(path.name for path in folder.iterdir()) == ["diary.txt", "taken.wtr"]


def test_names_stay_in_the_folder_and_links_are_not_followed(lab, page, folder, sample):
    outside = own_folder(lab, "outside")
    plant(sample, outside / "x.wtr", outside / "x.txt", folder / "a.wtr", folder / "a.dat")
    (folder / "link.wtr").symlink_to(outside / "x.wtr")
    (folder / "a.txt").symlink_to(outside / "x.txt")
    (folder / "through").symlink_to(outside)
    os.mkfifo(folder / "pipe.wtr")
    before = sorted(lab.folder.rglob("*"))
    assert [(name, row["description"]) for name, row in page.traces().items()] == [("a.wtr", "")]
    for name in ["../outside/x.wtr", str(outside / "x.wtr"), "through/x.wtr", "link.wtr", "pipe.wtr", "a.dat", "..",
                 ".wtr", "", "x" * 300 + ".wtr"]:
        for verb in "notes", "annotate", "rename", "delete":
            page.call(verb, 400, name=name, text="changed", to="b.wtr")
        page.call("rename", 400, name="a.wtr", to=name)
    for name in "link.wtr", "pipe.wtr", "a.dat", "..":
        page.call("status", 404, f"traces/{name}/")
    page.call("status", 405, "traces/..%2Foutside%2Fx.wtr/")
    for verb in "notes", "annotate":
        assert "link" in page.call(verb, 400, name="a.wtr", text="changed")
    assert sorted(lab.folder.rglob("*")) == before and (outside / "x.txt").read_bytes() == sample.read_bytes()


def test_traces_that_were_unloaded_load_again(page, folder, sample):
    names = [f"{number}.wtr" for number in range(6)]
    plant(sample, *(folder / name for name in names))
    assert {page.count(name, "processes where process = 'sleep'") for name in names * 2} == {1}
    maps = Path(f"/proc/{page.process.pid}/maps")
    wait_until(lambda: maps.read_text().count(".wtr") == 4, "the first traces to be unloaded")
