"""Runs wholetrace as a user would, on the programs of tests/workloads, and reads the answers back through SQL."""
import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("WHOLETRACE_BUILD", "build")
WHOLETRACE = BUILD / "wholetrace"
SOURCES = ROOT / "tests/workloads"
WORKLOADS = ROOT / "build/workloads"
IN_VM = "WHOLETRACE_VM" in os.environ

MS = 1_000_000
SECOND = 1000 * MS
PATIENCE_SECONDS = 240  # only so that a hang ends

# The tests may themselves run under sudo, or for a user who has a debuginfod server.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("SUDO_", "DEBUGINFOD_"))}
ENVIRONMENT.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", LC_ALL="C.UTF-8")

OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def workload(name, *arguments):
    return [WORKLOADS / name, *arguments]


def shell(*commands):
    """One command that runs several in turn. Each is a list of arguments, or a piece of script."""
    return ["sh", "-ec", "\n".join(c if isinstance(c, str) else shlex.join(map(str, c)) for c in commands)]


def own_mounts(*commands):
    return ["unshare", "--mount", *shell(*commands)]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def functions(stack, kernel=False):
    """The names in the user part of a stack, or in its kernel part, from the root."""
    frames = [frame.partition("!") for frame in stack.split(";")] if stack else []
    return [name or module for module, _, name in frames if (module == "kernel") == kernel]


def has_calls(stack, calls):
    """Whether the user stack has these functions one directly after the other, given as "a;b;c"."""
    return f";{calls};" in f";{';'.join(functions(stack))};"


def through(rows, calls):
    return [row for row in rows if has_calls(row["stack"], calls)]


def assert_whole(rows, calls, at_least=1):
    """Every row's stack reaches the thread's entry, and has these calls."""
    wrong = [row for row in rows if not has_calls(row["stack"], calls) or row["stack_complete"] != 1]
    assert not wrong, f"{len(wrong)} of {len(rows)} stacks are cut or lack {calls}, such as {wrong[0]}"
    assert len(rows) >= at_least, f"only {len(rows)} rows for {calls}"


def fewest_samples(ms):
    """Enough samples at 1 kHz to judge the stacks of burn(ms) by. A busy virtual machine drops timer interrupts."""
    return ms // 10


def witnessed(rows):
    """The rows of `switches` whose wake-up and switch-in were both seen.

    Some kernels run no probe while certain other threads are current, which leaves a few rows with NULLs. The stock
    kernel of the virtual machine hides nothing, so there every row must be whole.
    """
    seen = [row for row in rows if None not in (row["time_ns"], row["wait_ns"], row["ready_ns"], row["run_ns"])]
    assert len(rows) - len(seen) <= (0 if IN_VM else 3 + len(rows) // 5), [row for row in rows if row not in seen][:3]
    return seen


def unwitnessed_ns(rows):
    """The most time that NULLs can stand for, in one thread's consecutive rows of `switches`."""
    seen = set(map(id, witnessed(rows)))
    return sum(b["switch_out_ns"] - a["switch_out_ns"] for a, b in zip(rows, rows[1:]) if id(a) not in seen)


def assert_chain(run, calls="main;outer;middle;inner"):
    """What a run of workloads/chain.c must show."""
    burning = through(run.samples(), "burn")
    assert_whole(burning, calls + ";burn", fewest_samples(60))
    # Few samples may be the machine's doing, but not cut ones. Only the odd stub has no unwind rules.
    module = burning[0]["stack"].partition("!burn")[0].rpartition(";")[2]
    cut = [row for row in run.samples() if row["module"] == module and not row["stack_complete"]]
    assert len(cut) <= 2, cut
    assert_whole(run.naps(), calls + ";nap")
    assert len(run.naps()) == 5


class Trace:
    def __init__(self, lab, path, *options):
        self.lab, self.path, self.options = lab, path, options
        self.answers = {}

    def rows(self, query):
        if query not in self.answers:
            done = self.lab.run([WHOLETRACE, "sql", self.path, query, "--format", "json", *self.options])
            self.answers[query] = json.loads(done.stdout)
        return self.answers[query]

    def column(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]

    def value(self, query):
        (value,) = self.column(query)
        return value

    def report(self, *arguments):
        return self.lab.run([WHOLETRACE, "report", self.path, *arguments]).stdout

    def stat(self, name):
        return int({row["name"]: row["value"] for row in self.rows("select name, value from stats")}[name])


class Run:
    """One process in a trace, with the facts that it printed."""

    def __init__(self, trace, facts):
        self.trace, self.facts, self.pid = trace, facts, facts["pid"]

    def samples(self):
        return self.trace.rows(f"select * from samples where pid = {self.pid} order by time_ns")

    def switches(self):
        return self.trace.rows(f"select * from switches where pid = {self.pid} order by switch_out_ns")

    def sleeps(self):
        return [row for row in self.switches() if row["state"] == "sleeping"]

    def naps(self):
        return through(self.sleeps(), "nap")


class Server:
    """A running workload that answers each byte of input with a line of JSON."""

    def __init__(self, process):
        self.process = process
        self.facts = self.answer()
        self.pid = self.facts["pid"]

    def answer(self):
        return json.loads(self.process.stdout.readline())

    def order(self, byte):
        self.process.stdin.write(byte.encode())
        self.process.stdin.flush()
        return self.answer()

    def await_sleep(self):
        """Returns once the main thread has left its CPU to wait for input."""
        call = Path(f"/proc/{self.pid}/syscall")
        wait_until(lambda: call.read_text().startswith("0 0x0 "), "the workload to read its input")

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE_SECONDS) == 0


