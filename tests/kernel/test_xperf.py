"""The lines that people type into xperf and wpr. On the host, the whole machine is a PID namespace."""
import json
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, OWN_PID_NAMESPACE, ROOT, Run, Trace, assert_whole, through, workload

PROVIDERS = """
import sys, wholetrace
providers = [wholetrace.Provider(name) for name in ("ProviderA", "ProviderB", "ProviderC", "Multi-MAIN")]
print('{"pid": 0}', flush=True)
while sys.stdin.read(1):
    for provider in providers:
        provider.event("hit", by=provider.name)
    print("{}", flush=True)
"""
WITH_SDK = ["env", f"PYTHONPATH={ROOT}/sdk/python", f"LD_LIBRARY_PATH={BUILD}/sdk", "/usr/bin/python3", "-B", "-c"]


class Machine:
    """A PID namespace. Its recorders end with it."""

    def __init__(self, lab):
        self.lab = lab
        holder = lab.serve([*OWN_PID_NAMESPACE, "sh", "-c", """echo '{"pid": 1}'; read -r _"""]).process.pid
        first = Path(f"/proc/{holder}/task/{holder}/children").read_text().strip()
        self.inside = ["nsenter", "--target", first, "--pid", "--mount", f"--wd={lab.folder}"]

    def __call__(self, line, status=0):
        tool, *arguments = shlex.split(line)
        apart = {"TMPDIR": str(self.lab.folder)}
        return self.lab.run([*self.inside, BUILD / tool, *arguments], status, env=apart)

    def process(self, line):
        """Runs a line with -i as it is, unless this host was so busy that the recorder dropped events."""
        dropped = self.trace(line.split()[2]).value("select count(*) from lost where reason not like '%merged%'")
        return self(line.replace(" -a ", " -tle -a ") if dropped else line)

    def serve(self, command):
        return self.lab.serve([*self.inside, *command])

    def trace(self, name):
        return Trace(self.lab, self.lab.folder / name)

    def facts(self, name):
        return {row["name"]: row["value"] for row in self.trace(name).rows("select name, value from stats")}

    def marks(self, name):
        return self.trace(name).column("select text from marks order by time_ns")

    def files(self):
        return sorted(path.name for path in self.lab.folder.iterdir())

    def loggers(self):
        blocks = self("xperf -loggers").stdout.strip().split("\n\n")
        rows = [dict(re.findall(r"^(.*?) *: (.*)$", block, re.MULTILINE)) for block in blocks]
        return {row["Logger Name"]: row for row in rows if row}


@pytest.fixture
def machine(lab):
    return Machine(lab)


@pytest.mark.vm_only
def test_the_whole_machine(lab):
    server = lab.serve(workload("server"))
    lab.run([BUILD / "xperf", "-on", "DiagEasy", "-Buffering"])
    server.order("w")
    lab.run([BUILD / "xperf", "-d", "mytrace.etl"])
    waiters = Trace(lab, lab.folder / "mytrace.etl").column("select distinct process from switches")
    assert {"server", "kthreadd"} <= set(waiters)


