"""The stage `drills`: whatever goes wrong, wholetrace does not crash, hang, lose silently or leave a probe."""
import contextlib
import json
import os
import random
import re
import resource
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (BUILD, IN_VM, PATIENCE_SECONDS, WHOLETRACE, WORKLOADS, Trace, own_mounts, shell, wait_until,
                     workload)
from test_damage import await_removal, probes_of
from test_probes import code_is_intact
from test_watch import Watch

host_only, vm_only = pytest.mark.host_only, pytest.mark.vm_only
PROVIDED = BUILD / "tests/sdk/provided"
MIB = 1 << 20
IN_PROGRAMS = "heap,provider:test,function:probed:job_*,usdt:probed:shop:order,variable:probed:stats"
PROGRAMS = [[PROVIDED, "threads"], workload("probed"), workload("heap", "family"), [PROVIDED, "family"]]


@pytest.fixture(scope="module")
def every_source(module_lab):
    """Those that are not in programs. The keys of a real machine are left alone."""
    listed = json.loads(module_lab.run([WHOLETRACE, "sources", "--format", "json"]).stdout)
    others = {"heap", "provider", "function", "usdt", "variable", "tracepoint", *([] if IN_VM else ["input"])}
    return ",".join([row["source"] for row in listed if row["source"] not in others] + ["tracepoint:signal:*"])


def assert_sound(trace):
    """Every table can be built, and each lost event is in the table of losses."""
    tables = json.loads(trace.lab.run([WHOLETRACE, "tables", trace.path, "--format", "json"]).stdout)
    assert {row["table"]: row["rows"] for row in tables}["processes"] > 0
    assert trace.report()
    assert (trace.stat("finished"), trace.stat("damaged_parts")) == (1, 0)
    assert trace.value("select coalesce(sum(count), 0) from lost") == trace.stat("lost_events")


def attempt(lab, command, **how):
    process = lab.spawn(command, stderr=subprocess.PIPE, **how)
    stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    return process.returncode, stdout, stderr.decode()


def kill_and_await_removal(lab, process):
    with contextlib.suppress(OSError):  # it may have just ended
        process.send_signal(signal.SIGSTOP)
        probes = probes_of(process.pid)
        process.kill()
        if probes:
            await_removal(lab, probes)
    process.kill()


@host_only
def test_programs_outlive_a_recorder_that_is_killed_at_any_stage(lab):
    moments = random.Random(int(os.environ.get("WHOLETRACE_SEED", 1)))
    bystander = lab.serve(workload("probed", "serve"))
    script = shell("echo begun", *PROGRAMS, "echo ended")

    def begin():
        path = lab.new_path()
        options = ["-o", path, "-p", "general", "-e", IN_PROGRAMS, "--only"]
        return path, lab.spawn([WHOLETRACE, "record", "-q", *options, "--", *script], stderr=subprocess.DEVNULL)

    def time_until(line, recorder):
        start = time.monotonic()
        assert line in iter(recorder.stdout.readline, b"") if line else recorder.wait(PATIENCE_SECONDS) == 0
        return time.monotonic() - start

    stages = [b"begun\n", b"ended\n", None]
    _, unharmed = begin()
    lengths = [time_until(line, unharmed) for line in stages]
    for stage in 0, 0, 0, 1, 1, 1, 1, 1, 2, 2:
        path, recorder = begin()
        for line in stages[:stage]:
            time_until(line, recorder)
        time.sleep(moments.uniform(0, lengths[stage]))
        kill_and_await_removal(lab, recorder)
        rest = recorder.stdout.read()
        assert stage == 2 or rest.endswith(b"ended\n") or (stage, rest) == (0, b"")
        if stage:
            status, _, message = attempt(lab, [WHOLETRACE, "report", path])
            assert status == 0 and (Trace(lab, path).stat("finished") or "unfinished" in message), message
    assert code_is_intact(bystander.pid, WORKLOADS / "probed") and not bystander.order("n")["listeners"]


