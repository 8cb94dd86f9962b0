"""`report boot`, the table `boot` and xperf's actions, on a boot and a sleep that are written as text."""
import json
import subprocess
from xml.etree import ElementTree

import pytest

MS = 10**6


def events(*rows):
    """Each is a provider, a name, a subject, a start and an end in milliseconds, and fields."""
    return "".join(f"event {end}ms duration_ns={end - start}ms provider={provider} name={name} "
                   f"subject={json.dumps(subject)} fields={json.dumps(json.dumps(fields))}\n"
                   for provider, name, subject, start, end, fields in sorted(rows, key=lambda row: row[4]))


def phases(*names_and_starts):
    names, times = names_and_starts[:-1:2], names_and_starts[1::2] + names_and_starts[-1:]
    return [("boot", "phase", name, start, end, {}) for name, start, end in zip(names, times, times[1:])]


BOOT = """
fact name=transition value=boot
fact name=host value=box
fact name=sources value=samples,disk
fact name=recording_from_ns value=2000000000
fact name=loader_ns value=700000000
fact name=initcalls value=all
process pid=10 name=indexer origin=existing cgroup=/system.slice/slow.service/worker
process pid=20 name=cron origin=existing cgroup=/system.slice/cron.service
thread process=1 tid=10 origin=existing
thread process=2 tid=20 origin=existing
sample 3s thread=2 weight_ns=900ms
sample 4s thread=3 weight_ns=20ms
sample 9500ms thread=2 weight_ns=100ms
disk_io 5s duration_ns=30ms is_request=1 issued=1 queue_ns=0 thread=2 op=read size=4096 disk=sda path=/var/index
""" + events(
    *phases("kernel", 0, "services", 2000, "settling", 9000, "idle", 10000, 20000),
    ("boot", "start", "slow.service", 2500, 8900, {"result": "success", "critical": 1}),
    ("boot", "start", "<a&b>.service", 2500, 2600, {"result": "exit-code", "critical": 0}),
    ("drivers", "initcall", "acpi_init", 100, 400, {"result": 0}),
    ("drivers", "initcall", "floppy_init", 400, 1400, {"module": "floppy", "result": -19}),
    ("drivers", "probe", "i8042", 1400, 1900, {"result": 0}),
    ("drivers", "runtime_suspend", "usb1", 3000, 9000, {}),
) + "checkpoint 20s"

SLEEP = 'lost 1500ms duration_ns=60s affects=3 reason="the machine was suspended"\n' + events(
    ("drivers", "sleep_step", "suspend_enter", 1000, 1100, {}),
    ("drivers", "sleep_step", "dpm_suspend", 1100, 1500, {}),
    ("drivers", "suspend", "0000:00:02.0", 1100, 1450, {"driver": "i915", "result": 0}),
    ("drivers", "sleep_step", "machine_suspend", 1500, 1500, {}),
    ("drivers", "sleep_step", "syscore_resume", 1500, 61500, {}),
    ("drivers", "sleep_step", "dpm_resume", 61500, 62400, {}),
    ("drivers", "sleep_step", "thaw_processes", 62400, 62500, {}),
) + "checkpoint 63s"

SHUTDOWN = "fact name=transition value=shutdown\n" + events(
    *phases("services", 1000, "unmount", 91000, 92000),
    ("boot", "stop", "stubborn.service", 1000, 91000, {"result": "timeout"}),
) + "checkpoint 92s"


@pytest.fixture(scope="module")
def boot(make_trace):
    return make_trace(BOOT)


