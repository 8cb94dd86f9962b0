"""`watch`: planted problems each give one incident, with the time before the trigger."""
import json
import os
import pwd
import signal
import stat

import pytest
from harness import IN_VM, MS, WHOLETRACE, Trace, own_mounts, shell, wait_until, workload


class Watch:
    """Watches a shell of its own, in which the test plants its problems."""

    def __init__(self, lab, rules, inside=lambda command: command, **how):
        self.lab, self.folder, self.log = lab, lab.folder / "incidents", lab.new_path(".log")
        (lab.folder / "rules").write_text(rules)
        self.shell = lab.spawn(["sh"])
        with open(self.log, "wb") as log:
            self.process = lab.spawn(inside([WHOLETRACE, "watch", "rules", "--pid", self.shell.pid]), stderr=log, **how)
        wait_until(lambda: "Recording" in self.log.read_text() or self.process.poll() is not None, "the watch to start")
        assert self.process.poll() is None, self.log.read_text()

    def begin(self, *commands):
        self.shell.stdin.write(f"({shell(*commands)[2]}) >/dev/null 2>&1 </dev/null; echo\n".encode())
        self.shell.stdin.flush()

    def plant(self, *commands):
        self.begin(*commands)
        self.shell.stdout.readline()

    def await_reason(self, text):
        wait_until(lambda: text in self.log.read_text(), text)

    def next_incident(self):
        return Trace(self.lab, self.process.stdout.readline().decode().strip())

    def stop(self):
        """The names of the incidents' files, without their dates."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(240) == 0, self.log.read_text()
        return sorted(path.name.split("_", 2)[-1] for path in self.folder.iterdir())


def trigger_ns(trace, rule):
    return trace.value(f"select time_ns from marks where text like '{rule}: %'")


@pytest.mark.host_only
def test_cpu_spike_gives_one_incident_with_its_lead_up(lab):
    watch = Watch(lab, "cool-down = 0\nafter = 300ms\n[spike]\nwhen = cpu > 0.05 cpus for 500ms\nprocess = awk\n"
                       "run = cp {summary} '{rule} ran'\n")
    watch.plant(workload("chain-bfd"))
    watch.begin(["awk", "BEGIN { for (;;); }"])
    trace = watch.next_incident()
    fired_ns = trigger_ns(trace, "spike")
    assert trace.value(f"select count(*) from samples where function = 'burn' and time_ns < {fired_ns}") > 0
    first_ns, last_ns = trace.rows("select min(time_ns), max(time_ns) from samples where process = 'awk'")[0].values()
    assert first_ns < fired_ns - 250 * MS and last_ns > fired_ns
    assert trace.stat("duration_ns") >= fired_ns + 250 * MS
    assert watch.stop() == ["incident-spike.txt", "incident-spike.wtr"]
    copy = lab.folder / "spike ran"
    wait_until(lambda: copy.exists() and copy.read_text().endswith(trace.report()), "the rule's command")
    assert copy.read_text().startswith("spike (cpu > 0.05 cpus for 500 ms): awk used ")


@pytest.mark.host_only
def test_wrapped_ring_gives_the_time_asked_for_or_says_what_it_lacks(lab):
    def status():
        return json.loads(lab.run([WHOLETRACE, "status", "--format", "json"]).stdout)[0]

    watch = Watch(lab, "ring = 1M\n[brief]\nwhen = mark now\nbefore = 100ms\nafter = 1s\n"
                       "[long]\nwhen = mark then\nbefore = 1h\nafter = 0\n")
    while (now := status())["held_ns"] == now["age_ns"]:
        for _ in range(20):
            lab.run([WHOLETRACE, "mark", os.urandom(8000).hex()])
    wait_until(lambda: status()["held_ns"] > 600 * MS, "the ring to hold the lead-up")
    lab.run([WHOLETRACE, "mark", "now"])
    trace = watch.next_incident()
    fired_ns = trace.value("select time_ns from marks where text = 'now'")
    assert fired_ns == 100 * MS and trace.stat("duration_ns") >= fired_ns + 1000 * MS
    assert "the ring holds only" not in watch.log.read_text()
    lab.run([WHOLETRACE, "mark", "then"])
    assert watch.next_incident().value("select count(*) from marks") > 50
    assert "the ring holds only" in watch.log.read_text()
    watch.stop()


@pytest.fixture
def stalling_disk(lab):
    """A loop device whose file lies on a file system of the test's own, which can be frozen."""
    if IN_VM:
        lab.run(["modprobe", "-a", "loop", "ext4", "crc32c"])
    holder = lab.spawn(own_mounts("truncate -s 16M outer; mkfs.ext4 -q outer; mkdir m; mount -o loop outer m",
                                  "truncate -s 1M m/inner; disk=$(losetup -f --show m/inner); echo $disk",
                                  "while read order; do fsfreeze $order m; echo; done",
                                  "fsfreeze -u m 2>/dev/null || true; losetup -d $disk"))

    def order(option):
        holder.stdin.write(f"{option}\n".encode())
        holder.stdin.flush()
        holder.stdout.readline()

    yield holder.stdout.readline().decode().strip(), order
    holder.stdin.close()
    holder.wait(240)