class Disk:
    """A small file system, and a process to record that keeps it mounted."""

    def __init__(self, lab):
        mount = "mkdir disk; mount -t tmpfs -o size=4m,mode=755 small disk"
        self.server = lab.serve(own_mounts(mount, f"exec {workload('server')[0]}"))
        self.path = Path(f"/proc/{self.server.pid}/cwd/disk")

    def fill(self):
        """All but a page, so that a file can be begun."""
        room = os.statvfs(self.path)
        (self.path / "filler").write_bytes(bytes((room.f_bavail - 1) * room.f_frsize))

    def empty(self):
        (self.path / "filler").unlink()

    def names(self):
        return sorted(path.name for path in self.path.iterdir() if path.name != "filler")


@host_only
@pytest.mark.parametrize("mode", [["--ring", "8M"], ["-o", "own.wtr"]], ids=["ring", "file"])
def test_full_disk_under_the_commands_that_write(lab, mode):
    disk = Disk(lab)
    (disk.path / "old").write_text("whole")
    disk.fill()

    def assert_refused(*arguments):
        for name in "old", "new":
            assert "No space left" in lab.run([WHOLETRACE, *arguments, "-o", disk.path / name], status=1).stderr
            assert disk.names() == ["old"] and (disk.path / "old").read_text() == "whole"

    lab.run([WHOLETRACE, "start", "--pid", disk.server.pid, *mode])
    try:
        disk.server.order("w")
        assert_refused("save")
        assert_refused("stop")
    finally:
        lab.run([WHOLETRACE, "stop", "-o", "kept.wtr"])
    assert Trace(lab, "kept.wtr").value("select count(*) from switches where stack like '%!nap;%'") == 5
    assert_refused("merge", "kept.wtr")
    assert_refused("export", "kept.wtr", "--to", "chrome")
    assert_refused("report", "kept.wtr", "dump")
    assert_refused("xperf", "-i", "kept.wtr")


@host_only
def test_watch_outlasts_a_full_disk(lab):
    disk = Disk(lab)
    watch = Watch(lab, f"folder = {disk.path}\ncool-down = 0\nafter = 0\n[noted]\nwhen = mark\n")
    disk.fill()
    lab.run([WHOLETRACE, "mark", "first"])
    watch.await_reason("No space left")
    assert disk.names() == []
    disk.empty()
    lab.run([WHOLETRACE, "mark", "second"])
    assert "second" in watch.next_incident().column("select text from marks")


@host_only
def test_full_runtime_folder(lab):
    disk = Disk(lab)
    disk.fill()
    (disk.path / "last page").write_text("taken")
    env = {"WHOLETRACE_RUNTIME_DIR": str(disk.path)}
    assert "No space left" in lab.run([WHOLETRACE, "start", "--pid", disk.server.pid], status=1, env=env).stderr
    assert_sound(lab.record(workload("chain-bfd", "brief"), env=env).trace)
    assert disk.names() == ["last page"]


def capped(mib):
    return ["prlimit", f"--as={mib * MIB}:unlimited"]


@host_only
def test_recorder_with_little_address_space(lab):
    statuses = set()
    for mib in 40, 60, 80, 100, 120, 150, 180, 220, 260, 320, 400, 600, 1000, 8000:
        path = lab.new_path()
        status, output, message = attempt(lab, [
            *capped(mib), WHOLETRACE, "record", "-q", "--only", "-o", path, "-p", "general", "-e", "provider:test",
            "--", "prlimit", "--as=unlimited", PROVIDED, "sleeps"])
        statuses.add(status)
        assert status == 0 or (status == 125 and re.search("memory|thread", message)), (mib, status, message)
        if status == 0:
            trace = Trace(lab, path)
            count = trace.value("select count(*) from events where name = 'sleep'")
            assert count == json.loads(output)["count"] or (message and trace.rows("select * from lost")), mib
    assert statuses == {0, 125}


