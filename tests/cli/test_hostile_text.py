"""Hostile text in every string field of every event, through every report, table, action and export.

The events, reports, tables and actions are read from their definitions, so a new one is swept without a change here.
"""
import csv
import gzip
import io
import json
import os
import re
import shlex
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD
from test_boot_report import BOOT, SHUTDOWN, SLEEP
from test_findings import CASES, script
from test_wpa import PRECISE, SAMPLED, column, graph, profile

ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "DEBUGINFOD_URLS")}
EVENT_HEADERS = Path(__file__).resolve().parents[2] / "src/trace"

# Each part starts with EVIL where it would have escaped: a line, a cell, an element, an attribute or a command.
POISON = (b"=EVIL\x1b[2J\x1b]0;t\x07\xc2\x9b\x9b\xff\xe2\x80\xae\xe2\x80\xa8\rEVIL\nEVIL,=EVIL;@EVIL\t+EVIL\",\"=EVIL"
          b"]]>--></title><EVIL a='' EVIL=\"\">&EVIL;%n%s' OR EVIL --\\'$(EVIL)`EVIL`/../EVIL\\")
QUOTED = '"' + "".join(f"\\x{byte:02x}" for byte in POISON) + '"'

# The words by which tables and reports choose their rows. One row keeps them, and one has them poisoned too.
WORDS = {
    "syscall": ["name=read"], "disk_io": ["op=read kind=direct"], "fault": ["op=read kind=file"],
    "file_operation": ["op=write", "op=open error=ENOENT"], "heap_change": ["op=malloc"],
    "interrupt": ["kind=irq", "kind=softirq"], "network": ["op=send protocol=tcp", "op=retransmit protocol=tcp"],
    "ipc": ["op=send protocol=pipe", "op=send protocol=signal"], "vm_change": ["op=mmap"],
    "event": ["kind=span", "kind=call provider=function", "kind=frame", "provider=drivers name=probe"],
    "counter": ["name=process.anonymous", "unit=bytes"], "tally": ["name=process.cpu_ns"],
}
NUMBERS = {"U16": 0, "U32": 1000, "U64": 4096, "I32": 1, "I64": 4096, "LENGTH": "2ms", "ADDRESS": "0x1000",
           "PROCESS": 1, "THREAD": 2, "BINARY": 1, "FRAME": 1, "STACK": 3, "STRING": QUOTED}
FLAGS = {"is_request", "issued", "hard", "is_config", "changes"}
# The others would contradict the start of the trace, which has them.
GIVEN = set("string fact process process_end thread thread_end binary frame stack symbol naming switch wakeup "
            "thread_state lost checkpoint".split())
FACTS = ("host os kernel kernel_build architecture machine cpu_model command sources stacks scope left_out note "
         "recorder started boot_id clock format import_warning.1 transition disk.sda nic.0 video.0").split()


def event_fields():
    text = "".join(path.read_text() for path in [EVENT_HEADERS / "events.h", *EVENT_HEADERS.glob("events/*.h")])
    macros = dict(re.findall(r"#define (\w+)\(F, e[^)]*\)((?:.*\\\n)*.*)", text))

    def expand(body):
        body = re.sub(r"(\w+_FIELDS)\(F, e", lambda use: macros[use[1]], body)
        return re.findall(r"F\(e, (\w+), +(\w+),", body)

    return {name.removeprefix("FIELDS_"): expand(body) for name, body in macros.items() if name.startswith("FIELDS_")}


