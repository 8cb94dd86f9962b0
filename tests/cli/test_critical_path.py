"""`why` on the server of conftest.py, whose main thread waits 300 ms for a lock and then 50 ms for a CPU."""
import xml.etree.ElementTree as xml

import pytest

MS = 1_000_000

# Its main thread with spans, beside a client that ends at 800 ms and a daemon that never wakes.
SPANS = """
process pid=10 name=server origin=existing
process pid=20 name=client origin=existing
process pid=30 name=daemon origin=existing
thread process=1 tid=10 name=server origin=existing
thread process=1 tid=11 name=saver origin=existing
thread process=2 tid=20 name=client origin=existing
thread process=3 tid=30 name=daemon origin=existing
thread_state cpu=0 thread=2 state=running
thread_state cpu=1 thread=4 state=running
thread_state thread=3 state=ready
thread_state thread=5 state=sleeping
thread_end 800ms thread=4
switch 800ms cpu=1 prev=4 next=3 state=dead
event 200ms duration_ns=150ms thread=2 provider=app kind=span name=request
event 390ms duration_ns=10ms thread=2 provider=app kind=span name=request
event 500ms duration_ns=250ms thread=2 provider=app kind=span name=request
event 900ms duration_ns=500ms thread=3 provider=app kind=span name=flush
checkpoint 1s
"""


@pytest.fixture(scope="module")
def spans(make_trace):
    return make_trace(SPANS)


def test_the_default_is_the_recorded_command(server):
    assert server.rows("duration_ns kind process tid detail", "why") == [
        (650 * MS, "running", "server", 10, "[no sample]"), (300 * MS, "running", "server", 11, "[no sample]"),
        (50 * MS, "ready", "server", 10, "behind client")]
    assert server.json("sql", "select sum(duration_ns) as ns from critical_path") == [{"ns": 1000 * MS}]


def test_text_has_the_chain_and_fits_the_width(server):
    lines = server.lines("why", "--range", "100ms..450ms", COLUMNS="80")
    assert lines[:3] == ["350 ms of server --port 1 (tid 10, 0.100000s..0.450000s)",
                         "It ran for 0.0%, was ready for 14.3% and waited for 85.7%.",
                         "Its critical path: 85.7% running, 14.3% ready"]
    assert [" ".join(line.split()) for line in lines[4:7]] == [
        "300 ms 85.7% running server/saver (11)", "[no sample]", "holds up server (10) in draw → lock"]
    assert "futex_wait" in server.text("why", "--stacks")
    assert max(map(len, server.lines("why", COLUMNS="40"))) <= 40


@pytest.mark.parametrize("subject, ms", [
    (["--tid", 11], 1000), (["--pid", 20], 800), (["--process", " Client"], 800), (["--tid", "10,20", "--all"], 1800),
    (["--span", "REQUEST"], 250), (["--span", "request", "--all"], 400), (["--where", "tid = 11"], 500),
    (["--span", "request", "--range", "..0.3"], 150), (["--span", "request", "--where", "duration_ns < 2e7"], 10)])
def test_causes_add_up_to_the_subjects_time(spans, subject, ms):
    assert sum(row["duration_ns"] for row in spans.json("why", *subject)) == ms * MS
    assert spans.json("why", *subject, "--sql", "select sum(duration_ns) as ns from critical_path") == [{"ns": ms * MS}]


def test_it_says_what_it_cannot_tell(spans):
    assert "not over when the trace ended" in spans.text("why", "--process", "daemon")
    assert "the longest of 3" in spans.text("why", "--span", "request")


