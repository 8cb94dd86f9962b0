"""Arming and disarming a scratch tree. tests/boot has the same on a system that really boots."""
import os
import pty
import subprocess
from pathlib import Path

import pytest

WHOLETRACE = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve() / "wholetrace"
WORDS = " initcall_debug log_buf_len=4M wholetrace.boot"
LINK = "etc/systemd/system/sysinit.target.wants/wholetrace-boot.service"

# Each @ is where the words go.
LOADERS = {
    "boot/grub/grub.cfg": "menuentry 'Debian' {\n\techo 'Loading linux /vmlinuz ...'\n"
                          "\tlinux\t/boot/vmlinuz-6.1@ root=UUID=1 ro quiet -- init-argument\n}\n"
                          "menuentry 'Recovery' {\n\tlinux /boot/vmlinuz-6.1 root=UUID=1 ro single\n}\n"
                          "menuentry 'Memory' {\n\tlinux /boot/memtest86+x64.bin console=ttyS0\n}\n"
                          "menuentry 'Odd' {\n\tlinux \"/vmlinuz of mine\" ro\n}",
    "efi/loader/entries/arch.conf": "title Arch\r\nlinux /vmlinuz-linux \r\noptions@ root=/dev/sda2 rw\r\n",
    "efi/loader/entries/image.conf": "efi /EFI/linux.efi\noptions \n",
    "boot/loader/entries/0123-0-rescue.conf": "linux /vmlinuz-0\noptions root=/dev/sda2 ro\n",
    "boot/loader/entries/mend.conf": "linux /vmlinuz\noptions root=/dev/sda2 systemd.unit=rescue.target\n",
}