class Recorder:
    """A recording in the background, live by the time that this exists."""

    def __init__(self, lab, options, path):
        self.lab, self.path, self.log = lab, path, lab.new_path(".log")
        with open(self.log, "wb") as log:
            self.process = lab.spawn([WHOLETRACE, "record", "-o", path, *options], stderr=log)
        wait_until(lambda: self.is_live() or self.process.poll() is not None, "the recording to start")
        assert self.is_live(), self.messages()

    def messages(self):
        return self.log.read_text(errors="replace")

    def is_live(self):
        return any(line.startswith("Recording") for line in self.messages().splitlines())

    def wait(self, status=0):
        assert self.process.wait(PATIENCE_SECONDS) == status, self.messages()
        return Trace(self.lab, self.path)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()


class Lab:
    """A scratch folder, and the processes started in it; close() ends them."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.paths_made = 0
        # So that the tests and the recordings of whoever runs them cannot reach each other.
        self.runtime = tempfile.TemporaryDirectory(prefix="wholetrace-run-")
        self.cache = tempfile.TemporaryDirectory(prefix="wholetrace-cache-")
        os.chmod(self.cache.name, 0o755)

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass
        self.runtime.cleanup()
        self.cache.cleanup()

    def new_path(self, suffix=".wtr"):
        self.paths_made += 1
        return self.folder / f"{self.paths_made}{suffix}"

    def spawn(self, command, env=None, **how):
        how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": self.folder, **how}
        own = {"WHOLETRACE_RUNTIME_DIR": self.runtime.name, "WHOLETRACE_CACHE_DIR": self.cache.name}
        how["env"] = ENVIRONMENT | own | (env or {})
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **how)
        self.processes.append(process)
        return process

    def run(self, command, status=0, **how):
        """Runs a command to its end. Its output must be UTF-8."""
        process = self.spawn(command, stderr=subprocess.PIPE, **how)
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
        stderr = stderr.decode(errors="replace")
        assert process.returncode == status, f"{command} ended with {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(command, status, stdout.decode(), stderr)

    def serve(self, command):
        return Server(self.spawn(command))

    def start_recording(self, *options, path=None):
        return Recorder(self, options, path or self.new_path())

    def record_runs(self, command, *options, inside=(), **how):
        """Records a command, and returns the trace and a Run for each line of JSON that the command printed."""
        trace = Trace(self, self.new_path())
        done = self.run([*inside, WHOLETRACE, "record", "--only", "-o", trace.path, *options, "--", *command], **how)
        return trace, [Run(trace, json.loads(line)) for line in done.stdout.splitlines() if line.startswith('{"pid"')]

    def record(self, command, *options, **how):
        (run,) = self.record_runs(command, *options, **how)[1]
        return run

    def record_each(self, commands, *options, **how):
        """Records a dictionary of commands in one go, since starting a recording is slow under emulation."""
        _, runs = self.record_runs(shell(*commands.values()), *options, **how)
        return dict(zip(commands, runs, strict=True))
