"""For the stage `threads`: the recorder's threads all at work together, and a program's threads in the channel."""
import pytest
from drills import IN_PROGRAMS, PROVIDED
from harness import BUILD, PATIENCE_SECONDS, WHOLETRACE, Trace, shell, workload

MODES = {"file": [], "ring": ["--ring", "1M"], "circular": ["--circular", "--max-size", "1M"],
         "rotating": ["--rotate", "--max-size", "1M"]}


@pytest.mark.parametrize("mode", MODES)
def test_saves_while_programs_come_and_go(lab, mode):
    turnover, probed = lab.serve(workload("turnover")), lab.serve(workload("probed", "serve"))
    provided = lab.serve([PROVIDED, "serve"])
    sources = "samples,switches,files,counters" + (f",{IN_PROGRAMS}" if mode in ("file", "ring") else "")
    recorder = lab.start_recording("--pid", f"{turnover.pid},{probed.pid},{provided.pid}", "-e", sources, *MODES[mode])
    saves = []
    for round_number in range(4):
        path = lab.new_path()
        saves.append((path, lab.spawn([WHOLETRACE, "save", "-q", "-o", path, "-m", f"round {round_number}"])))
        for order in "ct" + 12 * "f":
            turnover.order(order)
        for order in "rv":
            probed.order(order)
        provided.order("w" if round_number else "r")
    for path, save in saves:
        assert save.wait(PATIENCE_SECONDS) == 0
        assert Trace(lab, path).stat("finished")
    assert recorder.stop().value(f"select count(*) from threads where pid = {turnover.pid}")


def test_the_channel(lab):
    """The recorder is held, since the sanitizer could not see it pass a chunk from one thread to another."""
    program = [BUILD / "tests/sdk/provided_sanitized", "threads"]
    run = lab.record(shell("trap 'kill -CONT $PPID' EXIT; kill -STOP $PPID", program), "-e", "provider:test",
                     "--stacks", "provider")
    written = run.facts["threads"] * run.facts["each"] + run.facts["brief"]
    assert run.trace.value("select count(*) from events where name = 'count'") == written
