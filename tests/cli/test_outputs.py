"""What holds for every view of a trace, whatever the names in it."""
import os
import pty
import re
import subprocess
import termios
import unicodedata
from xml.etree import ElementTree

import pytest

LONG = "x" * 65536
NAMES = [r"a) R 1 (", r"new\nline", r"\x1b[2J\x1b]0;title\x07", r"cut \xe2\x82", "=cmd|' /C calc'!A0", r"q\"uo,te\\",
         "]]></title><script>alert(1)</script>&", "日本語のとても長い名前", r"\xc2\x9b31m\xe2\x80\xae", "semi;colon", LONG]


@pytest.fixture(scope="module")
def hostile(make_trace):
    events = [r'fact name=command value="\x1b[2J<&"', "sample stack=app!main weight_ns=1"]
    for i, name in enumerate(NAMES, 2):
        events.append(f"""
            process pid={i} name="{name}" command_line="{name}" origin=existing
            thread process={i - 1} tid={i} name="{name}" origin=existing
            binary kind=elf name="{name}"
            naming binary={i} detail=lines
            frame binary={i}
            symbol frame={i} function="{name}" file="{name}" line=1
            stack parent=2 frame={i}
            thread_state cpu={i} thread={i} state=running
            sample 1ms cpu={i} thread={i} weight_ns={i}ms stack={i + 1}
            switch 2ms cpu={i} prev={i} next=1 state=sleeping stack={i + 1}
            wakeup {i + 1}ms cpu={i} wakee={i} thread={i} context=thread stack={i + 1}
            switch 20ms cpu={i} prev=1 next={i}""")
    return make_trace("\n".join([*events, "checkpoint 1s"]))


def assert_harmless(text):
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def test_text_is_harmless_and_fits(hostile, view):
    assert_harmless(hostile.text(*view))
    if "dump" not in view and "--folded" not in view:
        for columns in (40, 80):
            lines = hostile.lines(*view, COLUMNS=str(columns))
            assert max(width(line) for line in lines if "wholetrace report" not in line) <= columns


def test_csv_and_json_agree(hostile, view):
    for output_format in ("csv", "json"):
        assert_harmless(hostile.text(*view, "--format", output_format))
    rows, objects = hostile.csv(*view), hostile.json(*view)
    assert len(rows) == len(objects) > 0
    for row, values in zip(rows, objects):
        assert set(values) <= set(row) and None not in row and None not in row.values()
        for key, cell in row.items():
            value = values.get(key)
            assert not re.match(r"\s*[=+@]", cell)
            if not isinstance(value, str):
                assert cell == ("" if value is None else str(value))
            elif value.replace("\n", "").isprintable():
                assert cell in (value, "'" + value)


def test_names_survive(hostile):
    assert {row["thread"] for row in hostile.json("report", "waits")} == {
        "a) R 1 (", "new\nline", "\x1b[2J\x1b]0;title\x07", r"cut \xe2\x82", "=cmd|' /C calc'!A0", 'q"uo,te\\',
        "]]></title><script>alert(1)</script>&", "日本語のとても長い名前", "\x9b31m\u202e", "semi;colon", LONG}
    assert hostile.rows("pid", "report", "cpu", "--by", "process", "--process", "=cmd|' /C calc'!A0") == [(6,)]
    folded = hostile.lines("report", "flame", "--folded")
    assert r"semi\x3bcolon;app!main;semi\x3bcolon!semi\x3bcolon 11000000" in folded
    assert len(folded) == len(NAMES) + 1


@pytest.mark.parametrize("options", [[], ["--waits"]])
def test_svg_holds_names_as_text(hostile, options):
    text = hostile.text("report", "flame", *options)
    assert_harmless(text)
    svg = ElementTree.fromstring(text)
    assert sum(node.tag.endswith("script") for node in svg.iter()) == 1
    assert "]]></title><script>alert(1)</script>&" in "".join(svg.itertext())


def test_trace_without_events(make_trace, view):
    if "--function" not in view:
        trace = make_trace("checkpoint 0")
        assert trace.run(*view).stderr == ""
        assert len(trace.json(*view)) == len(trace.csv(*view))
        ElementTree.fromstring(trace.text("report", "flame"))


def on_terminal(trace, *arguments, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 50))
    with subprocess.Popen(trace.command(*arguments), stdout=theirs, stderr=theirs, env={"TERM": "xterm"} | variables):
        os.close(theirs)
        output = b""
        with pytest.raises(OSError):  # how a terminal says that the program has closed it
            while True:
                output += os.read(ours, 1 << 16)
    os.close(ours)
    return output.decode()


def test_terminal(hostile):
    coloured, plain = on_terminal(hostile, "report", "cpu"), on_terminal(hostile, "report", "cpu", NO_COLOR="1")
    assert coloured != plain == re.sub("\x1b\\[\\d+m", "", coloured)
    assert max(map(width, plain.splitlines())) == 50
    assert "-o flame.svg" in on_terminal(hostile, "report", "flame")


def test_output_file(server, tmp_path):
    path = tmp_path / "out"
    path.write_text(LONG)
    server.error("sql", "select nonsense", "-o", path)
    assert path.read_text() == LONG
    assert server.text("sql", "select 1 as one", "--format", "csv", "-o", path) == ""
    assert path.read_text() == "one\n1\n"
