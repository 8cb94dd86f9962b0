"""Module loads, initcalls and power callbacks, and the tracepoints of the virtual machine's own drivers."""
import errno
import json
import re

import pytest

from harness import MS, WHOLETRACE, shell

SOUND_CARD = "/sys/bus/pci/drivers/snd_hda_intel/0000:*"


@pytest.fixture(scope="module")
def trace(module_lab):
    module_lab.run(["modprobe", "-a", "snd_hda_codec_generic", "snd_hda_intel"])
    module_lab.run(shell(f"echo auto > $(echo {SOUND_CARD})/power/control",
                         "echo 1 > /sys/module/snd_hda_intel/parameters/power_save",
                         f"until grep -qx suspended {SOUND_CARD}/power/runtime_status; do sleep 0.1; done"))
    work = shell("modprobe dummy numdummies=3",
                 "! modprobe crc32_pclmul",  # the emulated processor lacks the instruction
                 "rmmod dummy",
                 f"echo on > $(echo {SOUND_CARD})/power/control",
                 f"echo auto > $(echo {SOUND_CARD})/power/control",
                 "echo 0 > /sys/power/pm_async",
                 "echo 0 > /sys/module/suspend/parameters/pm_test_delay",
                 "echo devices > /sys/power/pm_test",
                 "echo freeze > /sys/power/state",
                 "echo none > /sys/power/pm_test",
                 "modprobe brd rd_nr=1",
                 "dd if=/dev/zero of=/dev/ram0 bs=4k count=8 oflag=direct",
                 "sleep 0.2")
    return module_lab.record_runs(work, "-e", "drivers,tracepoint:kmem:mm_page_alloc", "--stacks", "all")[0]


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
    load, initcall = calls(trace, "fields ->> 'module' = 'crc32_pclmul'")
    assert (load["fields"]["failed"], initcall["fields"]["result"]) == (1, -errno.ENODEV)


@pytest.mark.vm_only
def test_power_callbacks_name_their_device_and_driver(trace):
    rows = calls(trace, "fields ->> 'driver' = 'snd_hda_intel'")
    assert rows[0]["name"] == "runtime_resume" and rows[0]["fields"]["result"] == 0
    sleep = [row for row in rows if not row["name"].startswith("runtime")]
    assert [row["name"] for row in sleep] == ["prepare", "suspend", "resume", "complete"]
    assert {row["subject"] for row in rows} == {rows[0]["fields"]["device"]}
    assert sleep[1]["fields"]["callback"] == "bus"
    # The driver sleeps while the controller comes out of reset.
    assert rows[0]["duration_ns"] > MS // 2
    assert re.search(rf"runtime_resume +{rows[0]['subject']} ", trace.report("drivers", "--limit", "all"))


@pytest.mark.vm_only
def test_frames_of_a_module_loaded_meanwhile_are_named(trace):
    assert trace.value("select count(*) from events where process = 'dd' and stack like '%;brd!brd_submit_bio;%'") >= 8


@pytest.mark.vm_only
def test_the_profiles_record_their_drivers(lab, trace):
    lab.run(["modprobe", "-a", "virtio_gpu", "vivid"])
    work = shell("head -c 32000 /dev/zero | aplay -q -D hw:0 -f dat",
                 "dd if=/dev/video0 of=/dev/null bs=4M count=3",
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
