"""Boots, shutdowns and sleeps of a real system, whose slow parts were planted: see guest.FILES."""
import json
import re
from xml.etree import ElementTree

import pytest

S = 10**9
ARM = "SUDO_UID=1000 wholetrace boot arm -o '/home/user/my traces' --idle 3s -F 100"
TRACES = "'/home/user/my traces'"


def assert_untouched(guest):
    guest.run("sha1sum -c /root/grub.sum")
    assert guest.run("find /etc /usr/libexec /boot -name '*wholetrace*'") == ""


def test_a_boot_can_be_recorded_until_it_is_stopped(guest):
    guest.reboot(f"{ARM} --until-stopped --no-initcalls --yes -p cpu.light")
    guest.run("systemctl is-system-running --wait; mkdir -p traces; wholetrace boot stop -o traces/own.wtr -m slow")
    assert_untouched(guest)
    trace = guest.fetch("/root/traces")["own"]
    assert trace.value("select text from marks") == "slow" and trace.stat("initcalls") == "none"
    assert trace.part("phase")[0]["phase"] == "kernel" and trace.part("unit")[0]["unit"] == "planted.service"


@pytest.mark.parametrize("state, runs", [("s2idle", 1), ("deep", 2)])
def test_suspend_and_resume(guest, state, runs):
    guest.await_end()
    guest.run(f"dmesg -C; echo {'enabled' if state == 's2idle' else 'disabled'} >/sys/class/tty/ttyS1/power/wakeup")
    guest.run(f"echo {state} >/sys/power/mem_sleep; {ARM} suspend --yes --runs {runs} --wake-after 15s")
    if state == "s2idle":  # QEMU's clock wakes a machine only from S3
        guest.wake_when_asleep()
    assert "failed" not in guest.await_end()
    assert_untouched(guest)
    traces = guest.fetch(TRACES)
    assert len(traces) == runs
    for trace in traces.values():
        phases = {row["phase"]: row for row in trace.part("phase")}
        assert list(phases)[:3] == ["suspend", "asleep", "resume"] and "idle" in phases
        assert S < phases["asleep"]["duration_ns"] < 20 * S and (phases["asleep"]["cpu_ns"] or 0) < S
        (drowsy,) = (row for row in trace.part("unit") if row["unit"] == "drowsy.service")
        assert 2 * S < drowsy["duration_ns"] < phases["suspend"]["time_ns"] - drowsy["time_ns"]
        actions = {row["action"] for row in trace.part("device") if row["driver"] == "virtio-pci"}
        assert {"suspend", "resume"} <= actions
        assert {"freeze_processes", "dpm_resume"} <= {row["step"] for row in trace.part("step")}
        timing = ElementTree.fromstring(trace.action("suspend")).find("suspend/timing")
        assert int(timing.get("asleep")) == phases["asleep"]["duration_ns"] // 10**6


def test_a_plain_recording_survives_hotplug_and_suspend(guest):
    def burn(name):
        """On each CPU, under a name of its own, and then a mark with the wall clock."""
        return (f"cp /usr/bin/md5sum /tmp/{name}; sleep 1; "
                f"for cpu in 0 1; do taskset -c $cpu /tmp/{name} /opt/planted; done; date +'{name} %s%N'")

    online = "/sys/devices/system/cpu/cpu1/online"
    guest.await_end()
    output = guest.run("; ".join([
        "set -e", "mkdir -p /root/traces", "wholetrace start -o /root/traces/plain.wtr -F 200 -e samples,switches",
        burn("before"),
        f"echo 0 >{online}", "sleep 1", f"echo 1 >{online}", burn("plugged"),
        "echo deep >/sys/power/mem_sleep", "rtcwake -m mem -s 8", burn("woken"), "wholetrace stop"]))
    trace = guest.fetch("/root/traces")["plain"]

    for name in ("before", "plugged", "woken"):
        for cpu in (0, 1):
            assert trace.value(f"select count(*) from samples where process = '{name}' and cpu = {cpu} "
                               "and stack_complete") > 3
    gaps = trace.rows("select * from lost order by time_ns")
    (sleep,) = (gap for gap in gaps if gap["reason"] == "the machine was suspended")
    assert 4 * S < sleep["duration_ns"] < 12 * S
    assert (gaps[0]["reason"], gaps[0]["cpu"]) == ("CPU offline", 1) and gaps[0]["duration_ns"] > S
    assert trace.value("select sum(run_ns) from switches where process = 'rtcwake'") < sleep["duration_ns"] / 2

    # Each reading of the wall clock falls within the life of the process that took it.
    start_ns = trace.value("select unixepoch(substr(value, 1, 19)) * 1000000000 + substr(value, 21, 6) * 1000 "
                           "from stats where name = 'start_time'")
    for name, wall_ns in re.findall(r"^(\w+) (\d{19})$", output, re.M):
        (date,) = trace.rows(f"select start_ns, end_ns from processes where command_line like 'date %{name} %'")
        assert date["start_ns"] < int(wall_ns) - start_ns < date["end_ns"], json.dumps(date)
    assert "woken" in output


