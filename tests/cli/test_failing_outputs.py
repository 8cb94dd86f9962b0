"""An output that cannot be written is an error, and leaves nothing that could pass for a whole one."""
import os
import resource
import signal
import stat
import subprocess

import pytest
from test_view import BUILD, wait_until

WRITERS = ["report dump", "report flame", "table samples", "why", "export --to chrome", "export --to wtr", "merge"]
OTHERS = ["--version", "help", "sources", "profiles", "watch --defaults", "xperf -providers", "wpr -profiles"]


def run(command, **how):
    done = subprocess.run(command, **{"stderr": subprocess.PIPE, "text": True, "timeout": 240, **how})
    return done.returncode, done.stderr


def command_of(trace, words):
    if words in OTHERS:
        return [BUILD / "wholetrace", *words.split()]
    return trace.command(*words.split(), *(["-o", "/dev/stdout"] if words == "merge" else []))


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("words", WRITERS + OTHERS)
def test_full_device_and_closed_pipe(server, words):
    with open("/dev/full", "w") as full:
        status, message = run(command_of(server, words), stdout=full)
    assert status == 1 and "No space left" in message
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        status, message = run(command_of(server, words), stdout=pipe)
    assert (status, message) in [(0, ""), (-signal.SIGPIPE, ""), (1, "wholetrace: writing the trace: Broken pipe\n")]


@pytest.mark.parametrize("words", WRITERS)
def test_full_disk_leaves_the_folder_as_it_was(server, tmp_path, words):
    (tmp_path / "old").write_text("whole")
    for name in "old", "new":
        status, message = run(server.command(*words.split(), "-o", tmp_path / name), preexec_fn=small_disk)
        assert status == 1 and "File too large" in message
        assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}


def test_a_command_that_is_killed_leaves_nothing(server, tmp_path):
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
    with subprocess.Popen(server.command("sql", endless, "-o", tmp_path / "out")) as process:
        try:
            wait_until(lambda: "(deleted)" in subprocess.getoutput(f"ls -l /proc/{process.pid}/fd | grep {tmp_path}")
                       and not (tmp_path / "out").exists())
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


def test_a_report_keeps_the_mode_and_links_of_what_it_replaces(server, tmp_path):
    plain, first, second, symbolic = (tmp_path / name for name in ("plain", "first", "second", "symbolic"))
    for path in plain, first:
        path.write_text(100 * "old")
        path.chmod(0o640)
    second.hardlink_to(first)
    symbolic.symlink_to(plain)
    for number, (named, seen) in enumerate([(plain, plain), (first, second), (symbolic, plain)]):
        server.run("sql", f"select {number} as n", "--format", "csv", "-o", named)
        assert (seen.read_text(), stat.S_IMODE(seen.stat().st_mode)) == (f"n\n{number}\n", 0o640)
    assert run(server.command("report", "dump", "-o", first), preexec_fn=small_disk)[0] == 1
    assert second.read_text() == ""
    assert len(list(tmp_path.iterdir())) == 4