@host_only
def test_recorder_that_runs_out_of_memory_midway(lab):
    server = lab.serve(workload("turnover"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "samples,files,syscalls")
    probes = probes_of(recorder.process.pid)
    resource.prlimit(recorder.process.pid, resource.RLIMIT_AS, (0, 0))
    wait_until(lambda: server.order("f") and server.order("t") and recorder.process.poll() is not None, "its end")
    trace = recorder.wait(125)
    assert f"out of memory: what was recorded until then is in {recorder.path}" in recorder.messages()
    assert (trace.stat("finished"), trace.column("select pid from processes")) == (0, [server.pid])
    await_removal(lab, probes)
    server.finish()


@pytest.fixture(scope="module")
def large(module_lab):
    with open(module_lab.new_path(), "wb") as file:
        subprocess.run([BUILD / "tests/simulate", "400000", "200", "5000", "8"], stdout=file, check=True)
    return file.name


@host_only
@pytest.mark.parametrize("words", [
    ["report"], ["why", "--tid", "9"], ["table", "switches", "--group", "stack"], ["export", "--to", "pprof"],
    ["sql", "select stack, sum(wait_ns) from switches group by 1 order by 2, 1"], ["export", "--to", "wtr"],
], ids=lambda words: " ".join(words)[:16])
def test_analysis_with_little_address_space_is_right_or_says_so(lab, large, words):
    out = lab.folder / "out"
    command = [WHOLETRACE, words[0], large, *words[1:], "-o", out]
    lab.run(command)
    right, statuses = out.read_bytes(), set()
    for mib in 24, 28, 32, 40, 48, 56, 64, 80, 100, 130, 170, 250, 4000:
        out.unlink(missing_ok=True)
        status, _, message = attempt(lab, [*capped(mib), *command])
        statuses.add(status)
        if status == 0:
            assert out.read_bytes() == right, mib
        else:
            assert status == 1 and re.search("memory|thread", message) and not out.exists(), (mib, status, message)
    assert statuses == {0, 1}


@pytest.fixture
def cgroup(lab):
    """Gives a folder, and the start of a command that runs there."""
    root = lab.folder / "cgroups"
    lab.run(shell(["mkdir", root], ["mount", "-t", "cgroup2", "none", root],
                  f"echo +memory >{root}/cgroup.subtree_control", ["mkdir", root / "own"]))
    yield root / "own", ["sh", "-c", f'echo $$ >{root}/own/cgroup.procs && exec "$@"', "sh"]
    lab.run(["umount", root])


@vm_only
def test_recorder_and_analysis_that_the_kernel_kills_for_memory(lab, cgroup, large):
    folder, inside = cgroup
    server, path = lab.serve(workload("server")), lab.new_path()
    recorder = lab.spawn([*inside, WHOLETRACE, "record", "--pid", server.pid, "-e", "switches", "-o", path],
                         stderr=subprocess.PIPE)
    assert recorder.stderr.readline().startswith(b"Recording")
    probes = probes_of(recorder.pid)
    (folder / "memory.max").write_text("8M")
    assert recorder.wait(PATIENCE_SECONDS) == -signal.SIGKILL
    await_removal(lab, probes)
    assert server.order("w") and Trace(lab, path).stat("finished") == 0
    lab.run([*inside, WHOLETRACE, "export", large, "-o", "out.json"], status=-signal.SIGKILL)
    assert not list(lab.folder.glob("out*"))


@host_only
@pytest.mark.parametrize("buffer", ["16M", "64K"])
def test_fork_storm(lab, every_source, buffer):
    forks = 2000
    storm = ["stress-ng", "-q", "--fork", 4, "--fork-max", 50, "--fork-ops", forks]
    trace, _ = lab.record_runs(storm, "-e", f"{every_source},heap", "--buffer", buffer)
    assert_sound(trace)
    ended = trace.value("select count(*) from processes where end_ns is not null")
    assert ended >= forks or trace.rows("select * from lost where affects like '%processes%'")


def stress(stressors, seconds):
    return ["stress-ng", "-q", "--timeout", seconds, *(word for name in stressors.split() for word in (f"--{name}", 1))]


def record_to_the_end(lab, *options):
    recorder = lab.start_recording(*options)
    probes = probes_of(recorder.process.pid)
    trace = recorder.wait()
    assert trace.stat("lost_events") == 0 or " lost" in recorder.messages().replace("none lost", "")
    await_removal(lab, probes)
    return trace


@host_only
def test_stress_that_harms_nobody_else(lab, every_source):
    stressors = "cpu switch pipe futex getdent signal sigsegv context longjmp pthread sockpair dynlib vdso mmapaddr"
    assert_sound(record_to_the_end(lab, "--only", "-e", f"{every_source},heap", "--stacks", "all",
                                   "--", *stress(stressors, 2)))


@vm_only
def test_stress_on_the_whole_machine(lab, every_source):
    rounds = ["hdd fault mmap madvise mremap clone vfork", "sock udp epoll io-uring timer unshare kill procfs",
              "affinity nice rlimit seccomp ptrace bad-altstack zombie rename"]
    # A stressor's own verdict is not ours.
    script = shell("set +e", *([*stress(stressors, 2), "--hdd-bytes", "8M"] for stressors in rounds), "true")
    trace = record_to_the_end(lab, "-e", every_source, "--buffer", "2M", "--", *script)
    assert_sound(trace)
    assert trace.value("select count(distinct thread) from threads where thread like 'stress-ng-%'") >= 20
    assert not re.search("BUG|WARNING|Oops", lab.run(["dmesg"]).stdout)


@host_only
def test_two_recorders_with_every_source_see_the_same(lab, every_source):
    probed, provided = lab.serve(workload("probed", "serve")), lab.serve([PROVIDED, "serve"])
    options = ["--pid", f"{probed.pid},{provided.pid}", "-e", f"{every_source},{IN_PROGRAMS}"]
    recorders = [lab.start_recording(*options) for _ in range(2)]
    probes = set().union(*(probes_of(recorder.process.pid) for recorder in recorders))
    lab.run([WHOLETRACE, "mark", "begin"])
    probed.order("r")
    provided.order("w")
    provided.order("p")
    traces = [recorder.stop() for recorder in recorders]
    after = "time_ns > (select max(time_ns) from marks)"
    counts = f"""select name, count(*) from events where {after} and name != 'job_wait' group by 1 union all
                 select name, count(*) from syscalls where name = 'getppid' union all
                 select 'heap', count(*) from heap where {after}"""
    first, second = ({name: count for name, count in map(dict.values, trace.rows(counts))} for trace in traces)
    assert first == second and (first["count"], first["getppid"]) == (100, 9000)
    assert first["job_leaf"] and first["order"] and first["heap"]
    for trace in traces:
        assert_sound(trace)
    await_removal(lab, probes)
    assert code_is_intact(probed.pid, WORKLOADS / "probed") and not probed.order("n")["listeners"]
    assert provided.order("w")["gate"] == 0


@host_only
@pytest.mark.parametrize("streams", [">/dev/full 2>&1", ">&- 2>&- <&-", "2>&1 | true"])
def test_recordings_go_on_when_nobody_takes_their_messages(lab, streams):
    server = lab.serve(workload("server"))
    light = "-e switches --buffer 1M"
    commands = [f"record {light} --only -o 1.wtr -- true", f"start {light} --pid {server.pid}", "mark note", "status",
                "save -o 2.wtr", "stop -o 3.wtr", "merge 2.wtr 3.wtr -o 4.wtr", "export 4.wtr -o 5.wtr"]
    lab.run(shell(*(f"{shlex.quote(str(WHOLETRACE))} {command} {streams} || true" for command in commands)))
    assert json.loads(lab.run([WHOLETRACE, "status", "--format", "json"]).stdout) == []
    for number in range(1, 6):
        assert_sound(Trace(lab, f"{number}.wtr"))


@host_only
@pytest.mark.parametrize("mode", [[], ["--ring", "1M"]], ids=["file", "ring"])
def test_a_signal_ends_a_recorder_whose_reader_has_stopped(lab, mode):
    server = lab.serve(workload("turnover"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "files", *mode, path="/dev/stdout")
    probes = probes_of(recorder.process.pid)
    for order in 10 * "f":
        server.order(order)
    wait_until(lambda: recorder.process.terminate() or recorder.process.poll() is not None, "the recorder to give up")
    recorder.wait(125)
    assert "Operation canceled" in recorder.messages()
    await_removal(lab, probes)