def test_disk_stall_gives_one_incident_while_it_lasts(lab, stalling_disk):
    disk, fsfreeze = stalling_disk
    write = ["dd", "if=/dev/zero", f"of={disk}", "bs=4096", "count=1", "oflag=direct"]
    watch = Watch(lab, f"cool-down = 0\nafter = 0\n[stall]\nwhen = disk > {3 if IN_VM else 1}s\nprocess = dd\n")
    watch.plant(write)
    fsfreeze("-f")
    watch.begin(write)
    trace = watch.next_incident()
    fsfreeze("-u")
    quick, stalled = trace.rows(f"select * from disk_io where op = 'write' and disk = '{disk[5:]}' order by time_ns")
    assert quick["process"] == stalled["process"] == "dd"
    assert quick["time_ns"] + quick["duration_ns"] < stalled["time_ns"] < trigger_ns(trace, "stall") - 1000 * MS
    assert watch.stop() == ["incident-stall.txt", "incident-stall.wtr"]


@pytest.mark.host_only
def test_causes_close_together_share_an_incident_that_belongs_to_the_user(lab):
    user = pwd.getpwnam("nobody")
    os.chown(lab.folder, user.pw_uid, user.pw_gid)
    watch = Watch(lab, "after = 1h\n[crash]\nwhen = crash\nrun = sh -c 'touch \"{reason}\"'\n"
                       "[asked]\nwhen = mark froze\n",
                  env={"SUDO_UID": str(user.pw_uid)})
    watch.plant("cp /bin/sh '$(x);y'", "ulimit -c 0", "sh -c 'kill -TERM $$' || './$(x);y' -c 'kill -SEGV $$'")
    watch.await_reason("crashed")
    for note in "all is well", "it FROZE\x1b[2J":
        lab.run([WHOLETRACE, "mark", note])
    watch.await_reason("FROZE")
    assert watch.stop() == ["incident-crash.txt", "incident-crash.wtr"]
    crash, asked, blank = next(watch.folder.glob("*.txt")).read_text().splitlines()[:3]
    assert crash.startswith("crash (crash): $(x);y (pid ") and crash.endswith("crashed with SIGSEGV")
    assert (asked, blank) == ("asked (mark *froze*): the mark 'it FROZE\\x1b[2J' was made", "")
    wait_until(lambda: list(lab.folder.glob("crash: xy pid *SIGSEGV")), "the rule's command")
    assert {path.stat().st_uid for path in [*watch.folder.iterdir(), *lab.folder.glob("crash: *")]} == {user.pw_uid}
    assert {stat.S_IMODE(path.stat().st_mode) for path in watch.folder.iterdir()} == {0o600}


@pytest.mark.host_only
def test_folder_keeps_the_newest_incident_and_other_files(lab):
    watch = Watch(lab, "folder-size = 1K\nafter = 0\ncool-down = 0\n[a]\nwhen = mark one\n[b]\nwhen = mark two\n")
    (watch.folder / "mine.wtr").write_bytes(bytes(5000))
    for note in "one", "two":
        lab.run([WHOLETRACE, "mark", note])
        watch.next_incident()
    assert watch.stop() == ["incident-b.txt", "incident-b.wtr", "mine.wtr"]


@pytest.mark.host_only
def test_temperature_and_resident_size(lab):
    zone = "/sys/class/thermal/thermal_zone0"
    watch = Watch(lab, "after = 1h\n[hot]\nwhen = temperature > 90C\n[cool]\nwhen = temperature > 92C\n"
                       "[big]\nwhen = memory > 40M\nprocess = python*\n[huge]\nwhen = memory > 1G\nprocess = python*\n",
                  lambda command: own_mounts(f"mount -t tmpfs none /sys/class; mkdir -p {zone}",
                                             f"echo oven > {zone}/type; echo 91000 > {zone}/temp", ["exec", *command]))
    watch.begin(["python3", "-c", "import time; held = b'x' * (50 << 20); time.sleep(240)"])
    watch.await_reason("hot: oven was at 91 C")
    watch.await_reason("big: python* used ")
    watch.stop()
    assert "cool:" not in watch.log.read_text() and "huge:" not in watch.log.read_text()


@pytest.mark.vm_only
def test_out_of_memory_kill_names_its_victim(lab):
    group = "/sys/fs/cgroup/watched"
    lab.run(shell(f"echo +memory > /sys/fs/cgroup/cgroup.subtree_control; mkdir {group}; echo 8M > {group}/memory.max"))
    watch = Watch(lab, "sources = memory\nafter = 0\n[oom]\nwhen = oom\n")
    watch.plant(shell(f"echo $$ > {group}/cgroup.procs; exec tail /dev/zero"))
    assert watch.next_incident().value("select text from marks").startswith("oom: tail (pid ")
    assert watch.stop() == ["incident-oom.txt", "incident-oom.wtr"]
    os.rmdir(group)
