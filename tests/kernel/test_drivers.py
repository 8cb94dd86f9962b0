"""Module loads, initcalls and power callbacks, and the tracepoints of the virtual machine's own drivers."""
import errno
import json
import re
from pathlib import Path

import pytest

from harness import WHOLETRACE, shell, wait_until, workload

HOST_BRIDGE = "0000:00:00.0"


@pytest.fixture(scope="module")
def trace(module_lab):
    module_lab.run(["modprobe", "snd_dummy", "index=5"])
    power = Path("/sys/bus/pci/devices", HOST_BRIDGE, "power")
    recorder = module_lab.start_recording("-e", "drivers,tracepoint:percpu:percpu_alloc_percpu", "--stacks", "all")
    (power / "control").write_text("auto")
    wait_until(lambda: (power / "runtime_status").read_text() == "suspended\n", "the device to be suspended")
    module_lab.run(shell(f"echo on > {power}/control",
                         "modprobe dummy",
                         "! modprobe aesni_intel",  # the emulated processor lacks the instruction
                         "rmmod dummy",
                         workload("refused_sleep"),
                         "modprobe bridge", "ip link add monitor type bridge", "ip link delete monitor"))
    return recorder.stop()


def calls(trace, condition):
    rows = trace.rows(f"select * from events where provider = 'drivers' and {condition} order by time_ns")
    return [row | {"fields": json.loads(row["fields"]), "end_ns": row["time_ns"] + (row["duration_ns"] or 0)}
            for row in rows]


@pytest.mark.vm_only
def test_a_module_loads_runs_its_initcall_and_goes(trace):
    load, initcall, unload = calls(trace, "fields ->> 'module' = 'dummy'")
    assert (load["name"], load["subject"], load["process"]) == ("module_load", "dummy", "modprobe")
    assert load["fields"] == {"module": "dummy", "failed": 0}
    assert initcall["name"] == "initcall" and initcall["fields"]["result"] == 0
    assert initcall["subject"] in ("dummy_init_module", "init_module") and "do_one_initcall" in initcall["stack"]
    assert load["time_ns"] < initcall["time_ns"] < initcall["end_ns"] < load["end_ns"] < unload["time_ns"]
    assert (unload["name"], unload["process"], unload["duration_ns"]) == ("module_unload", "rmmod", None)
    assert trace.value("select count(*) from events where unfinished") == 0


@pytest.mark.vm_only
def test_a_module_that_fails_says_so(trace):
    load, initcall = calls(trace, "fields ->> 'module' = 'aesni_intel'")
    assert (load["fields"]["failed"], initcall["fields"]["result"]) == (1, -errno.ENODEV)


@pytest.mark.vm_only
def test_power_callbacks_name_their_device_and_driver(trace):
    rows = calls(trace, "subject = 'snd_dummy.0'")
    assert [row["name"] for row in rows] == ["prepare", "suspend", "resume", "complete"]
    assert rows[1]["fields"] == {"device": "snd_dummy.0", "driver": "snd_dummy", "callback": "bus", "result": 0}
    (refusal,) = calls(trace, "name = 'suspend' and fields ->> 'result'")
    assert (refusal["fields"]["driver"], refusal["fields"]["result"]) == ("alarmtimer", -errno.EBUSY)
    assert rows[1]["time_ns"] < rows[1]["end_ns"] < refusal["time_ns"] < refusal["end_ns"] < rows[2]["time_ns"]
    assert re.search(r"suspend +snd_dummy.0 ", trace.report("drivers", "--limit", "all"))


@pytest.mark.vm_only
def test_an_idle_device_sleeps_and_wakes_once(trace):
    asleep, awake = calls(trace, f"subject = '{HOST_BRIDGE}' and name like 'runtime%'")
    assert (asleep["name"], awake["name"], awake["process"]) == ("runtime_suspend", "runtime_resume", "sh")
    assert awake["fields"] == {"device": HOST_BRIDGE, "driver": None, "result": 0} and awake["duration_ns"] > 0


@pytest.mark.vm_only
def test_frames_of_a_module_loaded_meanwhile_are_named(trace):
    assert trace.value("select count(*) from events where process = 'ip' and stack like '%;bridge!br_dev_init;%'")


@pytest.mark.vm_only
def test_the_profiles_record_their_drivers(lab):
    lab.run(shell("modprobe -a snd_hda_codec_generic snd_hda_intel virtio_gpu",
                  "modprobe vivid node_types=1 num_inputs=1"))
    wait_until(Path("/dev/snd/pcmC0D0p").exists, "the sound card")
    work = shell("head -c 19200 /dev/zero | aplay -q -D hw:0 -f dat",
                 "dd if=/dev/video0 of=/dev/null bs=4M count=1",
                 "echo 1 > /sys/class/graphics/fb0/blank", "echo 0 > /sys/class/graphics/fb0/blank")
    recorded, _ = lab.record_runs(work, "-p", "gpu.light", "-p", "audio.light", "-p", "video.light")
    seen = {(row["provider"], row["process"]) for row in recorded.rows("select provider, process from events")}
    assert {("hda_controller", "aplay"), ("vb2", "dd"), ("virtio_gpu", "sh")} <= seen


@pytest.mark.host_only
def test_the_probes_load_or_the_lack_is_explained(lab):
    (row,) = json.loads(lab.run([WHOLETRACE, "sources", "drivers", "--format", "json"]).stdout)
    command = [WHOLETRACE, "record", "--only", "-o", lab.new_path(), "-e", "drivers", "--stacks", "all", "--", "true"]
    done = lab.run(command, 0 if row["available"] == "yes" else 125)
    assert (row["why_not"] or "Saved") in done.stderr
