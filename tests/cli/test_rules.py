"""Rule files for `watch`, read without recording."""
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WHOLETRACE = ROOT / os.environ.get("WHOLETRACE_BUILD", "build") / "wholetrace"

CLEAN = """after = 2s
run = logger "a b" {reason}
[slow-disk]
when = disk > 200ms for 1s
process = postgres
limit = 3
[hot]
when = temperature > 90C
limit = none
"""


def check(tmp_path, text):
    (tmp_path / "rules").write_bytes(text.encode())
    return subprocess.run([WHOLETRACE, "watch", "--check", "rules"], cwd=tmp_path, capture_output=True, text=True)


def test_rules_mean_what_they_say(tmp_path):
    assert check(tmp_path, CLEAN).stdout.splitlines() == [
        "slow-disk: when disk > 200 ms for 1.00 s, in postgres",
        "  saves 30.0 s before and 2.00 s after; rests for 600 s; limit 3 in all",
        "  runs 'logger' 'a b' '{reason}'",
        "hot: when temperature > 90C",
        "  saves 30.0 s before and 2.00 s after; rests for 600 s; no limit",
        "  runs 'logger' 'a b' '{reason}'"]


def test_rules_are_shown_as_text(tmp_path):
    shown = check(tmp_path, "[a]\nwhen = crash\nprocess = \x1b[2J\nrun = rm \x1b[2K").stdout
    assert "in \\x1b[2J" in shown and "runs 'rm' '\\x1b[2K'" in shown


def test_file_as_people_save_it(tmp_path):
    typed = CLEAN.replace("disk > 200ms for 1s", "Disk>0.2 S  FOR 1 s").replace("[slow-disk]", " [ Slow Disk ]")
    typed = "\ufeff" + typed.replace("90C", "90 °C").replace("limit", "\tLimit").replace("\n", " \r\n")
    assert check(tmp_path, typed).stdout == check(tmp_path, CLEAN).stdout


def test_default_rules_are_the_shipped_file(tmp_path):
    printed = subprocess.check_output([WHOLETRACE, "watch", "--defaults"], text=True)
    assert printed == (ROOT / "etc/watch.conf").read_text()
    assert check(tmp_path, printed).stdout == subprocess.check_output([WHOLETRACE, "watch", "--check"], text=True)


@pytest.mark.parametrize("text, line, cause", [
    ("[a]\nwhen = cpus > 5%", 2, "did you mean 'cpu'"),
    ("[a]\n\nwhen = cpu > 90", 3, "such as 90%"),
    ("[a]\nwhen = cpu > 150%", 2, "over 100%"),
    ("[a]\nwhen = cpu < 10%", 2, "needs a threshold"),
    ("[a]\nwhen = disk > 500", 2, "needs a unit"),
    ("[a]\nwhen = ready > 1s for 2s", 2, "leave out 'for'"),
    ("[a]\nwhen = span > 1s", 2, "needs one provider"),
    ("[a]\nwhen = frame game", 2, "needs a threshold"),
    ("\nsources = provider:game:0x1:loud\n[a]\nwhen = crash", 2, "unknown level 'loud'"),
    ("[a]\nwhen = crash\nwhen = oom", 3, "a rule of its own"),
    ("[a]\nwhen = crash\ncooldwon = 1s", 3, "did you mean 'cool-down'"),
    ("[a]\nwhen = crash\nring = 8M", 3, "before the first"),
    ("[a]\nwhen = crash\nrun = echo 'x", 3, "not closed"),
    ("[a]\nwhen = crash\nlimit = 0", 3, "'none'"),
    ("[a]\nwhen = crash\n[b]\nafter = 1s", 3, "has no 'when'"),
    ("[a]\nwhen = crash\n[A]\nwhen = oom", 3, "line 1"),
    ("[../a]\nwhen = crash", 1, "name"),
    ("when = crash", 1, "[name]"),
    ("\nsources = disks\n[a]\nwhen = crash", 2, "did you mean 'disk'"),
    ("stacks = files\n[a]\nwhen = crash", 1, "not recorded"),
    ("".join(f"[r{n}]\nwhen = oom\n" for n in range(257)), 513, "at most 256"),
], ids=lambda value: str(value)[:30])
def test_mistake_gives_file_line_and_cause(tmp_path, text, line, cause):
    done = check(tmp_path, text)
    assert done.returncode == 2 and f"rules:{line}: " in done.stderr and cause in done.stderr, done.stderr