def timeouts(stack, last_waker):
    """The command waits ten times for 90 ms, while another program sleeps once."""
    lines = ["fact name=command_pid value=10", *SPANS.split("\n")[:8], "thread_state cpu=0 thread=2 state=running",
             "thread_state cpu=1 thread=4 state=sleeping stack=kernel!do_nanosleep"]
    for ms in range(0, 900, 90):
        lines.append(f"switch {ms * MS + 10} cpu=0 prev=2 next=1 state=sleeping stack={stack}")
        if ms == 810:
            lines += ["wakeup 890ms wakee=4 context=timer", "switch 890ms cpu=1 prev=1 next=4"]
        lines += [f"wakeup {ms + 90}ms wakee=2 {last_waker if ms == 810 else 'context=timer'}",
                  f"switch {ms + 90}ms cpu=0 prev=1 next=2"]
    return "\n".join([*lines, "checkpoint 1s"])


def test_one_sleep_is_not_polling_however_often_its_waiter_times_out(make_trace):
    trace = make_trace(timeouts("poll", "thread=4 context=thread"))
    assert trace.rows("kind process count", "why")[0] == ("timer", "client", 1)
    assert "repeated sleeps" not in trace.text("why")


def test_a_program_that_polls_points_to_the_others(make_trace):
    text = make_trace(timeouts("kernel!do_nanosleep", "context=timer")).text("why")
    assert "×10" in text and "repeated sleeps" in text and "--tid 20 (client)" in text


def test_the_thread_that_sleeps_is_not_offered_as_another_lead(make_trace):
    lines = ["fact name=command_pid value=10", *SPANS.split("\n")[:8], "thread_state cpu=0 thread=2 state=running",
             "thread_state cpu=1 thread=3 state=running", "switch 10 cpu=0 prev=2 next=1 state=sleeping"]
    for ms in range(0, 900, 90):
        lines += [f"switch {ms + 1}ms cpu=1 prev=3 next=1 state=sleeping stack=kernel!do_nanosleep",
                  f"wakeup {ms + 90}ms wakee=3 context=timer", f"switch {ms + 90}ms cpu=1 prev=1 next=3"]
    lines += ["wakeup 901ms wakee=2 thread=3 context=thread", "switch 901ms cpu=0 prev=1 next=2", "checkpoint 1s"]
    text = make_trace("\n".join(lines)).text("why")
    assert "server/saver (11)" in text and "repeated sleeps" in text and "--tid 11" not in text


def test_the_flame_graph_puts_the_waker_under_the_wait(server):
    titles = " ".join(xml.fromstring(server.text("why", "--flame")).itertext())
    assert titles.index("draw") < titles.index("waits for server/saver")


@pytest.mark.parametrize("arguments, message", [
    (["--tid", 99], "no thread in this trace has tid 99"), (["--span", "reqest"], "did you mean 'request'"),
    (["--pid", 20, "--range", "0.9.."], "no such thread was alive in that range"), (["10"], "needs an option"),
    (["--flame", "--sql", "select 1"], "do not go together"), (["--where", "colour = 1"], "unknown column")])
def test_mistakes(spans, arguments, message):
    assert message in spans.error("why", *arguments)


def test_traces_that_cannot_answer(make_trace, server, spans):
    assert "no spans" in server.error("why", "--span", "request")
    assert "--tid 10 (server)" in spans.error("why")
    assert "no context switches" in make_trace("checkpoint 1s").error("why", status=1)


def test_large_causes_are_named_though_the_screen_is_full(make_trace):
    """Twelve programs each wait for the next, and then run for 50 ms."""
    count = 12
    lines = [f"process pid={10 + n} name=step{n} origin=existing" for n in range(count)]
    lines += [f"thread process={1 + n} tid={10 + n} origin=existing" for n in range(count)]
    lines += [f"thread_state thread={2 + n} state=sleeping" for n in range(count - 1)]
    lines += [f"thread_state cpu=0 thread={count + 1} state=running"]
    for step in range(1, count):
        waker = count + 2 - step
        lines += [f"wakeup {50 * step}ms cpu=0 wakee={waker - 1} thread={waker} context=thread",
                  f"switch {50 * step}ms cpu=0 prev={waker} next={waker - 1} state=sleeping"]
    text = make_trace("\n".join([*lines, f"checkpoint {50 * count}ms"])).text("why", "--tid", 10)
    assert text.count("8.3%  running") == count and text.count("holds up") < 20
