import ctypes
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from harness import SOURCES, Lab  # noqa: E402


def hide_other_recordings():
    """Every program takes up the offers that recordings leave in one folder, so the tests get their own."""
    new_mount_namespace, folder = 0x20000, "/run/wholetrace-programs"
    assert ctypes.CDLL(None).unshare(new_mount_namespace) == 0
    os.makedirs(folder, 0o755, exist_ok=True)
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tests", folder], check=True)


@pytest.fixture(scope="session", autouse=True)
def workloads():
    if os.geteuid() != 0:
        pytest.skip("recording needs root: use sudo, or scripts/test kernel")
    # A shell starts a background job with SIGINT ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    hide_other_recordings()
    subprocess.run(["make", "--silent", "-C", SOURCES], check=True)


def open_lab():
    # Not pytest's own folder, which other users cannot enter and which keeps traces afterwards.
    with tempfile.TemporaryDirectory(prefix="wholetrace-test-") as folder:
        os.chmod(folder, 0o755)
        lab = Lab(Path(folder))
        yield lab
        lab.close()


lab = pytest.fixture(open_lab, name="lab")
module_lab = pytest.fixture(open_lab, name="module_lab", scope="module")
