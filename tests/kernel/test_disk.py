"""Block requests, on disks that only these tests use: a loop device, and the virtual machine's blank disk."""
import contextlib
import json
import struct
from pathlib import Path

import pytest
from harness import IN_VM, MS, WHOLETRACE, Trace, assert_whole, has_calls, own_mounts, shell, workload

KIB, MIB = 1 << 10, 1 << 20
MKFS = ["mkfs.ext4", "-q", "-F", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0,nodiscard"]
STEPS = ["direct", "buffered", "mapped", "small", "synced", "cold", "names"]


@contextlib.contextmanager
def loop_device(lab, size=64 * MIB):
    if IN_VM:
        lab.run(["modprobe", "-a", "loop", "ext4", "crc32c"])
    image = lab.new_path(".img")
    with open(image, "wb") as file:
        file.truncate(size)
    device = Path(lab.run(["losetup", "--find", "--show", image]).stdout.strip())
    try:
        yield device
    finally:
        lab.run(["losetup", "--detach", device])


def mounted(device, folder="mnt"):
    return f"mkdir -p {folder}; mount -o noatime {device} {folder}; cd {folder}"


def requests(trace, where):
    return trace.rows(f"select * from disk_io where {where} order by time_ns")


def of_file(trace, name, where="1"):
    return requests(trace, f"path = '{trace.lab.folder}/mnt/{name}' and {where}")


def size_of(rows):
    return sum(row["size"] for row in rows)


def values(rows, *columns):
    return {tuple(row[column] for column in columns) for row in rows}


@pytest.fixture(scope="module")
def steps(module_lab):
    """Each step's run, on a file system that only the command has mounted. An outsider writes to it meanwhile."""
    lab = module_lab
    lab.run(["mkfifo", "asked", "done"])
    outsider = "read pid < asked; head -c 2000000 /dev/zero > /proc/$pid/cwd/not-ours; echo > done"
    lab.spawn(shell(outsider))
    with loop_device(lab) as device:
        lab.run([*MKFS, device])
        command = own_mounts(mounted(device), *(workload("disk", step) for step in STEPS),
                             "echo $$ > ../asked; read _ < ../done; sync -f .")
        trace, runs = lab.record_runs(command, "-e", "disk")
    assert trace.stat("lost_events") == 0
    return {"disk": device.name, "trace": trace} | {run.facts["step"]: run for run in runs}


def test_direct_io_has_its_process_file_and_stack(steps):
    writes, reads = (of_file(steps["trace"], "direct", f"op = '{op}'") for op in ("write", "read"))
    assert [row["size"] for row in writes] == [8 * KIB] * 100 and [row["size"] for row in reads] == [4 * KIB] * 64
    assert values(writes + reads, "pid", "issuer_process", "kind", "disk", "volume", "queue_depth") == {
        (steps["direct"].pid, "disk", "direct", steps["disk"], steps["disk"], 0)}
    assert_whole(writes, "main;direct;write_at")
    assert_whole(reads, "main;direct;read_at")
    start = writes[0]["offset"]
    assert [row["offset"] - start for row in writes] == [i * 8 * KIB for i in range(100)]
    assert [row["offset"] - start for row in reads] == [i * 37 % 200 * 4 * KIB for i in range(64)]
    assert all(row["sequential"] for row in writes[1:]) and not any(row["sequential"] for row in reads)


def test_times_add_up(steps):
    rows = of_file(steps["trace"], "direct", "end_ns is not null")
    assert len(rows) >= (164 if IN_VM else 150)
    for row, following in zip(rows, rows[1:]):
        assert row["queue_ns"] > 0 and row["service_ns"] > 0 and row["result"] == 0
        assert row["time_ns"] + row["queue_ns"] + row["service_ns"] == row["end_ns"] < following["time_ns"]
        assert row["busy_ns"] == row["service_ns"]


@pytest.mark.parametrize("step, size, calls", [("buffered", 3 * MIB, "buffered;write_at"), ("mapped", MIB, "mapped")])
def test_write_back_is_charged_to_the_process_that_dirtied_the_file(steps, step, size, calls):
    rows = of_file(steps["trace"], step, "op = 'write'")
    assert size_of(rows) == size
    assert values(rows, "process", "pid", "kind", "issuer_process") == {("disk", steps[step].pid, "write-back", None)}
    assert all(has_calls(row["stack"], f"main;{calls}") for row in rows)


def test_bytes_add_up_by_file_when_requests_are_merged(steps):
    rows = requests(steps["trace"], "path like '%/mnt/small/%'")
    assert sorted((int(Path(row["path"]).name), row["size"]) for row in rows) == [(i, 8 * KIB) for i in range(40)]
    assert values(rows, "pid") == {(steps["small"].pid,)} and any(row["merged"] for row in rows)
    disks = json.loads(steps["trace"].report("disk", "--by", "disk", "--format", "json"))
    unmerged = steps["trace"].value("select count(*) from disk_io where not merged")
    assert sum(row["requests"] for row in disks) == unmerged


def test_flushes_belong_to_the_thread_that_syncs(steps):
    run = steps["synced"]
    flushes = requests(run.trace, f"pid = {run.pid} and op = 'flush'")
    assert len(flushes) in (5, 6) and values(flushes, "offset", "size", "path") == {(None, 0, None)}
    assert_whole(flushes, "main;synced")
    assert [(row["size"], row["issuer_pid"]) for row in of_file(run.trace, "synced")] == [(4 * KIB, run.pid)] * 6


def test_reads_that_were_asked_for_are_told_from_read_ahead(steps):
    in_order, scattered = (of_file(steps["trace"], name, "op = 'read'") for name in ("in-order", "scattered"))
    assert size_of(in_order) == 4 * MIB and values(in_order + scattered, "pid") == {(steps["cold"].pid,)}
    assert in_order[0]["kind"] == "cached" and size_of(row for row in in_order if row["kind"] == "read-ahead") > 3 * MIB
    assert [(row["kind"], row["size"]) for row in scattered] == [("cached", 4 * KIB)] * 50


def test_a_file_has_the_name_of_the_moment(steps):
    run = steps["names"]
    *paths, deep = [row["path"] for row in requests(run.trace, f"pid = {run.pid} and kind = 'direct'")]
    names = ["a/first", "a/second", "b/second", "link", "reborn", "reborn (deleted)"]
    assert paths == [f"{run.trace.lab.folder}/mnt/{name}" for name in names]
    assert deep == "..." + ("/" + "x" * 250) * 16 + "/deep"


def test_nothing_of_an_outsider_is_recorded(steps):
    trace = steps["trace"]
    assert not requests(trace, "path like '%not-ours'")
    assert trace.value("select count(*) from disk_io where pid is null or unfinished") == 0


def test_report(steps):
    trace = steps["trace"]
    by_file = json.loads(trace.report("disk", "--format", "json"))
    (reads,) = [row for row in by_file if (row["path"] or "").endswith("/scattered") and row["op"] == "read"]
    assert (reads["requests"], reads["size"], reads["sequential_percent"]) == (50, 200 * KIB, 0)
    (disk,) = [row for row in json.loads(trace.report("disk", "--by", "disk", "--format", "json"))
               if row["disk"] == steps["disk"]]
    assert disk["busy_percent"] == pytest.approx(100 * disk["busy_ns"] / trace.stat("duration_ns"), abs=0.01)
    assert "read_at ← direct ← main" in trace.report("disk", "--by", "stack", "--where", "path like '%/direct'")


@pytest.mark.parametrize("engine", ["libaio", pytest.param("io_uring", marks=pytest.mark.host_only)])
def test_fio_and_diskstats_agree(lab, engine):
    with loop_device(lab) as device:
        # No block is next to another, so none are merged. While the device is held open, udev has no reason to read it.
        fio = ["fio", "--name=job", f"--filename={device}", "--direct=1", "--rw=rw:12k", "--bs=4k", "--iodepth=8",
               f"--ioengine={engine}", "--number_ios=600", "--output-format=json", "--output=fio.json"]
        stat = f"grep -w {device.name} /proc/diskstats"
        trace, _ = lab.record_runs(shell(f"exec 3<> {device}; {stat} > before", fio, f"{stat} > after"), "-e", "disk")
    job = json.loads((lab.folder / "fio.json").read_text())["jobs"][0]
    before, after = ([int(n) for n in (lab.folder / name).read_text().split()[3:]] for name in ("before", "after"))
    counted = [b - a for a, b in zip(before, after)]
    for op, (count, merges, sectors, ms) in {"read": counted[:4], "write": counted[4:8]}.items():
        rows = requests(trace, f"disk = '{device.name}' and op = '{op}'")
        assert values(rows, "process", "path", "kind") == {("fio", str(device), "direct")}
        assert len(rows) == count == job[op]["total_ios"] - merges > 200
        assert size_of(rows) == sectors * 512 == job[op]["io_bytes"]
        # The kernel's clock starts just after ours and stops just after; fio's encloses both.
        durations = [row["duration_ns"] for row in rows if row["duration_ns"]]
        assert max(durations) <= job[op]["lat_ns"]["max"]
        assert ms * MS / 2 - 2 * MS <= sum(durations) <= job[op]["lat_ns"]["mean"] * job[op]["total_ios"]
    (load,) = trace.rows("select max(queue_depth) as depth, sum(busy_ns) as busy, max(end_ns) - min(time_ns) as span "
                         f"from disk_io where disk = '{device.name}'")
    assert load["depth"] <= 7 and 0 < load["busy"] <= load["span"]


@pytest.mark.host_only
def test_a_ring_remembers_a_writer_that_has_ended(lab):
    # Random command lines fill the ring.
    filler = "for i in $(seq 40); do /bin/true $(head -c 45000 /dev/urandom | base64 -w0); sleep 0.05; done"
    with loop_device(lab) as device:
        lab.run([*MKFS, device])
        command = own_mounts(mounted(device), workload("disk", "buffered"), filler, "sync -f .")
        run = lab.record(command, "-e", "disk", "--ring", "1M")
    assert run.trace.value("select count(*) from processes where process = 'true'") < 40, "the ring has not wrapped"
    rows = of_file(run.trace, "buffered")
    assert size_of(rows) == 3 * MIB and values(rows, "process", "pid") == {("disk", run.pid)}
    assert_whole(rows, "main;buffered;write_at")


def write_partitions(disk, *extents):
    entries = b"".join(struct.pack("<4xB3xII", 0x83, start // 512, size // 512) for start, size in extents)
    with open(disk, "r+b") as file:
        file.write(entries.ljust(64, b"\0").rjust(510, b"\0") + b"\x55\xaa")


@pytest.fixture(scope="module")
def stacked(module_lab):
    """The whole machine, while it uses a partition, mapped devices over other partitions, and a disk in memory."""
    lab = module_lab
    lab.run(["modprobe", "-a", "virtio_blk", "ext4", "crc32c", "dm_mod", "dm_delay", "brd"])
    write_partitions("/dev/vda", *((start * MIB, 32 * MIB) for start in (8, 64, 128, 192)))
    tables = {"striped": "0 65536 striped 2 128 /dev/vda2 0 /dev/vda3 0", "late": "0 2048 delay /dev/vda2 40960 30",
              "broken": "0 2048 error"}
    limit = Path("/sys/block/vda/queue/max_sectors_kb")
    limit_before = limit.read_text()
    lab.run(shell("blockdev --rereadpt /dev/vda", *(
        ["dmsetup", "create", "--noudevsync", name, "--table", table] for name, table in tables.items()),
        [*MKFS, "/dev/vda1"], [*MKFS, "/dev/dm-0"], "mkswap -q /dev/vda4; swapon /dev/vda4"))
    limit.write_text("128")
    direct = "dd bs=4k count=3 status=none iflag=direct of=/dev/null if="
    command = own_mounts(workload("disk", "swap"), mounted("/dev/vda1"), workload("disk", "large"),
                         workload("disk", "buffered"), "sync -f .; cd ..",
                         mounted("/dev/dm-0", "striped"), workload("disk", "large"), "sync -f .",
                         f"{direct}/dev/dm-1; {direct}/dev/ram0; ! {direct}/dev/dm-2")
    trace = Trace(lab, lab.new_path())
    lab.run([WHOLETRACE, "record", "-e", "disk", "-o", trace.path, "--",
             *shell("cat /sys/block/vda/stat > before", command, "cat /sys/block/vda/stat > after")])
    limit.write_text(limit_before)
    write_partitions("/dev/vda")
    lab.run(shell("swapoff /dev/vda4; dmsetup remove_all --noudevsync; blockdev --rereadpt /dev/vda"))
    return trace


@pytest.mark.vm_only
def test_every_request_of_the_machine_is_counted(stacked):
    before, after = (map(int, (stacked.lab.folder / name).read_text().split()) for name in ("before", "after"))
    counted = [b - a for a, b in zip(before, after)]
    reads, writes, flushes = (requests(stacked, f"disk = 'vda' and op = '{op}'") for op in ("read", "write", "flush"))
    assert (size_of(reads), size_of(writes)) == (counted[2] * 512, counted[6] * 512)
    assert [sum(not row["merged"] for row in rows) for rows in (reads, flushes)] == [counted[0], counted[15]]
    assert all(row["process"] and row["result"] == 0 for row in reads + writes + flushes)
    assert any(row["process"].startswith("jbd2") for row in flushes)


@pytest.mark.vm_only
def test_a_flusher_is_only_the_issuer(stacked):
    rows = of_file(stacked, "buffered")
    assert size_of(rows) == 3 * MIB and values(rows, "process") == {("disk",)}
    assert all(row["issuer_process"].startswith("kworker") for row in rows)


@pytest.mark.vm_only
def test_splits_on_a_partition(stacked):
    rows = of_file(stacked, "large")
    assert [row["size"] for row in rows] == [128 * KIB] * 8
    assert values(rows, "process", "disk", "volume", "split") == {("disk", "vda", "vda1", 1)}
    assert all(8 * MIB <= row["offset"] < 40 * MIB for row in rows)
    assert_whole(rows, "main;large;write_at")


@pytest.mark.vm_only
def test_mapped_devices_are_followed_to_the_disk(stacked):
    rows = requests(stacked, "path like '%/striped/large'")
    assert values(rows, "process", "disk", "volume", "kind", "split") == {("disk", "vda", "dm-0", "direct", 1)}
    assert [size_of(row for row in rows if row["offset"] // (64 * MIB) == half) for half in (1, 2)] == [MIB // 2] * 2
    late = requests(stacked, "volume = 'dm-1'")
    assert [(row["process"], row["disk"], row["offset"]) for row in late] == [
        ("dd", "vda", 84 * MIB + i * 4 * KIB) for i in range(3)]
    assert all(row["queue_ns"] > 20 * MS for row in late)
    assert not requests(stacked, "disk in ('dm-0', 'dm-1')")


@pytest.mark.vm_only
def test_swap(stacked):
    rows = requests(stacked, "volume = 'vda4'")
    assert size_of(rows) == MIB and values(rows, "process", "op", "kind", "path") == {("disk", "write", "swap", None)}


@pytest.mark.vm_only
def test_disks_without_a_queue_and_errors(stacked):
    in_memory = requests(stacked, "disk = 'ram0'")
    assert [(row["process"], row["path"], row["offset"], row["result"]) for row in in_memory] == [
        ("dd", "/dev/ram0", i * 4 * KIB, 0) for i in range(3)]
    assert [(row["process"], row["result"]) for row in requests(stacked, "disk = 'dm-2'")] == [("dd", -5)]
