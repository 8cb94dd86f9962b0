"""How `record` treats its command, its user and its output file."""
import os
import pwd
import re
import shutil
import signal
import stat

import pytest
from harness import WHOLETRACE, Trace, workload

NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid), "SUDO_USER": NOBODY.pw_name}
PRECIOUS = "an earlier recording"


def record(lab, path, *command, **how):
    return lab.run([WHOLETRACE, "record", "--only", "-o", path, "--", *command], **how)


@pytest.fixture
def existing(lab):
    path = lab.folder / "existing.wtr"
    path.write_text(PRECIOUS)
    return path


@pytest.fixture
def home(lab):
    folder = lab.folder / "home"
    folder.mkdir()
    os.chown(folder, NOBODY.pw_uid, NOBODY.pw_gid)
    return folder


@pytest.mark.parametrize("script, status", [("exit 42", 42), ("kill -TERM $$", 128 + signal.SIGTERM)])
@pytest.mark.host_only
def test_exits_as_the_command_did_and_saves(lab, existing, script, status):
    record(lab, existing, "sh", "-c", script, status=status)
    assert "sh" in Trace(lab, existing).column("select process from processes")
    assert os.listdir(lab.folder) == [existing.name]


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--only", "--", "./missing"], 127, "missing.*No such file"),
        (["--only", "--", "/etc/passwd"], 126, "passwd.*Permission denied"),
        (["--pid", "4194303"], 125, "4194303"),
    ],
    ids=["not-found", "not-executable", "no-such-pid"],
)
@pytest.mark.host_only
def test_failure_names_its_cause_and_leaves_an_existing_output_intact(lab, existing, arguments, status, message):
    done = lab.run([WHOLETRACE, "record", "-o", existing, *arguments], status=status)
    assert re.search(message, done.stderr), done.stderr
    assert existing.read_text() == PRECIOUS
    assert os.listdir(lab.folder) == [existing.name]


@pytest.mark.host_only
def test_command_does_not_run_if_the_output_cannot_be_made(lab):
    done = record(lab, "missing/out.wtr", "touch", "ran", status=125)
    assert "missing/out.wtr" in done.stderr
    assert os.listdir(lab.folder) == []


@pytest.mark.host_only
def test_killed_recorder_leaves_an_existing_output_intact(lab, existing):
    recorder = lab.start_recording("--pid", lab.serve(workload("server")).pid, path=existing)
    recorder.process.kill()
    recorder.wait(-signal.SIGKILL)
    assert existing.read_text() == PRECIOUS


@pytest.mark.host_only
def test_command_starts_as_it_would_without_the_recorder(lab):
    script = "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ulimit -l; umask; env | sort"
    done = record(lab, "out.wtr", "sh", "-c", script)
    assert done.stdout == lab.run(["sh", "-c", script]).stdout
    assert re.search(r"\d+ events", done.stderr.splitlines()[-1]), done.stderr


@pytest.mark.host_only
def test_quiet(lab):
    assert lab.run([WHOLETRACE, "record", "-q", "--only", "-o", "out.wtr", "--", "true"]).stderr == ""


def test_without_privileges_says_what_to_do(lab, home):
    program = shutil.copy(WHOLETRACE, lab.folder)
    as_nobody = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "cwd": home}
    done = lab.run([program, "record", "--only", "-o", "out.wtr", "--", "touch", "ran"], status=125, **as_nobody)
    assert "sudo" in done.stderr
    assert "libbpf" not in done.stderr
    assert os.listdir(home) == []


def test_under_sudo_the_command_and_the_file_are_the_users(lab, home):
    path = home / "out.wtr"
    done = record(lab, path, "grep", "-E", "^(Uid|Gid|Groups|CapPrm|CapAmb):", "/proc/self/status", env=SUDO,
                  extra_groups=[0])
    status = {name: values.split() for name, values in (line.split(":") for line in done.stdout.splitlines())}
    assert status["Uid"] == [str(NOBODY.pw_uid)] * 4
    assert status["Gid"] == [str(NOBODY.pw_gid)] * 4
    assert "0" not in status["Groups"]
    assert int(status["CapPrm"][0], 16) == int(status["CapAmb"][0], 16) == 0
    file = path.stat()
    assert (file.st_uid, file.st_gid, stat.S_IMODE(file.st_mode)) == (NOBODY.pw_uid, NOBODY.pw_gid, 0o600)
    assert "grep" in Trace(lab, path).column("select process from processes")


@pytest.mark.parametrize("name, cause", [("new.wtr", "Permission denied"), ("existing.wtr", "another user")])
@pytest.mark.host_only
def test_under_sudo_nothing_is_written_where_the_user_cannot_write(lab, existing, name, cause):
    done = record(lab, name, "true", env=SUDO, status=125)
    assert cause in done.stderr
    assert os.listdir(lab.folder) == [existing.name]
    assert existing.read_text() == PRECIOUS


@pytest.mark.parametrize("link", ["out.wtr", "out.wtr.partial"])
@pytest.mark.host_only
def test_under_sudo_a_link_does_not_lead_into_roots_file(lab, existing, home, link):
    """The recording may replace the link or refuse it."""
    (home / link).symlink_to(existing)
    (home / "out.wtr").touch()
    for path in home.iterdir():
        os.lchown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    recorder = lab.spawn([WHOLETRACE, "record", "--only", "-o", home / "out.wtr", "--", "true"], env=SUDO)
    assert recorder.wait() in (0, 125)
    assert (existing.read_text(), existing.stat().st_uid) == (PRECIOUS, 0)
