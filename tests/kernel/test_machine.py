"""A trace describes the machine that it was recorded on."""
import os
import platform
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from harness import WHOLETRACE, workload


@pytest.mark.host_only
def test_sysconfig_is_this_machine(lab):
    trace = lab.record(workload("chain-bfd")).trace
    root = ElementTree.fromstring(lab.run([WHOLETRACE, "xperf", "-i", trace.path, "-a", "sysconfig", "-xml"]).stdout)
    items = {item.get("Name"): item.text for item in root.iter("Item")}
    assert items["OS Version"] == platform.release()
    assert items["Product Name"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    assert items["Processor Name"] == re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    assert int(items["Page Size"]) == os.sysconf("SC_PAGE_SIZE")
    disks = sorted(link.parent.name for link in Path("/sys/block").glob("*/device"))
    assert [item.get("Name") for item in root.find("Disks")] == disks[:32]