def every_event():
    key = POISON.decode("latin-1")
    texts = {"TEXT": '"' + json.dumps({key: key, "n": 1}).replace("\\", "\\\\").replace('"', '\\"') + '"'}
    lines = [f"fact name={name} value={QUOTED}" for name in [*FACTS, QUOTED, '"disk.' + QUOTED[1:]]]
    lines.append(f"""
        fact name=command_pid value=10
        fact name=cpus value=2
        process pid=10 name={QUOTED} command_line={QUOTED} cgroup={QUOTED} origin=existing
        thread process=1 tid=10 name={QUOTED} origin=existing
        thread process=1 tid=11 name={QUOTED} origin=existing
        binary kind=elf name={QUOTED} path={QUOTED} build_id={QUOTED}
        frame binary=1 address=1
        frame binary=1 address=2
        symbol frame=1 function={QUOTED} file={QUOTED} line=1
        stack frame=2
        stack parent=2 frame=1
        thread_state cpu=0 thread=2 state=running
        thread_state cpu=1 thread=3 state=running
        switch 100ms cpu=0 prev=2 next=1 state=sleeping stack=3
        wakeup 700ms cpu=1 wakee=2 thread=3 context=thread stack=3
        switch 701ms cpu=0 prev=1 next=2 state=ready
        lost 1ms duration_ns=1ms cpu=0 count=1 affects=1 reason={QUOTED}""")
    for event, fields in event_fields().items():
        for at, words in enumerate([] if event in GIVEN else ["", *WORDS.get(event, [])]):
            values = {name: (NUMBERS | texts).get(kind, int(name in FLAGS)) for kind, name in fields}
            values |= {"time_ns": f"{10 + 5 * at}ms"} | dict(word.split("=") for word in words.split())
            lines.append(" ".join([event, *(f"{name}={value}" for name, value in values.items())]))
    # A file need not hold the JSON that it should.
    return "\n".join([*lines, f"event 50ms thread=2 name={QUOTED} fields={QUOTED}", "checkpoint 1s"])


def poisoned(events):
    """The events with every name that a program or a device chooses replaced."""
    fields = "path|disk|cgroup|module|function|remote|remote_host|(?<!sleep_step )subject"
    events = re.sub(rf"\b({fields})=\S+", r"\1=@", events)
    events = re.sub(r"(?m)^((?:process|thread|interrupt) .*?\bname|event .*?provider(?==app))=\S+", r"\1=@", events)
    return events.replace("=@", "=" + QUOTED)


def run(*arguments, statuses=(0,), cwd=None):
    done = subprocess.run([BUILD / "wholetrace", *arguments], capture_output=True, env=ENVIRONMENT, cwd=cwd, timeout=60)
    assert done.returncode in statuses, (arguments, done.stderr)
    check_text(done.stderr.decode())
    return done.stdout.decode()


def check_characters(text):
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]", text)


def check_text(text):
    check_characters(text)
    assert not re.search(r"(?m)^EVIL,=|\t\+EVIL", text)


def check_csv(text, delimiter=","):
    check_characters(text)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    assert not [cell for row in rows for cell in row if re.match(r"\s*[=+@]|EVIL,=", cell)]


def check_json(text):
    check_characters(text)
    json.loads(text)


def check_xml(text):
    check_characters(text)
    for node in ElementTree.fromstring(text).iter():
        assert not node.tag.endswith("EVIL") and "EVIL" not in node.attrib


def check_html(text):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert "evil" not in [tag, *dict(attributes)]

    check_text(text)
    Page().feed(text)


CHECKS = {"text": check_text, "csv": check_csv, "json": check_json, "xml": check_xml}


def check_formats(*arguments):
    outputs = {name: run(*arguments, "--format", name) for name in CHECKS}
    for name, text in outputs.items():
        CHECKS[name](text)
    return outputs


@pytest.fixture(scope="module")
def trace(make_trace):
    return make_trace(every_event()).path


@pytest.fixture(scope="module")
def boot(make_trace):
    return make_trace(poisoned(BOOT)).path


def reports():
    """Each report alone, and with each of its choices and flags."""
    listing = run("report", "--help").split("\nReports:\n")[1]
    for name, about in re.findall(r"(?m)^  (\w+) (.*(?:\n    .*)?)", listing):
        yield [name]
        yield from ([name, flag] for flag in re.findall(r"--(?:tree|inverted|folded)", about))
        for option, choices in re.findall(r"(--by|--of) (\S+)", about):
            extra = ["--of", "heap"] if (name, option) == ("flame", "--by") else []
            yield from ([name, option, choice, *extra] for choice in choices.split("|"))


def test_reports(trace, boot):
    shown = set()
    for report in reports():
        arguments = ["report", boot if report[0] == "boot" else trace, *report]
        arguments += ["--region", "r=function..drivers"] if report[0] == "regions" else []
        # The other formats are written by the code that the tables use, so once for each report is enough.
        if report[0] == "flame" and "--folded" not in report:
            check_xml(text := run(*arguments))
        elif len(report) == 1:
            text = check_formats(*arguments)["text"]
        else:
            check_text(text := run(*arguments))
        shown |= {report[0]} if "EVIL" in text else set()
    assert {report[0] for report in reports()} - shown <= {"findings", "regions"}