@pytest.mark.host_only
def test_a_session_is_started_marked_saved_and_read(machine):
    server = machine.serve(workload("server"))
    machine("xperf –on Base+CSwitch")
    logger = machine.loggers()["NT Kernel Logger"]
    assert (logger["Trace Flags"], logger["Log File Mode"]) == ("Base+CSwitch", "Sequential")
    assert logger["Log Filename"] == str(machine.lab.folder / "kernel.etl")
    assert "running already" in machine("xperf -on latency", status=1).stderr
    server.order("w")
    machine('xperf -m "Starting build"')
    machine("xperf –M “two words”")
    assert "nothing was stopped" in machine("xperf -d missing/mytrace.etl", status=1).stderr
    assert machine("xperf -d mytrace.etl").stdout == "Merged Etl: mytrace.etl\n"

    assert machine.files() == ["mytrace.etl"] and machine.loggers() == {}
    assert machine.marks("mytrace.etl") == ["Starting build", "two words"]
    facts = machine.facts("mytrace.etl")
    assert (facts["sources"], facts["stacks"]) == ("samples,switches,disk,hard-faults,memory", "none")
    run = Run(machine.trace("mytrace.etl"), server.facts)
    assert len(run.sleeps()) >= 5 and run.samples()
    assert "Total # Lost Events  : " in machine.process("xperf -i mytrace.etl -a tracestats -detail").stdout
    machine.process("xperf -i mytrace.etl -o p.csv -a process")
    assert re.search(rf"server \( *{server.pid}\)", (machine.lab.folder / "p.csv").read_text())

    viewer = machine.lab.spawn([BUILD / "xperf", "mytrace.etl", "--no-open"])
    assert viewer.stdout.readline().startswith(b"http://127.0.0.1:")


@pytest.mark.host_only
def test_stacks_the_rate_and_saving_after_a_stop(machine):
    server = machine.serve(workload("server"))
    machine("xperf -setprofint 1221 cached")
    machine("xperf -on latency -stackwalk profile")
    server.order("w")
    machine("xperf -stop")
    assert machine("xperf -profint").stdout == "Current Profile Interval = 1221 [0.1221ms] (cached)\n"
    assert "is not running" in machine("xperf -stop", status=1).stderr
    machine("xperf -d CPU.etl")

    assert machine.files() == ["CPU.etl", "kernel.etl"]
    samples = through(Run(machine.trace("CPU.etl"), server.facts).samples(), "burn")
    assert_whole(samples, "main;serve;burn")
    assert abs(min(row["weight_ns"] for row in samples) - 122_100) < 200
    machine.process(f"xperf -i CPU.etl -symbols -o s.html -a stack -pid {server.pid} -event '.*Profile.*' "
                    "-butterfly 10")
    assert "burn" in (machine.lab.folder / "s.html").read_text()
    machine.process("xperf -i CPU.etl -o t.txt -symbols verbose -tle -tti -a dumper -stacktimeshifting")
    assert re.search(r"Stack,.*server!serve", (machine.lab.folder / "t.txt").read_text())
    assert "nothing to save" in machine("xperf -d again.etl", status=1).stderr


@pytest.mark.host_only
@pytest.mark.parametrize("line, file, sources, stacks", [
    ("-on DiagEasy", "kernel.etl", "switches interrupts disk hard-faults counters", "none"),
    ("-on DISK_IO -f FILE", "FILE", "disk", "none"),
    ("-start -on base -stackwalk profile", "kernel.etl", "samples disk hard-faults memory", "samples"),
    ("-on LOADER+VIRT_ALLOC+POOL+PROC_THREAD -stackwalk PoolAlloc+PoolAllocSession+VirtualAlloc -minbuffers 256 "
     "-maxbuffers 256 -maxfile 256 -f pre-merged-kernel.etl", "pre-merged-kernel.etl",
     "vm tracepoint", "vm,tracepoint"),
    ("-start clr -on e13c0d23-ccbc-4e12-931b-d9cc2eee27e4:0x1CCBD:0x5 -f clr.etl", "clr.etl", "none", "none"),
], ids=["DiagEasy", "DISK_IO", "base", "POOL", "clr"])
def test_a_line_records_its_sources(machine, line, file, sources, stacks):
    machine(f"xperf {line} -PidNewProcess true -WaitForNewProcess -stopall")
    facts = machine.facts(file)
    assert (set(facts["sources"].split(",")), facts["stacks"]) == (set(sources.split()), stacks)
    assert "true" in machine.trace(file).column("select process from processes")


