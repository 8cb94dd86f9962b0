import os
import shutil

import pytest

pytest.register_assert_rewrite("guest")
from guest import BUILD, SYSTEM, Guest  # noqa: E402


@pytest.fixture(scope="session")
def machine():
    """Its console and traces stay in build/boot/run."""
    assert os.geteuid() == 0 and SYSTEM.exists(), "run these through 'scripts/test boot'"
    folder = BUILD / "boot/run"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    guest = Guest(folder)
    guest.run("useradd -m user && sha1sum /boot/grub/grub.cfg >/root/grub.sum && sync")
    yield guest
    guest.cut_power()
    for disk in folder.glob("*.img"):
        disk.unlink()


@pytest.fixture
def guest(machine):
    yield machine
    machine.run("wholetrace boot disarm")
