"""The source `power`: real idle states, and meters in a tree that stands in for parts of /sys."""
import json
import os

import pytest
from harness import IN_VM, MS, WHOLETRACE, Trace, own_mounts, wait_until, workload

RAPL = "class/powercap/intel-rapl:0"
TREE = {
    f"{RAPL}/name": "package-0", f"{RAPL}/max_energy_range_uj": 9_000_000, f"{RAPL}/energy_uj": 8_000_000,
    f"{RAPL}:0/name": "core", f"{RAPL}:0/max_energy_range_uj": 9_000_000, f"{RAPL}:0/energy_uj": 100,
    "class/powercap/intel-rapl-mmio:0/name": "package-0",
    "class/thermal/thermal_zone0/type": "acpi-tz", "class/thermal/thermal_zone0/temp": 41_000,
    "class/thermal/thermal_zone1/type": "acpi-tz", "class/thermal/thermal_zone1/temp": -5_000,
    "class/thermal/thermal_zone2/type": "silent", "class/thermal/thermal_zone2/temp": -274_000,
    "class/hwmon/hwmon0/name": "acpi_tz", "class/hwmon/hwmon0/temp1_input": 41_000,
    "class/hwmon/hwmon1/name": "coretemp", "class/hwmon/hwmon1/temp2_input": 55_000,
    "class/hwmon/hwmon1/temp2_label": "Core 0",
    "class/hwmon/hwmon2/name": "drivetemp", "class/hwmon/hwmon2/temp1_input": 30_000,
    "class/power_supply/AC/type": "Mains", "class/power_supply/AC/online": 0,
    "class/power_supply/BAT0/type": "Battery", "class/power_supply/BAT0/capacity": 80,
    "class/power_supply/BAT0/status": "Discharging", "class/power_supply/BAT0/current_now": -500_000,
    "class/power_supply/BAT0/voltage_now": 12_000_000,
    "class/power_supply/mouse/type": "Battery", "class/power_supply/mouse/scope": "Device",
    "class/power_supply/mouse/capacity": 5,
    "cpu0/cpufreq/scaling_cur_freq": 800_000,
}
CHANGES = {
    f"{RAPL}/energy_uj": 2_000_000, f"{RAPL}:0/energy_uj": 600, "class/thermal/thermal_zone0/temp": "",
    "class/hwmon/hwmon1/temp2_input": 90_000, "class/power_supply/BAT0/status": "Charging",
    "cpu0/cpufreq/scaling_cur_freq": 3_200_000,
}


def plant(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "new").write_text(f"{value}\n")
        (folder / "new").replace(folder / name)


def readings(trace):
    found = {}
    for row in trace.rows("select name, value from counters order by time_ns"):
        found.setdefault(row["name"], []).append(row["value"])
    return found


@pytest.fixture(scope="module")
def trace(module_lab):
    lab, path = module_lab, module_lab.new_path()
    plant(lab.folder, TREE)
    recorder = lab.spawn(own_mounts(
        ["mount", "--bind", "class", "/sys/class"], ["mount", "--bind", "cpu0", "/sys/devices/system/cpu/cpu0"],
        [WHOLETRACE, "record", "-q", "--only", "-e", "power", "-o", path, "--", *workload("consume", "serve")]))
    assert recorder.stdout.readline()
    plant(lab.folder, CHANGES)

    def changed():
        found = readings(Trace(lab, path))
        names = ["temperature.coretemp.Core 0", "temperature.acpi-tz", "battery.drain.BAT0"]
        return all(len(found.get(name, [])) == 2 for name in names)

    wait_until(changed, "the changed meters to be read")
    recorder.stdin.close()
    assert recorder.wait() == 0
    return Trace(lab, path)


def test_meters(trace):
    found = {name: values for name, values in readings(trace).items() if not name.startswith("cpu.")}
    assert found == {
        "energy.package-0": [3_000_000],  # it went round
        "energy.package-0.core": [500],
        "temperature.acpi-tz": [41_000, None],
        "temperature.acpi-tz#2": [-5_000],
        "temperature.coretemp.Core 0": [55_000, 90_000],
        "mains.AC": [0],
        "battery.charge.BAT0": [80],
        "battery.drain.BAT0": [6_000_000, -6_000_000],
    }
    query = "select value from counters where name = 'cpu.frequency' and cpu = 0 order by time_ns"
    assert trace.column(query) == [800_000_000, 3_200_000_000]


def test_report(trace):
    text = trace.report("power")
    assert all(figure in text for figure in ["3.20 GHz", "3.00 J", "90.0 °C", "80%", "-6.00 W"]), text
    rows = json.loads(trace.report("power", "--by", "meter", "--format", "json"))
    (row,) = [row for row in rows if row["name"] == "temperature.coretemp.Core 0"]
    hot_ns = trace.value("select duration_ns from counters where value = 90000")
    assert row["mean"] == pytest.approx(55_000 + 35_000 * hot_ns / trace.stat("duration_ns"), abs=200)


@pytest.mark.vm_only
def test_idle_time_is_what_the_scheduler_leaves(lab):
    trace = Trace(lab, lab.new_path())
    lab.run([WHOLETRACE, "record", "-e", "power,switches", "--stacks", "none", "-d", "1s", "-o", trace.path])
    whole_ns = trace.stat("duration_ns") * os.cpu_count()
    idle_ns = trace.value("select sum(duration_ns) from cpu_idle")
    left_ns = whole_ns - trace.value("select sum(run_ns) from switches where pid > 0")
    assert 0.5 * left_ns < idle_ns <= left_ns + MS


def test_stays_do_not_overlap(trace):
    rows = trace.rows("select * from cpu_idle order by cpu, time_ns")
    assert rows or not IN_VM  # a busy host may never be idle
    assert all(row["state"] and row["duration_ns"] >= 0 for row in rows)
    assert all(a["cpu"] != b["cpu"] or a["time_ns"] + a["duration_ns"] <= b["time_ns"] for a, b in zip(rows, rows[1:]))
