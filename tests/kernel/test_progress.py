"""Progress on a terminal."""
import os
import pty
import re

import pytest
from harness import WHOLETRACE


def on_a_terminal(lab, term):
    ours, theirs = pty.openpty()
    command = [WHOLETRACE, "record", "--only", "-o", lab.new_path(), "--", "sleep", "1"]
    assert lab.spawn(command, env={"TERM": term}, stderr=theirs).wait() == 0
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


@pytest.mark.host_only
def test_progress_keeps_to_the_last_row_and_gives_it_back(lab):
    shown = on_a_terminal(lab, "xterm")
    assert re.search(r"\x1b\[1;23r\x1b\[24;1H\x1b\[2K[\d,]+ events in \d.\d s", shown)
    assert re.search(r"\x1b\[r[^\n]*Saved .*: [\d,]+ events in .* none lost[^\x1b]*$", shown)


@pytest.mark.host_only
def test_a_dumb_terminal_gets_no_escapes(lab):
    shown = on_a_terminal(lab, "dumb")
    assert "Saved" in shown and "\x1b" not in shown