@pytest.mark.host_only
def test_kernel_and_user_sessions_are_merged(machine):
    server, program = machine.serve(workload("server")), machine.serve([*WITH_SDK, PROVIDERS])
    machine("xperf -on base+Network -f kernel.etl -start UserTrace -on ProviderA+ProviderB -f user.etl")
    assert set(machine.loggers()) == {"NT Kernel Logger", "UserTrace"}
    server.order("w")
    program.order("e")
    machine("xperf -stop usertrace")
    machine("xperf -stop")
    machine("xperf -merge user.etl kernel.etl system.etl")

    system = machine.trace("system.etl")
    assert system.column("select provider from events order by time_ns") == ["ProviderA", "ProviderB"]
    assert Run(system, server.facts).samples()
    machine.process("xperf -i system.etl -o system.txt -a dumper")
    dump = (machine.lab.folder / "system.txt").read_text()
    assert "ProviderB/hit" in dump and re.search(r"SampledProfile,.*server", dump)


@pytest.mark.host_only
def test_rings_are_flushed_and_merged_with_a_heap(machine):
    server, program = machine.serve(workload("server")), machine.serve([*WITH_SDK, PROVIDERS])
    (machine.lab.folder / "sidebar.exe").symlink_to(workload("heap")[0])
    done = machine('xperf -start "NT Kernel Logger" -on Latency+POWER+DISPATCHER+DISK_IO_INIT+FILE_IO+FILE_IO_INIT+'
                   "VIRT_ALLOC+MEMINFO -stackwalk PROFILE+CSWITCH+READYTHREAD -buffersize 1024 -minbuffers 600 "
                   "-maxbuffers 600 -buffering -start UIforETWSession -on Microsoft-Windows-Win32k:0xfdffffffefffffff+"
                   "Multi-MAIN+... -buffersize 1024 -minbuffers 100 -maxbuffers 100 -buffering")
    assert "provider Microsoft-Windows-Win32k" in done.stderr
    rings = json.loads(machine("wholetrace status --format json").stdout)
    assert [(ring["mode"], ring["size_limit"] >> 20) for ring in rings] == [("ring", 600), ("ring", 100)]
    server.order("w")
    program.order("e")
    machine('xperf -start HeapSession -heap -PidNewProcess "sidebar.exe leak" -WaitForNewProcess -BufferSize 1024 '
            "-MinBuffers 128 -MaxBuffers 128 -stackwalk HeapAlloc+HeapRealloc")
    machine('xperf -flush "NT Kernel Logger" -f k.etl -flush UIforETWSession -f u.etl')
    assert "is dropped" in machine("xperf -stop UIforETWSession").stderr
    machine("xperf -stop -stop HeapSession -d heap.etl")
    machine("xperf -merge k.etl u.etl heap.etl out.etl -compress")

    assert machine.files() == ["heap.etl", "k.etl", "out.etl", "sidebar.exe", "u.etl"]
    out = machine.trace("out.etl")
    assert len(Run(out, server.facts).naps()) == 5
    assert out.column("select provider from events") == ["Multi-MAIN"]
    assert_whole(out.rows("select * from heap where size = 1003"), "main;leak", at_least=30)
    assert out.value("select count(*) from heap where size = 999") == 1


@pytest.mark.host_only
def test_sessions_start_all_or_none(machine):
    done = machine("xperf -on PROC_THREAD -start Second -on A -PidNewProcess no-such-program", status=1)
    assert "running no-such-program" in done.stderr
    assert machine.loggers() == {} and machine.files() == []


@pytest.mark.host_only
def test_only_a_stop_replaces_the_usual_file(machine):
    older = machine.lab.folder / "kernel.etl"
    older.write_text("older")
    machine("xperf -on PROC_THREAD -d out.etl")
    assert older.read_text() == "older"
    machine("xperf -on PROC_THREAD -m newer -stop")
    assert machine.files() == ["kernel.etl", "out.etl"] and machine.marks("kernel.etl") == ["newer"]


