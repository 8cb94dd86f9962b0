"""File operations have their path, offset, size and result, and `config` keeps only those on configuration."""
import os

import pytest
from harness import WHOLETRACE, WORKLOADS, assert_whole, shell, wait_until, workload
from test_ring import save

PROGRAMS = ["file_ops", "file_ops-32", "file_ring"]
FAR = 5 << 30
LONG_NAME = "/".join(["x" * 99] * 40)

# Operation, path, offset, size, error, target.
TRANSFER = [
    ("open", "data"), ("write", "data", 0, 1000), ("write", "data", 1000, 30), ("read", "data", 990, 40),
    ("write", "data", FAR, 7), ("read", "data", FAR + 1, 5), ("truncate", "data", FAR - 1), ("truncate", "data", 2000),
    ("allocate", "data", 100), ("sync", "data"), ("lock", "data"), ("stat", "data"), ("close", "data"),
    ("open", "data"), ("write", "data", 3100, 9), ("read", "data", 3109, None, "EBADF"), ("close", "data")]
COPY = [
    ("open", "data"), ("open", "copy"), ("read", "data", 11, 50), ("write", "copy", 0, 50), ("read", "data", 0, 60),
    ("write", "copy", 500, 60), ("read", "data", 8), ("read", "data", 8)]
ARRANGE = [
    ("mkdir", "inner"), ("open", "inner"), ("stat", "inner"), ("list", "inner"),
    ("rename", "copy", None, None, None, "inner/moved"), ("link", "hard", None, None, None, "inner/moved"),
    ("symlink", "soft", None, None, None, "inner/moved"), ("readlink", "soft"), ("open", "inner/moved"),
    ("chmod", "hard"), ("delete", "hard"), ("rename", "inner", None, None, None, "outer"),
    ("read", "outer/moved", 0, 1), ("delete", "outer/moved"), ("read", "outer/moved (deleted)", 1, 1),
    ("delete", "outer")]
FAIL = [
    ("open", "no/such/file", None, None, "ENOENT"), ("stat", "absent", None, None, "ENOENT"),
    ("access", "untouched", None, None, "ENOENT"), ("mkdir", None, None, None, "ENAMETOOLONG"),
    ("mkdir", LONG_NAME, None, None, "ENOENT")]
RING = [
    ("open", "data"), ("write", "data", 0, 1000), ("write", "data", 1000, 30), ("read", "data", 990, 40),
    ("read", "data", 5, 20), ("read", "data", 3, 50), ("sync", "data"), ("allocate", "data", 100), ("close", "data"),
    ("stat", "absent", None, None, "ENOENT"), ("mkdir", "inner"), ("rename", "data", None, None, None, "inner/moved"),
    ("link", "hard", None, None, None, "inner/moved"), ("symlink", "soft", None, None, None, "hard"),
    ("delete", "hard")]


def settings(home):
    """Touches configuration in four places, and some other files."""
    return shell(f"mkdir -p {home}/.config; echo x > {home}/secret; ln -s /etc/passwd {home}/link",
                 f"read line < {home}/link; read line < /proc/sys/kernel/ostype; test -e /sys/absent || true",
                 f"echo new > {home}/draft; mv {home}/draft {home}/.config/app; echo more >> {home}/.config/app",
                 'echo "{\\"pid\\": $$}"')


@pytest.fixture(scope="module")
def runs(module_lab):
    # On a starved machine, stacks are cut until the recorder has opened a library. So each program is started early.
    starts = [f"{WORKLOADS / name} 2>/dev/null || true" for name in PROGRAMS]
    commands = {"settings": shell(*starts, settings(module_lab.folder / "home"))}
    commands |= {name: workload(name, module_lab.folder / name) for name in PROGRAMS}
    return module_lab.record_each(commands, "-e", "files", "--stacks", "all")


def operations(run, folder):
    """Those that came after the program had made its folder, with paths relative to that."""
    rows = run.trace.rows(f"select * from file_io where pid = {run.pid} order by time_ns")
    rows = rows[[row["path"] for row in rows].index(str(folder)) + 1:]
    return [{key: value.removeprefix(f"{folder}/") if isinstance(value, str) else value for key, value in row.items()}
            for row in rows]


def assert_same(rows, expected):
    found = [tuple(row[column] for column in ["op", "path", "offset", "size", "error", "target"]) for row in rows]
    assert found == [(*each, *[None] * 6)[:6] for each in expected]


