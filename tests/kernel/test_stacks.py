"""Stacks are whole and right without frame pointers, or say that they are not."""
import pytest
from harness import assert_chain, assert_whole, fewest_samples, functions, has_calls, through, workload

HUGE_CASES = ["deep", "wide", "hollow"]
CASES = ["moderately_deep", "tiny", "plt", "vdso", "signals", "alternate_stack", "twins"]


@pytest.fixture(scope="module")
def runs(module_lab):
    return module_lab.record_each({case: workload("stacks", case) for case in CASES})


@pytest.fixture(scope="module")
def huge_runs(module_lab):
    """Recorded apart, as copying these stacks can fill the buffers."""
    return module_lab.record_each({case: workload("stacks", case) for case in HUGE_CASES})


def assert_whole_or_marked(rows, calls):
    """A stack has all these calls, or is marked incomplete and has their inner end and nothing else."""
    assert rows
    for row in rows:
        if row["stack_complete"]:
            assert has_calls(row["stack"], calls), row
        else:
            mark, *names = functions(row["stack"])
            assert mark == "[incomplete]"
            outer = names[: names.index(calls.rpartition(";")[2]) + 1]
            assert f";{calls}".endswith(";" + ";".join(outer)) or has_calls(row["stack"], calls), row


@pytest.mark.parametrize("case", HUGE_CASES)
def test_huge_stack_reaches_main_or_is_marked(huge_runs, case):
    run = huge_runs[case]
    calls = case + ";recurse" * 300 if case == "deep" else case
    assert_whole_or_marked(through(run.samples(), "burn"), f"main;{calls};work;burn")
    assert_whole_or_marked(run.naps(), f"main;{calls};work;nap")
    uncopied = [row for row in run.sleeps() if row not in run.naps() and not row["stack_complete"]]
    assert len(run.naps()) + len(uncopied) == 20
    assert len(uncopied) <= run.trace.stat("lost_stacks")


def test_ten_kilobytes_of_stack_are_whole(runs):
    calls = "main;moderately_deep" + ";recurse" * 10 + ";work"
    assert_whole(through(runs["moderately_deep"].samples(), "burn"), calls + ";burn", fewest_samples(100))
    assert_whole(runs["moderately_deep"].naps(), calls + ";nap", at_least=20)


def samples_between_naps(run, caller):
    first, last = through(run.naps(), f"{caller};nap")
    return [row for row in run.samples() if first["switch_out_ns"] <= row["time_ns"] <= last["switch_out_ns"]]


@pytest.mark.parametrize(
    "case, is_inside",
    [
        ("tiny", lambda row: row["function"] == "tiny_function"),
        ("plt", lambda row: has_calls(row["stack"], "plt;toascii@plt")),
        ("vdso", lambda row: "vdso" in (row["module"] or "")),
        ("signals", lambda row: has_calls(row["stack"], "on_signal;burn")),
    ],
    ids=["tiny", "plt", "vdso", "signals"],
)
def test_caller_is_in_every_sample(runs, case, is_inside):
    samples = samples_between_naps(runs[case], case)
    assert_whole(samples, f"main;{case}", fewest_samples(100))
    assert any(map(is_inside, samples))


def test_signal_handler_waits_under_the_code_that_it_interrupted(runs):
    naps = through(runs["signals"].naps(), "on_signal;nap")
    assert_whole(naps, "main;signals;take_signals")
    assert len(naps) == 50


def test_handler_on_an_alternate_stack_reaches_main_or_is_marked(runs):
    naps = through(runs["alternate_stack"].naps(), "on_signal;nap")
    assert len(naps) == 50
    for row in naps:
        expected = "main;alternate_stack;take_signals" if row["stack_complete"] else "[incomplete]"
        assert has_calls(row["stack"], expected), row


def test_paths_that_block_at_the_same_instruction_and_stack_pointer_are_never_confused(runs):
    run = runs["twins"]
    assert_whole(run.naps(), "main;twins")
    seen = [name[-1] for row in run.naps() for name in functions(row["stack"]) if name.startswith("twin_")]
    assert "".join(seen) == run.facts["order"]
    assert run.trace.stat("stacks_verified") > 0, "no stack was recognised in the kernel, so this proved nothing"


def test_kernel_frames_follow_user_frames(runs):
    for row in runs["twins"].naps():
        in_kernel = [frame.startswith("kernel!") for frame in row["stack"].split(";")]
        assert in_kernel == sorted(in_kernel)
        kernel = functions(row["stack"], kernel=True)
        assert kernel[0].startswith("entry_SYSCALL_64"), kernel
        assert any("nanosleep" in name for name in kernel), kernel
        assert not [name for name in kernel if "bpf" in name], "the probe's own frames are in the stack"


@pytest.fixture(scope="module")
def languages(module_lab):
    commands = {name: workload(f"language-{name}") for name in ["c++", "rust", "go"]}
    return module_lab.record_each(commands | {"32": workload("chain-32")})


@pytest.mark.parametrize(
    "language, calls",
    [
        ("c++", "main;shop::Cart<int>::checkout;shop::add_up"),
        ("rust", "language::main;language::shop::checkout;language::shop::add_up"),
        ("go", "runtime.main;main.main;main.checkout;main.addUp"),
    ],
    ids=["c++", "rust", "go"],
)
def test_language_has_whole_stacks_and_readable_names(languages, language, calls):
    run, innermost = languages[language], calls.rpartition(";")[2]
    samples = through(run.samples(), innermost)
    if language == "go":
        # The scheduler preempts by signal, and the calls that it injects have frames of their own kind.
        samples = [row for row in samples if row["function"] == innermost]
    assert_whole(samples, calls, fewest_samples(40))
    assert_whole(through(run.sleeps(), innermost), calls)


@pytest.mark.host_only
def test_go_stacks_lead_from_the_runtime_to_the_goroutine(lab):
    samples = [row for row in lab.record(workload("runtime-go"), "-e", "samples").samples() if functions(row["stack"])]
    for callee, caller in [("runtime.systemstack", "main.allocate"), ("runtime.morestack", "main.descend"),
                           ("time.now", "main.readClock"), ("runtime.sigtramp", "main.interrupt")]:
        assert [row for row in through(through(samples, callee), caller) if row["stack_complete"]], callee
    # Only a few instructions in the middle of a switch belong to neither stack.
    cut = [row["stack"] for row in samples if not row["stack_complete"]]
    assert len(cut) <= 5 + len(samples) // 20, cut


@pytest.mark.host_only
def test_c_code_that_go_linked_without_tables_gets_no_false_callers(lab):
    trace, _ = lab.record_runs(["go", "version"], "-e", "syscalls", "--stacks", "all")
    rows = through(trace.rows("select * from syscalls"), "_cgo_try_pthread_create")
    assert {(functions(row["stack"])[1], row["stack_complete"]) for row in rows} == {("_cgo_try_pthread_create", 0)}


def test_32_bit_program(languages):
    assert_chain(languages["32"])
