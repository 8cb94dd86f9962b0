"""A Debian system with GRUB and systemd in QEMU, which runs shell commands and can be rebooted or cut off."""
import codecs
import json
import os
import re
import select
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve()
SYSTEM = BUILD / "boot/root"
PATIENCE_S = 400

# Reads commands from the second serial port. It is no part of start-up, and says when each boot has come that far.
SHELL = """#!/bin/bash
stty -F /dev/ttyS1 raw -echo clocal
exec </dev/ttyS1 >/dev/ttyS1 2>&1
echo "@@up"
while read -r line; do
    (eval "$line") </dev/null
    echo "@@done $?"
done
"""

FILES = {
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n/dev/vdc /home ext4 defaults 0 0\n",
    "etc/hostname": "guest\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/modules-load.d/guest.conf": "brd\n",
    "etc/modprobe.d/guest.conf": "options brd rd_nr=1\n",
    "etc/systemd/system/systemd-udev-trigger.service.d/disks.conf":
        "[Service]\nExecStart=\nExecStart=udevadm trigger --action=add --sysname-match=vd*\n",
    "etc/systemd/system/shell.service": "[Service]\nExecStart=/usr/local/bin/shell\nWorkingDirectory=/root\n",
    "etc/systemd/system/planted.service":
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/local/bin/planted\nExecStop=/bin/sleep 4\n",
    "etc/systemd/system/drowsy.service":
        "[Unit]\nBefore=sleep.target\n[Service]\nType=oneshot\nExecStart=/bin/sleep 2\n",
    "usr/local/bin/shell": SHELL,
    "usr/local/bin/planted": "#!/bin/sh\ndd if=/opt/planted of=/dev/null bs=1M iflag=direct\nsha512sum /opt/planted\n"
                             "sleep 12\n",
    "opt/planted": "x" * (16 << 20),
}
WANTED = {"multi-user.target": ["shell.service", "planted.service"], "sleep.target": ["drowsy.service"]}
# Emulation makes everything slow, so the guest does without what it can.
MASKED = ["getty.target", "timers.target", "ldconfig.service", "e2scrub_reap.service", "modprobe@.service",
          "dev-hugepages.mount", "dev-mqueue.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount",
          "systemd-sysusers.service", "systemd-random-seed.service", "systemd-tmpfiles-setup.service",
          "systemd-tmpfiles-setup-dev.service", "kmod-static-nodes.service", "systemd-update-utmp.service",
          "systemd-update-utmp-runlevel.service", "systemd-binfmt.service", "systemd-sysctl.service"]

GRUB_CFG = """set timeout=0
menuentry 'Debian GNU/Linux' {{
    linux /boot/vmlinuz-{0} root=/dev/vda ro console=ttyS0 quiet {1}
    initrd /boot/initrd.img-{0}
}}
"""
QUICK = "mitigations=off tsc=reliable init_on_alloc=0 cryptomgr.notests fsck.mode=skip " \
        "initcall_blacklist=crypto_kdf108_init"


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def put(root, path, text):
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_text(text)
    file.chmod(0o755 if text.startswith("#!") else 0o644)


def furnish(root):
    """The tree is made of hard links, so a file is replaced and never written to."""
    for path, text in FILES.items():
        put(root, path, text)
    units = root / "etc/systemd/system"
    for target, names in WANTED.items():
        (units / f"{target}.wants").mkdir(exist_ok=True)
        for name in names:
            (units / f"{target}.wants" / name).symlink_to(f"../{name}")
    for name in MASKED:
        (units / name).symlink_to("/dev/null")
    version = next(root.glob("boot/vmlinuz-*")).name.removeprefix("vmlinuz-")
    put(root, "boot/grub/grub.cfg", GRUB_CFG.format(version, QUICK))
    run("strip", "--strip-debug", "-o", root / "usr/bin/wholetrace", BUILD / "wholetrace")
    for library in map(Path, re.findall(r"=> (/\S+)", run("ldd", BUILD / "wholetrace"))):
        place = root / "usr/lib/x86_64-linux-gnu" / library.name
        if not place.exists():
            shutil.copy(library, place)