@pytest.mark.parametrize("program", ["file_ops", "file_ops-32"])
def test_each_system_call(runs, module_lab, program):
    rows = operations(runs[program], module_lab.folder / program)
    assert_same(rows, TRANSFER + COPY + ARRANGE + FAIL)
    assert_whole(rows[:len(TRANSFER)], "main;transfer")
    assert_whole(rows[-len(FAIL):], "main;fail")
    assert [row["call"] for row in rows if not row["duration_ns"]] == ["io_submit"] * 2
    assert [row["asked_size"] for row in rows[1:9]] == [1000, None, 100, 7, None, None, None, 3000]
    assert [(row["flags"], row["changes"]) for row in rows if row["op"] == "open"][:4] == \
        [("O_RDWR|O_CREAT|O_TRUNC", 1), ("O_WRONLY|O_APPEND", 0), ("O_RDONLY", 0), ("O_WRONLY|O_CREAT|O_TRUNC", 1)]
    assert [row["asked_path"] for row in rows if row["asked_path"]] == ["soft"]


def test_each_io_uring_request(runs, module_lab):
    run = runs["file_ring"]
    rows = operations(run, module_lab.folder / "file_ring")
    assert_same(rows, RING)
    assert_whole(rows, "main;finish")
    assert {(row["call"], row["tid"], row["duration_ns"] > 0) for row in rows} == {("io_uring", run.pid, True)}


def test_report_adds_up_a_file(runs, module_lab):
    trace, path = runs["file_ops"].trace, module_lab.folder / "file_ops/data"
    (row,) = [line for line in trace.report("files", "--format", "csv").splitlines() if f"{path},write" in line]
    assert (row.split(",")[2], row.split(",")[-1]) == ("4", "1046")
    assert trace.column(f"select distinct folder from file_io where path = '{path}'") == [str(path.parent)]


def assert_settings(trace, home):
    rows = trace.rows("select * from config_access order by time_ns")
    found = {(row["op"], row["target"] or row["path"], row["error"]) for row in rows}
    assert {("open", "/etc/passwd", None), ("read", "/etc/passwd", None), ("read", "/proc/sys/kernel/ostype", None),
            ("stat", "/sys/absent", "ENOENT")} <= found
    assert all(path.startswith(("/etc/", "/proc/sys/", "/sys/", f"{home}/.config")) or path == ".config"
               for _, path, _ in found)
    changes = [(row["process"], row["op"]) for row in rows if row["changes"]]
    assert changes == [("mkdir", "mkdir"), ("mv", "rename"), ("sh", "write")]
    assert f"{home}/draft" in trace.report("config", "--by", "change", "--format", "csv")


def test_configuration_is_a_view_of_all_files(runs, module_lab):
    assert_settings(runs["settings"].trace, module_lab.folder / "home")


def test_config_alone_records_nothing_else(lab):
    home = lab.folder / "home"
    (lab.folder / "script").write_text(settings(home)[-1])
    trace = lab.record(["sh", "-e", "script"], "-e", "config").trace
    assert_settings(trace, home)
    assert trace.value("select count(*) from file_io") == trace.value("select count(*) from config_access")
    assert "secret" not in trace.report("dump")


def test_open_that_never_returns_is_shown_and_recorders_are_not(lab):
    os.mkfifo(lab.folder / "fifo")
    shell_process = lab.spawn(shell("read go", f"{WHOLETRACE} record --only -e samples -o inner.wtr -- true 2>&-",
                                    "echo; read line < fifo"))
    recorder = lab.start_recording("-e", "files", "--pid", shell_process.pid)
    shell_process.stdin.write(b"\n")
    shell_process.stdin.flush()
    shell_process.stdout.readline()
    wait_until(lambda: open(f"/proc/{shell_process.pid}/syscall").read().startswith("257 "), "the shell to block")
    trace = recorder.stop()
    (row,) = trace.rows("select * from file_io where unfinished")
    assert (row["op"], row["path"], row["result"]) == ("open", str(lab.folder / "fifo"), None)
    assert row["time_ns"] + row["duration_ns"] == trace.stat("duration_ns")
    assert trace.value("select count(*) from file_io where op = 'write' and path like '%.wtr%'") == 0


def test_a_save_of_configuration_lacks_other_opens_under_way(lab):
    os.mkfifo(lab.folder / "fifo")
    shell_process = lab.spawn(shell("read go; read line < /etc/passwd; echo; read line < fifo"))
    recorder = lab.start_recording("-e", "config", "--pid", shell_process.pid)
    shell_process.stdin.write(b"\n")
    shell_process.stdin.flush()
    shell_process.stdout.readline()
    wait_until(lambda: open(f"/proc/{shell_process.pid}/syscall").read().startswith("257 "), "the shell to block")
    for trace in save(lab), recorder.stop():
        assert trace.column("select distinct path from file_io") == ["/etc/passwd"]