def act(trace, *arguments, status=0):
    done = subprocess.run([trace.command("xperf")[0], "xperf", "-i", trace.path, "-a", *arguments],
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_the_parts_of_a_boot(boot):
    def part(name, columns):
        return boot.rows(columns, "report", "boot", "--by", name)

    assert part("phase", "phase duration_ns cpu_ns read") == [
        ("kernel", 2000 * MS, None, None), ("services", 7000 * MS, 920 * MS, 4096),
        ("settling", 1000 * MS, 100 * MS, 0), ("idle", 10000 * MS, 0, 0)]
    assert part("unit", "unit duration_ns result cpu_ns read") == [
        ("slow.service", 6400 * MS, None, 1000 * MS, 4096), ("<a&b>.service", 100 * MS, "exit-code", 0, 0)]
    assert part("chain", "unit") == [("slow.service",)]
    assert part("initcall", "name module result") == [("floppy_init", "floppy", -19), ("acpi_init", None, None)]
    assert part("device", "device action") == [("i8042", "probe")]
    assert part("process", "process cpu_ns read") == [("indexer", 1000 * MS, 4096), ("cron", 20 * MS, 0)]


def test_the_overview(boot, server):
    lines = boot.lines("report", "boot")
    assert lines[0] == "The boot of box: started in 9.00 s, idle after 10.0 s, besides 700 ms in the boot loader"
    assert "slow.service" in lines[lines.index("Slowest units") + 2]
    assert "floppy_init" in lines[lines.index("Slowest initcalls and modules") + 2]
    assert "has no boot" in server.text("report", "boot")


def test_only_the_time_before_the_recorder_goes_without_saying(make_trace):
    early = BOOT + '\nlost 0s duration_ns=2s affects=1 reason="not recorded by any merged trace"'
    assert not make_trace(early).run("report", "boot").stderr
    assert "-tle" in act(make_trace(early + '\nlost 5s duration_ns=1s affects=1 reason=full'), "marks", status=1)


def test_a_sleep_is_taken_out_of_the_step_that_holds_it(make_trace):
    trace = make_trace(SLEEP)
    assert trace.rows("phase time_ns duration_ns", "report", "boot") == [
        ("suspend", 1000 * MS, 500 * MS), ("asleep", 1500 * MS, 60000 * MS), ("resume", 61500 * MS, 1000 * MS)]
    assert trace.rows("step", "report", "boot", "--by", "step")[0] == ("dpm_resume",)
    results = ElementTree.fromstring(act(trace, "suspend", "-min", "300ms"))
    assert results.find("suspend/timing").attrib == {"suspend": "500", "asleep": "60000", "resume": "1000"}
    assert [call.get("name") for call in results.iter("pnpObject")] == ["0000:00:02.0", "dpm_resume", "dpm_suspend"]


def test_the_action_boot(boot):
    results = ElementTree.fromstring(act(boot, "boot"))
    assert results.find("boot/timing").attrib == {
        "bootDoneViaExplorer": "9000", "bootDoneViaPostBoot": "20000", "osLoaderDuration": "700",
        "postBootRequiredIdleTime": "10000", "postBootDisturbance": "1000"}
    services = results.find(".//interval[@name='services']")
    assert [usage.attrib for usage in services.iter("perProcessCPUUsage")] == [
        {"name": "indexer", "time": "900", "percentOfInterval": "12.86"}]
    assert (services.find("diskIO").get("readBytes"), services.find(".//file").get("name")) == ("4096", "/var/index")
    assert [unit.get("name") for unit in results.iter("serviceTransition")] == ["slow.service", "<a&b>.service"]
    assert act(boot, "boot", "-text") == boot.text("report", "boot")
    assert "use -a boot" in act(boot, "shutdown", status=1)


def test_the_action_shutdown(make_trace):
    results = ElementTree.fromstring(act(make_trace(SHUTDOWN), "shutdown"))
    assert results.find("shutdown/timing").attrib == {"shutdownTime": "91000", "servicesShutdownDuration": "90000"}
    assert results.find(".//serviceTransition").get("transition") == "stop"


def test_the_summary_of_a_boot_leads_to_its_report_and_has_lost_nothing(make_trace):
    trace = make_trace('lost 0 duration_ns=2s affects=3 reason="not recorded by any merged trace"' + BOOT)
    lines = trace.lines("report", COLUMNS="500")
    assert lines[1].endswith("none lost") and lines[lines.index("Next") + 1].endswith(f"{trace.path} boot")