def make_disks(folder):
    root = folder / "root"
    run("cp", "-al", SYSTEM, root)
    furnish(root)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "root.img", "1G")
    run("mke2fs", "-q", "-t", "ext4", folder / "home.img", "128M")
    run("truncate", "-s", "512M", folder / "export.img")
    run("chroot", root, "grub-mkimage", "-O", "i386-pc", "-p", "(hd0)/boot/grub", "-o", "/grub.img",
        "biosdisk", "ext2", "normal", "linux")
    (root / "grub.img").rename(folder / "grub.img")
    shutil.rmtree(root)


class Trace:
    def __init__(self, path):
        self.path = path

    def json(self, command, *arguments):
        return json.loads(run(BUILD / "wholetrace", command, self.path, *arguments, "--format", "json"))

    def rows(self, query):
        return self.json("sql", query)

    def value(self, query):
        ((value,),) = (row.values() for row in self.rows(query))
        return value

    def stat(self, name):
        return self.value(f"select value from stats where name = '{name}'")

    def part(self, name):
        return self.json("report", "boot", "--by", name)

    def action(self, *arguments):
        return run(BUILD / "wholetrace", "xperf", "-i", self.path, "-a", *arguments)


class Guest:
    def __init__(self, folder):
        self.folder = folder
        make_disks(folder)
        self.power_on()

    def power_on(self):
        # One thread runs both CPUs, as in scripts/vm.
        drives = [word for name in ("root", "export", "home")
                  for word in ("-drive", f"file={self.folder}/{name}.img,format=raw,if=virtio,cache=unsafe")]
        self.heard = ""
        self.decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg,thread=single", "-nic", "none", "-nodefaults", "-display", "none",
             "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt", "-smp", "2", "-m", "1500M",
             "-kernel", self.folder / "grub.img", *drives,
             "-chardev", f"file,id=console,path={self.folder}/console,append=on", "-serial", "chardev:console",
             "-chardev", "stdio,id=shell,signal=off", "-serial", "chardev:shell"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.await_boot()

    def cut_power(self):
        self.qemu.kill()
        self.qemu.communicate()

    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def hear(self, pattern):
        """Returns what came before it, and the match."""
        deadline = time.monotonic() + PATIENCE_S
        while not (match := re.search(pattern, self.heard)):
            ready = select.select([self.qemu.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            more = self.qemu.stdout.read(65536) if ready else b""
            assert more, f"no {pattern} after: {self.heard}\n{self.console()[-4000:]}"
            self.heard += self.decode(more)
        before, self.heard = self.heard[:match.start()], self.heard[match.end():]
        return before, match

    def await_boot(self):
        before, match = self.hear("@@up\n|@@failed")
        assert match[0] != "@@failed", before

    def wake_when_asleep(self):
        """It prints dots until it has slept. When they stop, a space on the serial port wakes it."""
        self.send("until grep -q 'PM: suspend exit' <(dmesg); do echo .; sleep 1; done")
        deadline = time.monotonic() + PATIENCE_S
        while "@@done" not in self.heard and time.monotonic() < deadline:
            if select.select([self.qemu.stdout], [], [], 8)[0]:
                self.heard += self.decode(self.qemu.stdout.read(65536))
            else:
                self.qemu.stdin.write(b" ")
        self.hear("@@done 0\n")

    def send(self, command):
        self.qemu.stdin.write(command.encode() + b"\n")

    def run(self, command, status=0):
        self.send(command)
        output, match = self.hear(r"@@done (\d+)\n|@@up\n")
        assert match[1] == str(status), f"{command}: {match[0]}{output}"
        return output

    def reboot(self, command="systemctl reboot"):
        self.send(f"{command} || echo @@failed")
        self.await_boot()

    def await_end(self):
        """Waits until start-up and our units are over, and returns the status."""
        self.run("systemctl is-system-running --wait; while systemctl list-units --state=active,activating,"
                 "deactivating --no-legend 'wholetrace*' | grep -q .; do sleep 4; done")
        return self.run("wholetrace boot status")

    def fetch(self, folder):
        """The traces in a folder, by the end of their names. They are taken out of the guest."""
        self.run(f"cd {folder} && tar -cf /dev/vdb * && sync && rm -f *")
        kept = self.folder / "traces"
        with tarfile.open(self.folder / "export.img") as archive:
            archive.extractall(kept)
            return {re.sub(r"^[-\d_]+", "", Path(name).stem): Trace(kept / name) for name in archive.getnames()}
