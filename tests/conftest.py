"""Rules for every Python test: which machine runs it, and that CI accepts no skip."""
import os
from pathlib import Path

import pytest

# Whatever a test types, `boot` then arms no real system and reboots nothing. Nothing can be made below /dev/null.
os.environ["WHOLETRACE_BOOT_ROOT"] = "/dev/null"

# Files about the recorder as a whole rather than one source's probes, which take minutes to emulate.
SLOW_TO_EMULATE = {f"test_{name}.py" for name in (
    "command", "control", "cpu_time", "damage", "edges", "naming", "odd_names", "preemption", "processes",
    "providers", "real_programs", "ring", "scope", "watch", "why", "xperf")}


def is_wanted(item):
    if not os.environ.get("WHOLETRACE_VM"):
        return not item.get_closest_marker("vm_only")
    if item.get_closest_marker("vm_only"):
        return True
    is_spared = os.environ.get("WHOLETRACE_VM_BRIEF") and item.path.name in SLOW_TO_EMULATE
    return not is_spared and not item.get_closest_marker("host_only")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("outside_files") and not (Path(__file__).resolve().parents[2] / "shared/data").is_dir():
        pytest.skip("there is no ../shared/data")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI accepts no skip. {report.longrepr[2]}"
