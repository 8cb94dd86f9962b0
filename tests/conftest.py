"""Rules for every Python test: which machine runs it, and that CI accepts no skip."""
import os
from pathlib import Path

import pytest

# Whatever a test types, `boot` then arms no real system and reboots nothing. Nothing can be made below /dev/null.
os.environ["WHOLETRACE_BOOT_ROOT"] = "/dev/null"


def pytest_collection_modifyitems(config, items):
    other_machine = "host_only" if os.environ.get("WHOLETRACE_VM") else "vm_only"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other_machine)])
    items[:] = [item for item in items if not item.get_closest_marker(other_machine)]


def pytest_runtest_setup(item):
    if item.get_closest_marker("outside_files") and not (Path(__file__).resolve().parents[2] / "shared/data").is_dir():
        pytest.skip("there is no ../shared/data")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI accepts no skip. {report.longrepr[2]}"
