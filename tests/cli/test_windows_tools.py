"""xperf, wpr and .wprp files, as far as they go without recording."""
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

REAL_PROFILES = Path(__file__).resolve().parents[3] / "shared/data/profiles"

WPRP = """<?xml version="1.0" encoding="utf-8"?>
<WindowsPerformanceRecorder Version="1.0">
<Profiles>
  <SystemCollector Id="Small"><BufferSize Value="1024"/><Buffers Value="8"/><StackCaching/></SystemCollector>
  <SystemCollector Id="Large" Base="Small"><Buffers Value="96"/></SystemCollector>
  <EventCollector Id="Events"><BufferSize Value="512"/><Buffers Value="8"/></EventCollector>
  <SystemProvider Id="Basic">
    <Keywords><Keyword Value="Loader"/><Keyword Value="CSwitch"/><Keyword Value="DiskIO"/></Keywords>
    <Stacks><Stack Value="CSwitch"/><Stack Value="FileRead"/></Stacks>
  </SystemProvider>
  <SystemProvider Id="More" Base="Basic">
    <Keywords Operation="Add"><Keyword Value="SampledProfile"/><Keyword Value="AntiStarvation"/></Keywords>
    <Keywords Operation="Remove"><Keyword Value="DiskIO"/></Keywords>
    <Stacks><Stack Value="SampledProfile"/></Stacks>
  </SystemProvider>
  <EventProvider Id="Game" Name="Game" Level="4">
    <Keywords><Keyword Value="0x1"/><Keyword Value="0x10"/></Keywords>
  </EventProvider>
  <EventProvider Id="GameStacks" Base="Game" Stack="true"><EventFilters FilterIn="true"/></EventProvider>
  <EventProvider Id="Shell" Name="30336ed4-e327-447c-9de0-51b652c86108"/>
  <Profile Id="Play.Light.File" Name="Play" DetailLevel="Light" LoggingMode="File" Description="Frames – café">
    <Collectors>
      <SystemCollectorId Value="Large"><SystemProviderId Value="Basic"/></SystemCollectorId>
      <EventCollectorId Value="Events"><EventProviders><EventProviderId Value="Game"/></EventProviders>
      </EventCollectorId>
    </Collectors>
  </Profile>
  <Profile Id="Play.Verbose.File" Name="Play" DetailLevel="Verbose" LoggingMode="File" Base="Play.Light.File">
    <Collectors Operation="Add">
      <SystemCollectorId Value="Large"><SystemProviderId Value="More"/></SystemCollectorId>
      <EventCollectorId Value="Events">
        <EventProviders><EventProviderId Value="GameStacks"/><EventProviderId Value="Shell"/></EventProviders>
      </EventCollectorId>
    </Collectors>
  </Profile>
  <Profile Id="Play.Verbose.Memory" Name="Play" DetailLevel="Verbose" LoggingMode="Memory" Base="Play.Verbose.File"/>
  <Profile Id="Own.Verbose.Memory" Name="Own" Base="Registry.Verbose.Memory" Description="Over a built-in one">
    <Collectors Operation="Add"><EventCollectorId Value="EventCollector_WPREventCollectorInMemory">
      <EventProviders><EventProvider Id="Inline" Name="*Editor"/></EventProviders>
    </EventCollectorId></Collectors>
  </Profile>
</Profiles>
</WindowsPerformanceRecorder>
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "my.wprp").write_text(WPRP)
    for folder in "etc/systemd/system", "usr/libexec":
        (tmp_path / "root" / folder).mkdir(parents=True)
    apart = {"WHOLETRACE_RUNTIME_DIR": str(tmp_path / "run"), "WHOLETRACE_BOOT_ROOT": str(tmp_path / "root")}

    def run_line(line, status=0):
        tool, *arguments = line.split()
        done = subprocess.run([BUILD / tool, *arguments], capture_output=True, text=True, cwd=tmp_path,
                              env=os.environ | apart, stdin=subprocess.DEVNULL, timeout=60)
        assert done.returncode == status, done.stderr
        return done

    return run_line


def fields(text):
    return {label.strip(): value for label, _, value in (line.partition(": ") for line in text.splitlines() if line)}


def test_providers(run):
    everything, kernel = run("xperf -providers").stdout, run("xperf -providers K").stdout
    assert "Microsoft-Windows-Kernel-File (files)" in everything and everything.endswith(kernel)
    assert kernel.startswith("Kernel Flags:")
    assert fields(kernel)["CSWITCH"] == "Context switches (switches)"
    assert fields(kernel)["Latency"] == "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PROFILE"
    assert run("xperf -providers KF").stdout + "\n" + run("xperf -providers KG").stdout == kernel
    for line in "xperf.exe –PROVIDERS k", "wholetrace xperf /providers K":
        assert run(line).stdout == kernel
    assert run("wpr.exe -providers").stdout == everything


def test_help_and_lists(run):
    assert "-stackwalk FLAGS|@FILE" in run("xperf").stdout == run("xperf /?").stdout
    assert re.search(r"switches +CSwitch ReadyThread", run("xperf -help stackwalk").stdout)
    assert "-instancename NAME" in run("wpr -help").stdout
    assert "perf!GeneralProfiles.InBuffer" in run("xperf -profiles").stdout
    assert re.search(r"TotalCycles +cycles", run("wpr -pmcsources").stdout)
    assert re.search(r"DiskIO +Disk requests", run("wpr -profiles").stdout)
    cpu, disk = map(fields, run("wpr -profiledetails cpu+DiskIO.light -filemode").stdout.strip().split("\n\n"))
    assert (cpu["Profile"], cpu["Stacks"]) == ("CPU.Verbose.File", "samples, switches")
    assert (disk["Sources"], disk["Stacks"]) == ("disk, hard-faults, counters", "none")


@pytest.mark.parametrize("line, message", [
    ("xperf -on base -buffersise 64", "did you mean '-BufferSize'?"),
    ("xperf -on base -start User -on A -stackwalk Profil", "did you mean 'Profile'?"),
    ("xperf -merge only.etl", "and then the name of the result"),
    ("xperf -providers X", "unknown kind of provider"),
    ("wpr -start Cpuu", "did you mean 'CPU'?"),
    ("wpr -start CPU -filemod", "did you mean '-filemode'?"),
    ("wpr -start CPU -stop a.etl", "each need a command of their own"),
    ("wpr -stop", "-stop needs FILE"),
    ("wpr -start my.wprp!Pley", "my.wprp: unknown profile 'Pley': did you mean 'Play'?"),
    ("wpr -onoffscenario Boot", "needs a profile"),
])
def test_a_mistake_starts_nothing(run, tmp_path, line, message):
    assert message in run(line, status=2).stderr
    assert not (tmp_path / "run").exists()


def test_what_has_no_meaning_is_named_and_the_rest_proceeds(run):
    done = run("xperf -ClockType Cycle -SetSpinLockSample 1 2 3 -RealTime -providers KG")
    assert re.findall(r"(\S+) has no meaning", done.stderr) == ["-ClockType", "-SetSpinLockSample", "-RealTime"]
    assert done.stdout.startswith("Kernel Groups:")


def test_stack_flags_from_a_file(run, tmp_path):
    (tmp_path / "stacks.txt").write_bytes(b"\xef\xbb\xbfProfile+CSwitch ! the usual\r\n! FileRead\r\n DiskReadInit\r\n")
    run("xperf -BootTrace Latency+FileIO -stackwalk @stacks.txt")
    assert "stacks=samples,switches,disk\n" in (tmp_path / "root/etc/wholetrace/boot.plan").read_text()
    run("xperf -BootTrace off")
    assert not (tmp_path / "root/etc/wholetrace/boot.plan").exists()
    (tmp_path / "stacks.txt").write_text("Profile ! café", encoding="cp1252")
    assert "save it again as UTF-8" in run("xperf -BootTrace Latency -stackwalk @stacks.txt", status=1).stderr


def test_wpr_arms_a_boot(run, tmp_path):
    plan = tmp_path / "root/etc/wholetrace/boot.plan"
    done = run(r"wpr -boottrace -addboot generalprofile -addboot cpu -addboot diskio -filemode -recordtempto C:\temp")
    assert "-recordtempto" in done.stderr
    assert {"samples", "switches", "disk", "power"} <= set(re.findall(r"[\w-]+", plan.read_text()))
    run("wpr -boottrace -cancelboot")
    assert not plan.exists()


def test_inheritance_and_variants(run):
    def details(name):
        return fields(run(f"wpr -profiledetails my.wprp{name}").stdout)

    assert details("") == details("!play.VERBOSE") == {
        "Profile": "Play.Verbose.Memory", "Description": "Frames – café", "Buffers": "100 MiB",
        "Sources": "switches, samples, provider:game:0x11:4:stack", "Stacks": "samples",
        "Unsupported": "keyword AntiStarvation, StackCaching, EventFilters, provider Shell"}
    assert details("!Play -filemode")["Profile"] == details("!Play.Verbose.File")["Profile"] == "Play.Verbose.File"
    light = details("!Play.light")
    assert (light["Sources"], light["Stacks"]) == ("switches, disk, provider:game:0x11:4", "switches")
    assert (details("!Own")["Sources"], details("!Own")["Stacks"]) == ("config, provider:editor", "config")
    assert details("!Own.light")["Stacks"] == "none"


def test_a_wprp_profile_can_become_one_of_ours(run, tmp_path):
    shown = run("wholetrace profiles my.wprp!Play").stdout
    assert "# unsupported: keyword AntiStarvation\n" in shown and shown.endswith("FILE!NAME: Play Own\n")
    (tmp_path / "mine.ini").write_text(shown)
    assert shown.startswith(run("wholetrace profiles mine.ini").stdout)


@pytest.mark.parametrize("old, new, message", [
    ('Base="Basic"', 'Base="Basik"', "my.wprp:11: no <SystemProvider> has the Id 'Basik'"),
    ('Id="Basic"', 'Id="Basic" Base="More"', "its Base leads in a circle"),
    ('Operation="Remove"', 'Operation="Drop"', "my.wprp:13: the Operation must be Set, Add or Remove, not 'Drop'"),
    ('Level="4"', 'Level="high"', "my.wprp:16: the Level of <EventProvider> must be a number up to 255, not 'high'"),
    ("</Stacks>", "", "my.wprp:10: <Stacks> of line 9 is not closed"),
    ("<Windows", '<!DOCTYPE a [<!ENTITY b SYSTEM "my.wprp">]><Windows', "my.wprp:2: a DOCTYPE"),
    ('<Stack Value="CSwitch"/>', '<Stack Value="CSwitch"/>' * 1001, "more than 1000 entries"),
], ids=range(7))
def test_a_mistake_in_a_file_has_its_line(run, tmp_path, old, new, message):
    (tmp_path / "my.wprp").write_text(WPRP.replace(old, new, 1))
    assert message in run("wholetrace profiles my.wprp", status=2).stderr


def test_references_cannot_multiply_the_work(run, tmp_path):
    keywords = '<Keyword Value="0x1"/>' * 900
    uses = '<EventProviderId Value="Game"/>' * 900
    (tmp_path / "my.wprp").write_text(WPRP.replace('<Keyword Value="0x1"/>', keywords)
                                      .replace('<EventProviderId Value="Game"/>', uses))
    assert "more than 300000 parts" in run("wpr -profiledetails my.wprp!Play.light", status=2).stderr


@pytest.mark.outside_files
def test_real_files_load_however_they_are_saved(run, tmp_path):
    paths = sorted(REAL_PROFILES.glob("*.wprp"))
    assert paths
    seen = ""
    for path in paths:
        text = path.read_text(encoding="utf-8-sig")
        names = set(re.findall(r'<Profile\s[^>]*?\bName="([^"]+)"', text))
        outputs = set()
        for saved in text.encode(), text.replace("\n", "\r\n").encode("utf-16"), text.encode("utf-16-be"):
            (tmp_path / "real.wprp").write_bytes(saved)
            outputs.add(run("wpr -profiles real.wprp").stdout + run("wholetrace profiles real.wprp").stdout)
        (output,) = outputs
        assert set(re.findall(r"^    (\S+)", output, re.MULTILINE)) == names
        seen += output
    for unsupported in "keyword FilterIO", "stacks on ImageLoad", "provider EP_Excel", "TraceMergeProperties":
        assert unsupported in seen