def test_hibernation(guest):
    guest.await_end()
    guest.run("mkswap /dev/vdb && swapon /dev/vdb && sed -i 's| ro | ro resume=/dev/vdb |' /boot/grub/grub.cfg")
    guest.run("(echo '[Sleep]'; echo HibernateMode=reboot) >/etc/systemd/sleep.conf")
    guest.run(f"{ARM} hibernate --yes -e samples")
    assert "finished, and disarmed" in guest.await_end()
    guest.run("swapoff /dev/vdb && sed -i 's| resume=/dev/vdb||' /boot/grub/grub.cfg")
    trace = guest.fetch(TRACES)["hibernate_1"]
    assert [row["phase"] for row in trace.part("phase")][:3] == ["suspend", "asleep", "resume"]
    assert {"freeze", "restore"} <= {row["action"] for row in trace.part("device")}


@pytest.fixture(scope="module")
def cycles(machine):
    machine.reboot(f"{ARM} cycle --runs 2 --yes -m 'before the upgrade'")
    machine.await_boot()
    status = machine.await_end()
    assert status.startswith("Nothing is armed") and "finished, and disarmed" in status and "failed" not in status
    assert_untouched(machine)
    assert set(machine.run(f"stat -c '%U %a' {TRACES}/*").splitlines()) == {"user 600"}
    traces = machine.fetch(TRACES)
    assert set(traces) == {"shutdown_1", "boot_1", "shutdown_2", "boot_2"}
    return traces


@pytest.mark.parametrize("run", ["boot_1", "boot_2"])
def test_a_boot_shows_the_planted_service(cycles, run):
    trace = cycles[run]
    slowest = next(row for row in trace.part("unit") if row["unit"].endswith(".service"))
    assert slowest["unit"] == "planted.service" and slowest["duration_ns"] > 12 * S
    assert slowest["read"] >= 16 << 20 and 0 < slowest["cpu_ns"] < slowest["duration_ns"] - 12 * S
    assert "planted.service" in [row["unit"] for row in trace.part("chain")]
    programs = {row["process"]: row for row in trace.part("process")}
    assert programs["dd"]["read"] >= 16 << 20 and programs["sha512sum"]["cpu_ns"] > programs["sleep"]["cpu_ns"]
    # systemd's times and the recorder's are of one clock.
    (sleep,) = trace.rows("select start_ns, end_ns from processes where command_line = 'sleep 12'")
    assert slowest["time_ns"] < sleep["start_ns"] < sleep["end_ns"] < slowest["time_ns"] + slowest["duration_ns"]
    assert trace.stat("note") == "before the upgrade" and trace.stat("lost_events") == 0


def test_a_boot_is_covered_from_the_kernel_until_it_is_idle(cycles):
    trace = cycles["boot_1"]
    phases = trace.part("phase")
    assert [row["phase"] for row in phases if row["phase"] != "settling"] == [
        "kernel", "initrd", "systemd", "sysinit", "basic", "services", "idle"]
    assert [row["time_ns"] for row in phases] == [0] + [row["time_ns"] + row["duration_ns"] for row in phases[:-1]]
    assert phases[0]["cpu_ns"] is None and phases[3]["cpu_ns"] > 0 and phases[-1]["duration_ns"] >= 3 * S

    calls = trace.part("initcall")
    (acpi,) = (row for row in calls if row["name"] == "acpi_init")
    assert len(calls) > 300 and trace.stat("initcalls") == "all"
    assert 0 < acpi["time_ns"] < acpi["time_ns"] + acpi["duration_ns"] < phases[0]["duration_ns"]
    # One module is loaded in the initrd, and one under the recorder.
    for module in ("virtio_blk", "brd"):
        assert [row["kind"] for row in calls if row["module"] == module].count("initcall") == 1
    assert any(row["action"] == "probe" and row["device"] == "virtio0" for row in trace.part("device"))
    assert trace.value("select min(start_ns) from processes where process = 'systemd-udevd'") > 0


