"""`profiles`, and the mistakes that stop a recording before it needs root."""
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve()
NAMES = "general cpu waits disk files network memory power gpu audio video".split()


def run(*arguments, status=0, **how):
    done = subprocess.run([BUILD / "wholetrace", *arguments], capture_output=True, text=True, **how)
    assert done.returncode == status, done.stderr
    return done


def test_lists_the_built_in_ones():
    assert [line.split()[0] for line in run("profiles").stdout.split("\n\n")[0].splitlines()] == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_what_is_shown_is_a_file_that_records_the_same(name, tmp_path):
    shown = run("profiles", name).stdout
    assert "stacks = none" not in shown
    (tmp_path / "mine.ini").write_text(shown)
    assert run("profiles", tmp_path / "mine.ini").stdout == shown
    assert "\nstacks = none\n" in run("profiles", tmp_path / "mine.ini.light").stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-p bad.ini", "bad.ini:2: unknown source 'dsik': did you mean 'disk'?"),
        ("-e cpu", "give it as -p cpu"),
        ("-e Cycles", "counters:cycles counts it"),
        ("-e cs/100", "counters:context-switches/PERIOD takes stacks"),
        ("-e sched:sched_switch", "write tracepoint:sched:sched_switch"),
        ("-e syscalls:sys_enter_read", "write tracepoint:syscalls:sys_enter_read"),
        ("-e functoin:main", "unknown source 'functoin': did you mean 'function'?"),
        ("-qg", "there is no option '-g': stacks are recorded by default"),
        ("--call-graph=dwarf", "need no frame pointers"),
        ("-p cpus", "did you mean 'cpu'?"),
        ("-p cpu,disk", "a -p of its own"),
        ("-p 1234", "--pid 1234"),
        ("-p missing.ini", "missing.ini: No such file"),
        ("-p /dev/zero", "larger than 1M"),
        ("--ring 1k", "at least 1M"),
        ("--ring 8M --rotate", "--ring records to memory"),
        ("--circular --rotate", "give one of them"),
        ("--keep 3", "--rotate"),
    ],
)
def test_a_mistake_names_its_cause_and_nothing_starts(arguments, message, tmp_path):
    (tmp_path / "bad.ini").write_text("# mine\nsources = dsik\n")
    how = {"cwd": tmp_path, "env": {"WHOLETRACE_RUNTIME_DIR": tmp_path / "run"}}
    assert message in run("start", *arguments.split(), status=2, **how).stderr
    assert message in run("record", *arguments.split(), "--only", "/bin/touch", "ran", status=125, **how).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.ini"]