class System:
    def __init__(self, folder):
        self.root, self.out = folder / "r[o]ot", folder / "out"
        self.out.mkdir()
        self.put("etc/systemd/system/ssh.service", "")
        self.put("usr/libexec/other", "")
        for path, text in LOADERS.items():
            self.put(path, text.replace("@", ""))
            (self.root / path).chmod(0o400)

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).unlink(missing_ok=True)
        (self.root / path).write_bytes(text.encode())

    def text(self, path):
        return (self.root / path).read_bytes().decode()

    def files(self):
        """All but the log."""
        return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in self.root.rglob("*")
                if not path.is_relative_to(self.root / "var")}

    def plan(self):
        return dict(line.split("=", 1) for line in self.text("etc/wholetrace/boot.plan").splitlines())

    def run(self, *arguments, status=0, stdin=subprocess.DEVNULL):
        env = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
        done = subprocess.run([WHOLETRACE, *map(str, arguments)], env=env | {"WHOLETRACE_BOOT_ROOT": str(self.root)},
                              cwd=self.out, stdin=stdin, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def test_disarming_restores_every_byte(system):
    before = system.files()
    assert "reboot when you are ready" in system.run("boot", "arm", "cycle", "-n", 2, "-p", "cpu.light", "-e", "files")
    for path, text in LOADERS.items():
        assert system.text(path) == text.replace("@", WORDS)
    unit = system.text(LINK)
    assert "ExecStart=/usr/libexec/wholetrace-boot " in unit and "TimeoutStartSec=" in unit
    assert "After=" not in unit and "Requires" not in unit
    assert (system.root / "usr/libexec/wholetrace-boot").read_bytes() == WHOLETRACE.read_bytes()
    plan = system.plan()
    assert (plan["confirmed"], plan["stacks"], plan["folder"]) == ("0", "none", str(system.out))
    assert {"drivers", "samples", "files"} <= set(plan["sources"].split(","))
    assert system.run("boot", "status").startswith("Armed for the shutdown of run 1 of 2.")
    assert "armed already" in system.run("boot", "arm", status=1)

    assert "every change is undone" in system.run("boot", "disarm")
    assert system.files() == before and not list(system.out.iterdir())
    assert system.run("boot", "status").startswith("Nothing is armed.")
    assert "nothing was armed" in system.run("boot", "disarm")


def test_a_new_kernel_and_a_damaged_plan_do_not_hinder_disarming(system):
    system.run("boot", "arm")
    system.put("boot/loader/entries/new.conf", f"options{WORDS} ro initcall_debug\n")
    system.put("etc/wholetrace/boot.plan", system.text("etc/wholetrace/boot.plan")[:40])
    assert "left changes behind" in system.run("boot", "status")
    system.run("boot", "disarm")
    assert system.text("boot/loader/entries/new.conf") == "options ro initcall_debug\n"
    assert not list(system.root.glob("[eu]*/**/*wholetrace*"))


@pytest.mark.parametrize("files, options, says", [
    ({}, ["--no-initcalls"], "armed"),
    ({}, ["shutdown"], "armed"),
    ({"sys/class/tpm/tpm0": "", "sys/block/dm-0/dm/uuid": "CRYPT-LUKS2-1"}, [], "a TPM and an encrypted disk"),
    ({f"{path}.sig": "" for path in LOADERS}, [], "no entry of GRUB or systemd-boot"),
])
def test_the_boot_loader_is_left_alone(system, files, options, says):
    for path, text in files.items():
        system.put(path, text)
    assert says in system.run("boot", "arm", *options)
    assert all(system.text(path) == text.replace("@", "") for path, text in LOADERS.items())


def test_arming_that_fails_halfway_is_undone(system):
    system.put("etc/systemd/system/sysinit.target.wants", "not a folder")
    before = system.files()
    assert "Not a directory" in system.run("boot", "arm", status=1)
    assert system.files() == before


@pytest.mark.parametrize("answer, confirmed", [(" Yes\n", "1"), ("\n", "0"), ("yesterday\n", "0")])
def test_only_a_yes_confirms(system, answer, confirmed):
    ours, theirs = pty.openpty()
    os.write(ours, answer.encode())
    said = system.run("boot", "arm", "--runs", 3, stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert "Reboot the machine now, and then 2 more times without asking? [y/N]" in said
    assert system.plan()["confirmed"] == confirmed


@pytest.mark.parametrize("line, says", [
    ("boot arm shutdwon", "did you mean 'shutdown'"),
    ("boot arm --runs 0", "from 1 to 100"),
    ("boot arm --runs many", "not a number"),
    ("boot arm -e sampels", "did you mean 'samples'"),
    ("boot arm --idle 1m -d 30s", "must be longer"),
    ("boot arm suspend --until-stopped", "only the trace of one boot"),
    ("boot arm --yes --later", "contradict"),
    ("boot disarm now", "takes no argument"),
    ("boot service early", "is for the units"),
    ("xbootmgr -trace boot -runTag a/b", "part of a file's name"),
    ("xbootmgr -trace boot -traceFlags BASE+CSWICH", "CSWITCH"),
    ("xbootmgr -numRuns 2", "one of -trace"),
])
def test_mistakes_change_nothing(system, line, says):
    before = system.files()
    assert says in system.run(*line.split(), status=2)
    assert system.files() == before


def test_xbootmgr(system):
    before = system.files()
    system.run(*r"xbootmgr –trace boot –traceFlags BASE+CSWITCH+DRIVERS+POWER –resultPath C:\Trace".split())
    plan = system.plan()
    assert (plan["scenario"], plan["tag"], plan["extension"]) == ("boot", "_BASE+CSWITCH+DRIVERS+POWER", "etl")
    assert {"samples", "switches", "disk", "drivers", "power"} <= set(plan["sources"].split(","))
    assert "armed for boot" in (system.out / "Trace/Xbootmgr.log").read_text()
    system.run("xbootmgr", "/REMOVE")
    assert system.files() == before

    said = system.run(*"xbootmgr -TRACE rebootcycle -numruns 4 -stackWalk Profile -postBootDelay 120 -runTag new "
                       "-noTraceFlagsInFileName -prepSystem -noPopups".split())
    assert "-prepSystem has no meaning" in said
    assert {"scenario": "cycle", "runs": "4", "stacks": "samples", "after_ns": "120000000000", "tag": "_new",
            "confirmed": "0"}.items() <= system.plan().items()