@pytest.mark.parametrize("run", ["shutdown_1", "shutdown_2"])
def test_a_shutdown_shows_the_planted_service(cycles, run):
    trace = cycles[run]
    slowest = trace.part("unit")[0]
    assert (slowest["unit"], slowest["action"]) == ("planted.service", "stop") and slowest["duration_ns"] > 4 * S
    phases = trace.part("phase")
    assert [row["phase"] for row in phases][:2] == ["services", "sysinit"] and phases[0]["time_ns"] <= S
    assert trace.value("select end_ns - start_ns from processes where command_line = '/bin/sleep 4'") > 4 * S


def test_xperf_reads_them(cycles):
    for action in ("boot", "shutdown"):
        results = ElementTree.fromstring(cycles[f"{action}_1"].action(action))
        assert int(results.find(".//serviceTransition[@name='planted.service']").get("totalTransitionTimeDelta")) > 4000


def test_a_shutdown_is_followed_to_its_end(guest):
    guest.await_end()
    guest.run(f"{ARM} shutdown --later && systemctl daemon-reload && systemctl restart systemd-logind")
    assert guest.run("wholetrace boot status").startswith("Recording for the shutdown of run 1 of 1")
    guest.reboot()
    assert "finished, and disarmed" in guest.await_end()
    assert_untouched(guest)
    (trace,) = guest.fetch(TRACES).values()
    assert [row["phase"] for row in trace.part("phase")] == ["services", "sysinit", "unmount", "final"]
    assert "home.mount" in [row["unit"] for row in trace.part("unit")]


@pytest.mark.parametrize("damage", ["rm {}", "printf '#!/bin/sh\\nexec sleep 1000\\n' >{}"], ids=["gone", "hangs"])
def test_a_broken_program_costs_only_the_trace(guest, damage):
    failures = guest.console().count("FAILED")
    guest.run(f"{ARM} --runs 3 --later -e samples && " + damage.format("/usr/libexec/wholetrace-boot"))
    guest.reboot()
    assert "left changes behind" in guest.await_end()
    guest.run("systemctl is-active multi-user.target && systemctl restart systemd-logind")
    assert guest.console().count("FAILED") == failures + 1
    guest.run("test ! -L /etc/systemd/system/sysinit.target.wants/wholetrace-boot.service")
    guest.run("wholetrace boot disarm")
    assert_untouched(guest)


def test_a_power_cut_ends_a_series_of_reboots(guest):
    guest.reboot(f"{ARM} --runs 5 --yes --after 5m -e samples")
    assert guest.run("wholetrace boot status").startswith("Recording for the boot of run 1 of 5")
    guest.cut_power()
    guest.power_on()
    status = guest.await_end()
    assert "was the power cut?" in status and "saved" not in status
    assert_untouched(guest)


def test_a_stuck_recorder_and_a_full_disk_lose_nothing_and_end_the_series(guest):
    guest.reboot(f"{ARM} --runs 3 --yes --after 20s -e samples")
    guest.run("kill -STOP $(wholetrace status boot --format json | grep -oP '\"pid\": *\\K\\d+')")
    guest.run("cat /dev/zero >/home/filler", status=1)
    status = guest.await_end()
    guest.run("rm /home/filler")
    assert "No space left on device" in status and "ended early, and disarmed" in status
    assert_untouched(guest)
    assert guest.run("stat -c '%U %a' /var/lib/wholetrace-boot/*.wtr") == "user 600\n"
    assert guest.fetch("/var/lib/wholetrace-boot")["boot_1"].part("initcall")


def test_a_reboot_during_a_run_ends_the_series(guest):
    guest.reboot(f"{ARM} --runs 3 --yes --after 5m -e samples")
    guest.reboot()
    assert "ended by a shutdown" in guest.await_end()
    assert_untouched(guest)
    assert guest.fetch("/var/lib/wholetrace-boot")["boot_1"].part("phase")[0]["phase"] == "kernel"