def test_tables(trace):
    for table in json.loads(run("tables", trace, "--format", "json")):
        check_formats("sql", trace, f"select * from {table['table']}")
        check_text(run("table", trace, table["table"]) + run("tables", trace, table["table"]))


def test_why_and_diff(trace, server, make_trace):
    empty = make_trace("sample weight_ns=1 stack=app!main\ncheckpoint 1s").path
    for arguments in ["why", trace, "--stacks"], ["diff", server.path, trace], ["diff", trace, empty, "--tree"]:
        assert "EVIL" in check_formats(*arguments)["text"]
    check_xml(run("why", trace, "--flame"))
    check_xml(run("diff", server.path, trace, "--flame"))


def test_messages_that_quote_the_trace(trace):
    for arguments in ["report", trace, "cpu", "--process", POISON[:-1]], ["why", trace, "--span", "EVIL"]:
        run(*arguments, statuses=(2,))


def test_actions(trace, boot, make_trace):
    traces = {"boot": boot, "suspend": make_trace(poisoned(SLEEP)).path,
              "shutdown": make_trace(poisoned(SHUTDOWN)).path}
    for action in re.findall(r"(?m)^  (\w+) ", run("xperf", "-help", "processing").split("\nActions")[1]):
        flags = re.findall(r"(?m)^  (-\w+)(?: \[\S+\])*  ", run("xperf", "-help", action))
        for flag in [[], *([flag] for flag in flags)]:
            # Some flags go only with others.
            text = run("xperf", "-i", traces.get(action, trace), "-tle", "-symbols", "-a", action, *flag,
                       statuses=(0, 1, 2) if flag else (0,))
            check = check_xml if text.startswith("<?xml") else check_html if text.startswith("<!") else check_csv
            (check_text if flag == ["-text"] else check)(text)


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_exports(trace, tmp_path, options):
    for subject in "cpu", "waits", "spans", "heap", "vm":
        check_text(run("export", trace, "--to", "folded", "--of", subject, *options))
        check_json(run("export", trace, "--to", "speedscope", "--of", subject, *options))
    check_json(run("export", trace, "--to", "chrome", *options))
    run("export", trace, "-o", tmp_path / "a.pb.gz", *options)
    assert b"\xff\xe2" not in gzip.decompress((tmp_path / "a.pb.gz").read_bytes())  # protobuf's strings are UTF-8


@pytest.mark.parametrize("delimiter", ",;\t| ")
def test_wpaexporter(trace, tmp_path, delimiter):
    columns = "".join(map(column, ["Process", "New Process", "Stack", "New Thread Stack", "Module", "Function"]))
    (tmp_path / "p").write_text(profile(graph(columns, guid=SAMPLED), graph(columns, guid=PRECISE)))
    run("wpaexporter", trace, "-profile", "p", "-delimiter", delimiter, cwd=tmp_path)
    texts = [path.read_text() for path in tmp_path.glob("*.csv")]
    assert len(texts) == 2 and all("EVIL" in text for text in texts)
    for text in texts:
        check_csv(text, delimiter)


def words_to_a_shell(line):
    """What a shell passes on; it can find no program, and says so if it looks for one."""
    done = subprocess.run(["/bin/sh", "-c", "printf '%s\\0' " + line], capture_output=True, env={"PATH": "/dev/null"})
    assert not done.stderr, line
    return done.stdout.split(b"\0")[:-1]


@pytest.mark.parametrize("kind", CASES)
def test_suggested_commands_only_look_at_the_trace(make_trace, tmp_path, kind):
    trace = make_trace(poisoned(script(CASES[kind][0])))
    findings = json.loads(run("report", trace.path, "findings", "--format", "json"))
    summary = run("report", trace.path)
    check_text(summary)
    lines = {line.strip() for line in summary.splitlines() if line.strip().startswith("wholetrace ")}
    assert findings
    for line in lines | {finding["command"] for finding in findings}:
        # For fish, no backslash inside single quotes stands before their end.
        assert not re.search(r"\\'", "".join(re.findall(r"""(?s)\\.|"[^"]*"|('[^']*')""", line)))
        program, *arguments = words_to_a_shell(line)
        assert program == b"wholetrace" and len(arguments) == len(shlex.split(line, comments=True)) - 1
        run(*arguments, cwd=tmp_path)