@pytest.mark.host_only
def test_a_file_is_appended_to_and_a_session_updated(machine):
    server = machine.serve(workload("server"))
    machine("xperf -on PROC_THREAD -f t.etl -m first -stop")
    machine(f"xperf -on PROC_THREAD -Pids {server.pid} -f t.etl -FileMode Append -m second")
    machine("xperf -update -on CSWITCH -stackwalk CSwitch")
    server.order("w")
    machine("xperf -m third -stop")
    assert machine.files() == ["t.etl"] and machine.marks("t.etl") == ["first", "second", "third"]
    assert len(Run(machine.trace("t.etl"), server.facts).naps()) == 5


@pytest.mark.host_only
def test_wpr_instances(machine):
    server = machine.serve(workload("server"))
    (machine.lab.folder / "my.wprp").write_text("""<WindowsPerformanceRecorder><Profiles>
        <SystemCollector Id="C"><BufferSize Value="1024"/><Buffers Value="80"/></SystemCollector>
        <Profile Id="Waits.Verbose.Memory" Name="Waits"><Collectors><SystemCollectorId Value="C">
        <SystemProvider Id="S"><Keywords><Keyword Value="CSwitch"/><Keyword Value="Session"/></Keywords>
        <Stacks><Stack Value="CSwitch"/></Stacks></SystemProvider>
        </SystemCollectorId></Collectors></Profile></Profiles></WindowsPerformanceRecorder>""", encoding="utf-16")
    assert machine("wpr -status").stdout == "WPR is not recording\n"
    assert "DotNET" in machine("wpr -start CPU -start DotNet -filemode").stderr
    assert "keyword Session" in machine("wpr -start my.wprp!Waits -instancename other").stderr
    assert "keyword Session" in machine("wholetrace start own -p my.wprp").stderr
    sizes = {row["name"]: row["size_limit"] for row in json.loads(machine("wholetrace status --format json").stdout)}
    assert sizes["own"] == sizes["wpr.other"] == 80 << 20
    assert "recording already" in machine("wpr -start CPU", status=1).stderr
    assert re.fullmatch(r"WPR recording is in progress...\n\nTime since start +: 00:\d\d:\d\d\nDropped event +: \d+\n"
                        r"Logging mode +: File\nProfile +: CPU.Verbose.File\nProfile +: DotNET.Verbose.File\n\n",
                        machine("wpr -status profiles").stdout)
    assert "Memory" in machine("wpr -status -instancename OTHER").stdout
    server.order("w")
    machine('wpr -marker "it froze"')
    machine('wpr -stop other.etl "the description" -instancename other')
    assert "successfully saved" in machine("wpr -stop out.etl").stdout

    assert machine.marks("other.etl") == ["it froze", "the description"] and machine.marks("out.etl") == ["it froze"]
    assert_whole(through(Run(machine.trace("out.etl"), server.facts).samples(), "burn"), "serve;burn")
    assert len(Run(machine.trace("other.etl"), server.facts).naps()) == 5
    machine("wpr -start Registry.light -filemode -recordtempto temp")
    machine("wpr -cancel")
    assert "not recording" in machine("wpr -cancel", status=1).stderr
    assert machine.files() == ["my.wprp", "other.etl", "out.etl", "temp"]
    assert not list((machine.lab.folder / "temp").iterdir())


@pytest.mark.host_only
def test_wpr_follows_heaps(machine):
    chosen = machine.serve(workload("heap", "serve"))
    assert "tracing is enabled" in machine("wpr -heaptracingconfig Heap.exe enable").stdout
    machine("wpr -start heapsnapshot -filemode")
    later = machine.serve(workload("heap", "serve"))
    machine(f"wpr -singlesnapshot heap {later.pid}")
    chosen.order("a")
    later.order("a")
    machine(f"wpr -singlesnapshot heap {chosen.pid}")
    machine("wpr -stop heap.etl")

    assert machine.files() == ["heap.etl"]
    assert machine.trace("heap.etl").column("select pid from heap where size = 5002") == [chosen.pid, later.pid]
    assert machine.marks("heap.etl") == [f"heap snapshot {later.pid}", f"heap snapshot {chosen.pid}"]
