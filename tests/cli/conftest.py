"""Runs the analysis commands on traces written as text. Nothing here needs root."""
import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve()

SYSCALL = "kernel!entry_SYSCALL_64;kernel!do_syscall_64"
LOCK = f"server!main;server!draw;libc.so.6!lock;{SYSCALL};kernel!futex_wait;kernel!schedule;kernel!__schedule"
UNLOCK = f"server!save;libc.so.6!unlock;{SYSCALL};kernel!futex_wake;kernel!try_to_wake_up"
NAP = f"server!save;libc.so.6!usleep;{SYSCALL};kernel!do_nanosleep;kernel!schedule"

# One second on two CPUs. The server's main thread waits 300 ms for a lock that its saver holds.
SERVER = f"""
fact name=command value="server --port 1"
fact name=command_pid value=10
process pid=10 parent_pid=1 name=server origin=existing command_line="server --port 1"
process pid=20 parent_pid=10 creator=1 name=client origin=existing command_line=client
process pid=30 parent_pid=1 name=daemon origin=existing
thread process=1 tid=10 name=server origin=existing
thread process=1 tid=11 name=saver origin=existing
thread process=2 tid=20 name=client origin=existing
thread process=3 tid=30 name=daemon origin=existing
thread_state cpu=0 thread=2 state=running
thread_state cpu=1 thread=3 state=running
thread_state cpu=0 thread=4 state=ready
thread_state cpu=0 thread=5 state=sleeping stack=daemon!main;libc.so.6!pause
switch 100ms cpu=0 prev=2 next=4 state=sleeping stack={LOCK}
wakeup 400ms cpu=1 wakee=2 thread=3 context=thread stack={UNLOCK}
switch 450ms cpu=0 prev=4 next=2 state=ready
switch 500ms cpu=1 prev=3 next=4 state=sleeping stack={NAP}
wakeup 700ms cpu=1 wakee=3 thread=4 context=timer stack=kernel!hrtimer_wakeup
thread_end 800ms thread=4
process_end 800ms process=2 exit_code=3
switch 800ms cpu=1 prev=4 next=3 state=dead
sample 50ms cpu=0 thread=2 weight_ns=50ms stack=server!main;server!high
sample 200ms cpu=0 thread=4 weight_ns=15ms stack=client!main;libc.so.6!write;kernel!sys_write
sample 600ms cpu=0 thread=2 weight_ns=10ms stack=server!main;server!low;server!high
sample 900ms cpu=0 thread=2 weight_ns=25ms stack=server!main;server!low
checkpoint 1s
"""


class Trace:
    def __init__(self, path):
        self.path = path

    def command(self, name, *arguments):
        return [BUILD / "wholetrace", name, self.path, *map(str, arguments)]

    def run(self, name, *arguments, status=0, **variables):
        """Output must be valid UTF-8, and its line ends are left as they are."""
        env = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "DEBUGINFOD_URLS")}
        done = subprocess.run(self.command(name, *arguments), capture_output=True, env=env | variables, timeout=60)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def text(self, *arguments, **variables):
        return self.run(*arguments, **variables).stdout

    def lines(self, *arguments, **variables):
        return self.text(*arguments, **variables).splitlines()

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))

    def csv(self, *arguments):
        csv.field_size_limit(1 << 24)
        return list(csv.DictReader(io.StringIO(self.text(*arguments, "--format", "csv"), newline=""), strict=True))

    def rows(self, columns, *arguments):
        return [tuple(row[column] for column in columns.split()) for row in self.json(*arguments)]

    def error(self, *arguments, status=2):
        done = self.run(*arguments, status=status)
        assert done.stdout == ""
        assert done.stderr.startswith("wholetrace: ")
        return done.stderr


@pytest.fixture(scope="session")
def trace_at():
    return Trace


@pytest.fixture(scope="session")
def make_trace(tmp_path_factory):
    def make(events):
        path = tmp_path_factory.mktemp("trace") / "t.wtr"
        with path.open("wb") as file:
            subprocess.run([BUILD / "tests/make_trace"], input=events.encode(), stdout=file, check=True)
        return Trace(path)

    return make


@pytest.fixture(scope="session")
def server(make_trace):
    return make_trace(SERVER)


@pytest.fixture(scope="session", params=[
    "report", "report stats", "report processes", "report processes --tree", "report cpu", "report cpu --tree",
    "report cpu --inverted", "report cpu --function main", "report cpu --by process", "report cpu --by program",
    "report cpu --by thread", "report cpu --by module", "report cpu --by line", "report waits",
    "report waits --by stack", "report waits --by waker", "report flame --folded", "report flame --folded --waits",
    "report dump", "table samples", "table switches --group thread,stack", "tables", "tables switches",
    "sql select/**/*/**/from/**/switches",
])
def view(request):
    """The arguments of each way to look at a trace."""
    return request.param.split()
