"""The names that scripts are written against. Each may be added to, and none may go."""
import csv
import io
import re
import subprocess

import pytest

from conftest import BUILD

RECORDING = "-o -p -e --stacks -F --ring --max-size --pid"
ANALYSIS = "--range --symbols"
OPTIONS = {
    "record": f"{RECORDING} -d --only", "start": RECORDING, "stop": "-o", "cancel": "", "status": "", "save": "-o -m",
    "mark": "", "sources": "", "profiles": "", "merge": "-o", "watch": "", "boot": "",
    "tables": f"{ANALYSIS} --format", "report": f"{ANALYSIS} --format", "sql": f"{ANALYSIS} --format",
    "table": f"{ANALYSIS} --format --group --show --where --sort --limit", "why": f"{ANALYSIS} --format --tid",
    "diff": f"{ANALYSIS} --format", "view": f"{ANALYSIS} --port --no-open", "export": f"{ANALYSIS} --to -o",
    "xperf": "", "wpr": "", "xbootmgr": "", "wpaexporter": "",
}

SOURCES = ("samples switches interrupts syscalls disk files hard-faults faults vm memory network ipc config drivers "
           "power counters heap input provider tracepoint")

THREAD = "process pid thread tid process_key thread_key"
STACK = f"{THREAD} stack stack_complete"
FILE = f"{STACK} time_ns duration_ns op path offset size result"
TRANSFER = f"{STACK} time_ns op protocol local remote size"
ALLOCATION = f"{STACK} time_ns freed_ns address size"
COLUMNS = {
    "processes": "process pid process_key parent_pid command_line start_ns end_ns exit_code signal cgroup",
    "threads": f"{THREAD} start_ns end_ns",
    "modules": "start_ns end_ns path build_id address size",
    "samples": f"{STACK} time_ns cpu weight_ns module function",
    "switches": f"{STACK} time_ns switch_out_ns cpu wait_ns ready_ns run_ns state waker_kind waker_process waker_pid "
                "waker_tid waker_thread_key waker_stack",
    "interrupts": "time_ns duration_ns cpu kind name module function",
    "syscalls": f"{STACK} time_ns duration_ns name result",
    "disk_io": f"{STACK} time_ns duration_ns service_ns op disk offset size path queue_depth issuer_process",
    "file_io": FILE, "config_access": FILE,
    "faults": f"{STACK} time_ns duration_ns hard address path",
    "network": TRANSFER, "ipc": TRANSFER, "heap": ALLOCATION, "vm": ALLOCATION,
    "events": f"{STACK} time_ns duration_ns provider name fields",
    "marks": "time_ns text",
    "counters": "time_ns name value unit cpu process_key",
    "lost": "time_ns duration_ns cpu count reason",
    "stats": "name value",
}


def output(*arguments):
    return subprocess.run([BUILD / "wholetrace", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("command", OPTIONS)
def test_commands_and_options(command):
    assert set(OPTIONS[command].split()) <= set(re.findall(r"-[\w-]+", output(command, "--help")))


def test_sources():
    rows = csv.DictReader(io.StringIO(output("sources", "--format", "csv")))
    assert set(SOURCES.split()) <= {row["source"] for row in rows}


def test_tables_and_columns(server):
    columns = {row["table"]: set(row["columns"].split()) for row in server.json("tables")}
    missing = {table: set(names.split()) - columns[table] for table, names in COLUMNS.items()}
    assert missing == {table: set() for table in COLUMNS}


def test_stats(server):
    names = {row["name"] for row in server.json("table", "stats")}
    assert {"events", "lost_events", "lost_stacks", "duration_ns"} <= names
