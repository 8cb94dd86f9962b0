"""Types each guide's commands, and draws its conclusion twice: from what they print, and from what the page shows."""
import os
import re
import signal
import subprocess
import urllib.request

import guides
import pytest
from harness import BUILD, OWN_PID_NAMESPACE, PATIENCE_SECONDS, ROOT, wait_until
from test_disk import MKFS, loop_device

pytestmark = pytest.mark.host_only

WINDOWS_TRACE = ROOT.parent / "shared/data/windows/perfview/net.4.5.x86.etl.zip"
UNTIL_INTERRUPTED = re.compile(r"(sudo )?wholetrace (view|watch (?!--))")


class Reader:
    """Follows a guide in an empty folder on a disk of its own. Its whole machine is a PID namespace."""

    def __init__(self, lab, device):
        self.lab, self.folder = lab, lab.folder / "home"
        lab.run([*MKFS, device])
        self.folder.mkdir()
        init = lab.spawn([*OWN_PID_NAMESPACE, "sh", "-ec", f"""mount {device} home; cd home; mkdir build
            ln -s {BUILD}/examples build; ln -s {WINDOWS_TRACE} .; echo; exec cat"""])
        assert init.stdout.readline()
        self.enter = ["nsenter", f"--pid=/proc/{init.pid}/ns/pid_for_children", f"--mount=/proc/{init.pid}/ns/mnt",
                      "--no-fork", "env", "-C", self.folder, "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY"]

    def begin(self, command):
        log = self.lab.new_path(".log")
        with open(log, "wb") as file:
            # The last command keeps the shell there, to start the others inside the namespace.
            process = self.lab.spawn([*self.enter, "bash", "-c", f"{guides.SUDO}trap : INT\n{command}\nexit $?"],
                                     env={"PATH": f"{BUILD}:/usr/bin:/bin", "COLUMNS": "110"},
                                     stdout=file, stderr=subprocess.STDOUT)
        return process, log

    def finish(self, process, log, statuses=(0,)):
        assert process.wait(PATIENCE_SECONDS) in statuses, f"{process.args[-1]}\n{log.read_text()}"
        return log.read_text()

    def await_text(self, pattern, process, log):
        wait_until(lambda: re.search(pattern, log.read_text()) or process.poll() is not None, pattern)
        assert process.poll() is None, log.read_text()

    def interrupt(self, process, log):
        os.killpg(process.pid, signal.SIGINT)
        return self.finish(process, log, (0, 128 + signal.SIGINT))  # the second, from a viewer that was still loading

    def follow(self, name):
        said, watch = guides.Transcript(), None
        for command in [step.command for step in guides.steps(name)] + guides.suggestions(name):
            if command == guides.INTERRUPT:
                self.await_text(r"\nwholetrace: [\w-]+: ", *watch)  # a rule has fired
                said[command] = self.interrupt(*watch)
            elif not (lasting := UNTIL_INTERRUPTED.match(command)):
                said[command] = self.finish(*self.begin(command))
            else:
                running = self.begin(command)
                self.await_text("Ctrl-C", *running)
                if lasting[2] == "view":
                    address = re.search(r"http://127\.0\.0\.1:\S+", running[1].read_text())[0]
                    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                        assert b"wholetrace" in page.read()
                    said[command] = self.interrupt(*running)
                else:
                    watch = running
        return said


def high_cpu(said):
    rows = [rf"([\d.]+)% \S+% {level}_cpu" for level in ("high", "medium", "low")]
    shares = said.find("report hot.wtr", " .*? ".join(rows))
    own = [float(share) for share in shares.groups()]
    # The rest is the kernel's, for the interrupts and switches that other programs cause.
    assert sum(own) > 80 and [share / sum(own) for share in own] == pytest.approx([0.70, 0.25, 0.05], abs=0.05)
    said.find("cpu --tree", r" main hot [^│├└]+├ high_cpu .* medium_cpu .* low_cpu")
    said.find("--by line --limit 1", r"high_cpu \S*examples/hot\.c 18 ")


def stall(said):
    said.find("report stall.wtr",
              r"Lock contention: stall .* in draw_frame → \S+ until autosave let go in save_settings")
    said.find("why stall.wtr", r"timer stall/autosave \(\d+\) in write_settings_file → usleep (×\d+ )?"
                               r"holds up stall \(\d+\) in draw_frame → pthread_mutex_lock")
    said.find("--stacks", "in usleep ← write_settings_file ← save_settings ← autosave .*? holds up stall .*? "
                          "in pthread_mutex_lock ← draw_frame ← main")


def slow_disk(said):
    def row(name):
        found = said.find("orders.wtr disk", rf"([\d,]+) ([\d.]+) MiB ([\d.]+)% (\S+ ){{4}}read sqlite3 \S*/{name}")
        return [float(number.replace(",", "")) for number in found.groups()[:3]]

    (scans, scan_mib, scan_in_order), (lookups, lookup_mib, lookup_in_order) = row("plain.db"), row("indexed.db")
    assert scan_mib > 20 > 5 * lookup_mib and lookups > scans and scan_in_order > 50 > 5 * lookup_in_order
    said.find("--limit 1", "in pread ← .*sqlite3BtreeTableMoveto")


def leak(said):
    said.find("game.wtr heap", r"Never freed .*? 2\.50 MiB 640 .*? game emit_sparks .*At the peak .*load_texture")
    assert "load_texture" not in said.of("game.wtr heap").partition("At the peak")[0]
    said.find("--by leaks --limit 1", "in emit_sparks ← update ← main")
    said.find("game.wtr frames", "routes plan_all_routes")


def rare_problem(said):
    said.find("--check rules.conf", r"slow-frame: when frame game:\* > 100 ms")
    said.find(guides.INTERRUPT, r"_incident-slow-frame\.wtr")
    said.find("frames", "routes plan_all_routes")
    said.find("report stutter.wtr", "Mark at [\\d.]+ s: the video froze")


def windows_trace(said):
    said.find("report net.4.5.x86.etl.zip", r"CPU hog: test\.exe")
    said.find("--by process --limit 2", r"2\.85 s 62\.4% 80\.0 ms 2,931 1980 test\.exe")
    said.find("--by module --limit 3", r"46\.3% 1,357 clr\.dll")
    said.find("'Test.Main()' --limit 1", r"total 2\.28 s 77\.8% .*?Test\.Main\(\)")
    said.find("'count, sum(allocationamount64)'", r"System\.Byte\[\] 52,693 5,515,326,408")
    said.find("spans --process test.exe --limit 2", r"1,050 .*? GC ")


CONCLUSIONS = {conclude.__name__.replace("_", "-"): conclude
               for conclude in (high_cpu, stall, slow_disk, leak, rare_problem, windows_trace)}


# tests/boot has the one that reboots.
@pytest.mark.parametrize("name", [
    pytest.param(page.stem, marks=[pytest.mark.outside_files] if page.stem == "windows-trace" else [])
    for page in sorted(guides.FOLDER.glob("*.md")) if page.stem != "slow-boot"])
def test_a_guide_comes_to_its_conclusion(lab, name):
    CONCLUSIONS[name](guides.shown(name))
    with loop_device(lab, 128 << 20) as device:
        said = Reader(lab, device).follow(name)
    print(said)
    CONCLUSIONS[name](said)
