"""Page faults have their address, file, offset and stack, and their counts are those of getrusage."""
import tempfile
from pathlib import Path

import pytest
from harness import IN_VM, ROOT, assert_whole, functions, own_mounts, shell, workload

PAGE, PAGES, SKIPPED_PAGES, WITHIN = 4096, 40, 3, 24
STEP = PAGE * PAGES

RECORDINGS = {
    "default": ["--stacks", "hard-faults"],
    "hard": ["-e", "hard-faults", "--stacks", "all"],
    "all": ["-e", "faults", "--stacks", "faults"],
}


@pytest.fixture(scope="module")
def cold_file(module_lab):
    """A command's prefix, and a path that it sees on a disk: the pages of a tmpfs are never cold."""
    if IN_VM:
        folder = module_lab.folder / "disk"
        folder.mkdir()
        module_lab.run(["modprobe", "-a", "virtio_blk", "ext4", "crc32c"])
        module_lab.run(["mkfs.ext4", "-qF", "-b", PAGE, "-O", "^has_journal", "/dev/vda", "32M"])
        yield lambda command: own_mounts(["mount", "/dev/vda", folder], command), folder
    else:
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            yield lambda command: command, Path(folder)


@pytest.fixture(scope="module", params=["default", pytest.param("hard", marks=pytest.mark.host_only), "all"])
def run(request, module_lab, cold_file):
    on_disk, folder = cold_file
    path = folder / request.param
    run = module_lab.record(on_disk(workload("faults", path)), *RECORDINGS[request.param])
    run.path, run.has_minor = str(path), request.param == "all"
    return run


def faults_of(run):
    query = f"select * from faults where pid = {run.pid} and process = 'faults' order by time_ns"
    return [row | {"address": int(row["address"], 16)} for row in run.trace.rows(query)]


def in_step(run, start):
    return [row for row in faults_of(run) if start <= row["address"] < start + STEP]


def assert_each_page(run, rows, step):
    offsets = [step * STEP + page * PAGE + WITHIN for page in range(PAGES)]
    assert [row["address"] - run.facts["file"] for row in rows] == offsets
    assert [row["offset"] - SKIPPED_PAGES * PAGE for row in rows] == offsets
    assert {row["path"] for row in rows} == {run.path}


def test_hard_faults_in_user_mode(run):
    rows = [row for row in in_step(run, run.facts["file"]) if row["hard"]]
    assert_each_page(run, rows, 0)
    assert_whole(rows, "main;fault_in_steps;read_pages")
    op = "read" if run.has_minor else None
    assert {(row["kind"], row["in_kernel"], row["op"]) for row in rows} == {("file", 0, op)}
    assert all(row["duration_ns"] > 0 for row in rows)
    assert all(a["time_ns"] + a["duration_ns"] <= b["time_ns"] for a, b in zip(rows, rows[1:]))
    # The loop does nothing else. One stall of the machine between two faults must not decide it.
    shares = sorted(a["duration_ns"] / (b["time_ns"] - a["time_ns"]) for a, b in zip(rows, rows[1:]))
    assert shares[len(shares) // 2] > 0.5
    assert sum(row["duration_ns"] for row in rows) <= run.facts["read_ns"]


def test_hard_faults_in_a_system_call(run):
    rows = in_step(run, run.facts["file"] + STEP)
    assert_each_page(run, rows, 1)
    assert_whole(rows, "fault_in_steps;send_pages")
    assert {(row["hard"], row["in_kernel"], row["op"]) for row in rows} == {(1, 1, "read")}
    assert all(row["duration_ns"] > 0 for row in rows)
    assert all(any("pipe_write" in name for name in functions(row["stack"], kernel=True)) for row in rows)


def test_minor_faults_show_only_when_asked_for(run):
    fresh = in_step(run, run.facts["fresh"])
    copied = [row for row in in_step(run, run.facts["file"]) if not row["hard"]]
    if not run.has_minor:
        assert all(row["hard"] for row in faults_of(run))
        return
    assert [(r["hard"], r["kind"], r["op"], r["path"], r["offset"]) for r in fresh] == [
        (0, "anonymous", "write", None, None)
    ] * PAGES
    assert_each_page(run, copied, 0)
    assert {(row["kind"], row["op"]) for row in copied} == {("protection", "write")}
    assert_whole(fresh + copied, "fault_in_steps;write_pages")
    assert all(row["duration_ns"] > 0 for row in fresh + copied)


def test_counts_agree_with_getrusage(run):
    rows = faults_of(run)
    addresses = [row["address"] for row in rows]
    if run.has_minor:
        counted = rows[addresses.index(run.facts["marks"]) + 1:addresses.index(run.facts["marks"] + PAGE)]
        assert sum(not row["hard"] for row in counted) == run.facts["minor"] >= 2 * PAGES
    else:
        last = addresses.index(run.facts["file"] + 2 * STEP - PAGE + WITHIN)
        counted = rows[addresses.index(run.facts["file"] + WITHIN):last + 1]
    assert sum(row["hard"] for row in counted) == run.facts["major"] >= 2 * PAGES


def test_report(run):
    assert run.path in run.trace.report("faults", "--format", "csv")
    assert "read_pages" in run.trace.report("faults", "--by", "stack", "--process", "faults", "--limit", "all")


@pytest.mark.vm_only
def test_faults_from_swap(lab):
    # Reads are delayed: an emulated disk can answer before the thread sleeps, and such a fault has no duration.
    lab.run(["modprobe", "-a", "virtio_blk", "dm_mod", "dm_delay"])
    lab.run(["dmsetup", "create", "--noudevsync", "swap", "--table", "0 32768 delay /dev/vda 0 100 /dev/vda 0 0"])
    lab.run(shell("mkswap -f /dev/dm-0", "swapon /dev/dm-0"))
    group = Path("/sys/fs/cgroup/swapper")
    (group.parent / "cgroup.subtree_control").write_text("+memory")
    group.mkdir()
    command = shell(f"echo $$ > {group}/cgroup.procs", workload("faults", "swap", group / "memory.reclaim"))
    try:
        run = lab.record(command, "-e", "hard-faults")
    finally:
        lab.run(shell("swapoff /dev/dm-0", "dmsetup remove --noudevsync swap"))
        group.rmdir()
    rows = in_step(run, run.facts["fresh"])
    assert len(rows) == run.facts["major"] > 0
    assert {(row["hard"], row["kind"], row["path"]) for row in rows} == {(1, "anonymous", None)}
    assert any(row["duration_ns"] for row in rows)
