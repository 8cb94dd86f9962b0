"""A seccomp filter that would kill for the channel's system calls costs a program its events, and not its life."""
import pytest
from harness import BUILD, workload

pytestmark = pytest.mark.host_only
PROVIDED = BUILD / "tests/sdk/provided"
FATAL = {"memfd_create": 319, "flock": 73, "mremap": 25}
SOCKET, REBOOT = 41, 169


@pytest.fixture(scope="module")
def runs(module_lab):
    numbers = FATAL | {"socket": SOCKET, "reboot": REBOOT}
    commands = {name: workload("confined", number, PROVIDED, "family") for name, number in numbers.items()}
    return module_lab.record_each(commands, "-e", "heap,provider:test")


@pytest.mark.parametrize("call", FATAL)
def test_program_runs_to_its_end_unheard(runs, call):
    run = runs[call]
    assert run.trace.value(f"select count(*) from events where pid = {run.pid}") == 0
    for pid in run.pid, *run.facts["children"]:
        assert run.trace.column(f"select exit_code from processes where pid = {pid} order by start_ns")[-1] == 0
    assert "never heard" in run.trace.value("select value from stats where name = 'remarks'")


def test_other_filters_cost_nothing(runs):
    run = runs["reboot"]
    pids = run.trace.column(f"select pid from events where name = 'child' and pid > {run.pid} order by time_ns")
    assert pids == run.facts["children"]
    assert run.trace.value(f"select count(*) from heap where pid = {run.pid}") > 0


def test_without_sockets_the_recorder_finds_the_program(lab):
    server = lab.serve(workload("confined", SOCKET, PROVIDED, "serve"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "provider:test")
    server.order("w")
    assert recorder.stop().value("select count(*) from events where name = 'count'") == 100
