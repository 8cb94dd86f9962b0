"""CPU time agrees with the kernel's own accounting, and samples come at the rate that was asked for."""
import pytest
from harness import IN_VM, SECOND, Run, assert_chain, through, unwitnessed_ns, workload

# At 1 kHz, chance alone moves the count of a thread that shares its CPU by about 1%.
HZ = 4000


@pytest.fixture(scope="module", params=["only", pytest.param("machine", marks=pytest.mark.vm_only)])
def accounting(request, module_lab):
    # The kernel reads its clock a moment before the probe does, and an emulated CPU can stand still in between. Long
    # time slices make that rare.
    command = (["chrt", "--rr", 1] if IN_VM else []) + workload("accounting", HZ)
    # With the other sources' probes in each timer interrupt, an emulated CPU cannot keep up with this rate.
    options = ["-F", HZ] + (["-e", "samples,switches"] if IN_VM else [])
    if request.param == "only":
        return module_lab.record(command, *options)
    recorder = module_lab.start_recording(*options)
    facts = module_lab.serve(command).facts
    return Run(recorder.stop(), facts)


def until_retired(run, thread):
    """A thread's rows of `switches`, ending with the wait during which the kernel's figures were read."""
    rows = [row for row in run.switches() if row["tid"] == thread["tid"]]
    last = next(row for row in through(rows, "retire;pause") if row["state"] == "sleeping")
    return rows[: rows.index(last) + 1]


def assert_sum_agrees(run, thread, column, expected_ns):
    rows = until_retired(run, thread)
    total_ns = sum(row[column] or 0 for row in rows[:-1])
    unknown_ns = 0 if column == "on_cpu_ns" else unwitnessed_ns(rows)
    assert 0.98 * expected_ns - unknown_ns <= total_ns <= 1.02 * expected_ns, thread


def test_run_time_agrees_with_the_kernel(accounting):
    # Neither kernel is built to keep the time of interrupts apart.
    for thread in accounting.facts["threads"]:
        assert_sum_agrees(accounting, thread, "on_cpu_ns", thread["cpu_ns"] + thread["steal_ns"])


def test_ready_time_agrees_with_the_kernel(accounting):
    for thread in accounting.facts["threads"]:
        assert_sum_agrees(accounting, thread, "ready_ns", thread["ready_ns"])


def test_sampled_time_agrees_with_the_kernel(accounting):
    for thread in accounting.facts["threads"]:
        where = f"tid = {thread['tid']} and time_ns <= {until_retired(accounting, thread)[-1]['switch_out_ns']}"
        sampled_ns = accounting.trace.value(f"select sum(weight_ns) from samples where {where}")
        # An emulator drops most ticks at this rate, and the workload's measure of that is itself an estimate.
        assert 0.98 * thread["cpu_ns"] - 1.05 * thread["unticked_ns"] <= sampled_ns, thread
        assert sampled_ns <= 1.02 * (thread["cpu_ns"] + thread["steal_ns"]), thread


@pytest.mark.parametrize("options, hz", [((), 1000), (("-F", 8000), 8000)], ids=["default", "8000"])
def test_sampling_rate(lab, options, hz):
    run = lab.record(workload("chain-bfd"), *options)
    samples = through(run.samples(), "burn")
    (weight_ns,) = {row["weight_ns"] for row in samples}
    assert weight_ns == (SECOND // hz if options else pytest.approx(SECOND / hz, rel=0.005))
    assert_chain(run)
    # An emulated CPU needs longer than 125 us for a sample.
    if not IN_VM:
        gaps = sorted(b["time_ns"] - a["time_ns"] for a, b in zip(samples, samples[1:]))
        assert gaps[len(gaps) // 2] == pytest.approx(SECOND / hz, rel=0.1)
