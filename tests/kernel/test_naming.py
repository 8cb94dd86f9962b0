"""Frames get the names of the code that really ran, wherever those are kept."""
import ctypes
import os
import re
import select
import shutil
import signal
import struct
from pathlib import Path

import pytest
from harness import (
    PATIENCE_SECONDS, WORKLOADS, Run, Server, Trace, assert_chain, assert_whole, fewest_samples, functions, own_mounts,
    through, wait_until, workload,
)

LINKS = ["bfd", "gold", "lld", "mold", "no-pie", "static", "static-pie"]
OTHER_CALLS = "main;other_outer;middle;other_inner"


def install(lab, name, path):
    path = lab.folder / path
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(WORKLOADS / name, path)


def build_id(lab, name):
    return re.search(r"Build ID: (\w+)", lab.run(["readelf", "-n", WORKLOADS / name]).stdout)[1]


def by_build_id(lab, name):
    text = build_id(lab, name)
    return f".build-id/{text[:2]}/{text[2:]}.debug"


@pytest.fixture(scope="module")
def links(module_lab):
    return module_lab.record_each({link: workload(f"chain-{link}") for link in LINKS})


@pytest.mark.parametrize("link", LINKS)
def test_every_way_of_linking_gives_the_same_stacks(links, link):
    assert_chain(links[link])
    assert {functions(row["stack"])[0] for row in links[link].naps()} == {"_start"}
    assert all(f"chain-{link}!inner;" in row["stack"] for row in links[link].naps())


def test_module_has_its_path_and_build_id(links, module_lab):
    run, path = links["bfd"], WORKLOADS / "chain-bfd"
    ids = run.trace.column(f"select distinct build_id from modules where pid = {run.pid} and path = '{path}'")
    assert ids == [build_id(module_lab, "chain-bfd")]


@pytest.mark.host_only
def test_names_survive_deleting_the_program(lab):
    program = install(lab, "chain-bfd", "program")
    run = lab.record([program])
    program.unlink()
    assert_chain(run)


def test_program_that_is_overwritten_before_it_is_read_gets_no_false_names(lab):
    program = install(lab, "chain-bfd", "program")
    script = lab.serve(["sh", "-c", f"""echo '{{"pid": '$$'}}'; read go; {program}; read go"""])
    recorder = lab.start_recording("--pid", script.pid)
    recorder.process.send_signal(signal.SIGSTOP)
    facts = script.order("\n")
    wait_until(lambda: not Path(f"/proc/{facts['pid']}").exists(), "the program to end")
    program.write_bytes((WORKLOADS / "chain-other").read_bytes())
    recorder.process.send_signal(signal.SIGCONT)
    stacks = [row["stack"] for row in Run(recorder.stop(), facts).samples()]
    assert stacks and not [stack for stack in stacks if "other_" in stack or "burn" in stack]


@pytest.mark.host_only
def test_perf_works_beside_a_recording(lab):
    lab.start_recording("--pid", lab.spawn(["cat"]).pid)
    lab.run(["perf", "record", "-N", "-e", "cpu-clock", "-o", "perf.data", *workload("chain-bfd")])
    assert "burn" in lab.run(["perf", "report", "--stdio", "-i", "perf.data"]).stdout


@pytest.mark.parametrize("when", ["before", "during"])
def test_program_that_is_deleted_or_replaced_keeps_its_names(lab, when):
    """Both change while the program runs: before the recording starts, or during it."""
    deleted, replaced = install(lab, "chain-bfd", "deleted"), install(lab, "chain-gold", "replaced")
    # The shell holds both programs back until its input, which is theirs too, ends.
    script = f"exec 3<&0; {deleted} wait <&3 & {replaced} wait <&3 & wait"

    def change():
        deleted.unlink()
        install(lab, "chain-other", "new").replace(replaced)

    if when == "before":
        server = lab.serve(["sh", "-c", script])
        both = [server.facts, server.answer()]
        change()
        recorder = lab.start_recording("--pid", server.process.pid)
    else:
        recorder = lab.start_recording("--only", "--", "sh", "-c", script)
        server = Server(recorder.process)
        both = [server.facts, server.answer()]
        change()
    server.finish()
    trace = recorder.wait()
    for facts in both:
        assert_chain(Run(trace, facts))


@pytest.mark.host_only
def test_program_that_is_rebuilt_between_runs_has_each_builds_names(lab):
    program = install(lab, "chain-bfd", "program")
    runs = lab.record_each(
        {
            "first": [program],
            "relinked": f"rm {program}; cp {WORKLOADS}/chain-other {program}; {program}",
            "overwritten": f"cp {WORKLOADS}/chain-gold {program}; {program}",
        }
    )
    assert_chain(runs["first"])
    assert_chain(runs["overwritten"])
    # The second build's bytes may be gone before its names are read, but it must not get the third's.
    assert not through(runs["relinked"].samples(), "inner")


class SlowFile:
    """Whoever opens the file has to wait until the test lets them."""

    def __init__(self, path):
        content_class, open_permission, add_mark = 4, 0x10000, 1
        libc = ctypes.CDLL(None)
        self.fd = libc.fanotify_init(content_class | 1, os.O_RDONLY | os.O_CLOEXEC)
        assert libc.fanotify_mark(self.fd, add_mark, ctypes.c_uint64(open_permission), -1, bytes(path)) == 0

    def hold(self, pid):
        """Lets others pass until this process comes."""
        while select.select([self.fd], [], [], PATIENCE_SECONDS)[0]:
            file, opener = struct.unpack("16xii", os.read(self.fd, 24))
            if opener != pid:
                os.write(self.fd, struct.pack("iI", file, 1))
            os.close(file)
            if opener == pid:
                return
        raise AssertionError("nobody opened the file")

    def release(self):
        os.close(self.fd)


@pytest.mark.host_only
def test_program_that_has_ended_before_its_file_could_be_opened_is_named(lab):
    program = install(lab, "chain-lld", "program")
    script = lab.serve(["sh", "-c", f"""echo '{{"pid": '$$'}}'; read go; {program}; read go"""])
    # With so small a buffer the recorder soon stops waiting.
    recorder = lab.start_recording("--pid", script.pid, "-e", "samples", "--buffer", "64K")
    slow = SlowFile(program)
    try:
        os.write(script.process.stdin.fileno(), b"\n")
        slow.hold(recorder.process.pid)
        ended = f"select count(*) from processes where pid = {script.answer()['pid']} and exit_code = 0"
        wait_until(lambda: Trace(lab, recorder.path).value(ended), "the recorder to go on")
    finally:
        slow.release()
    names = recorder.stop().column("select function from samples where module = 'program'")
    assert names.count("burn") > 0.8 * len(names)


def test_container_has_its_own_file_at_a_path_of_the_host(lab):
    program = install(lab, "chain-static", "program")
    container = lab.folder / "container"
    install(lab, "chain-other-static", container / program.relative_to("/"))
    enter = [["mount", "--bind", container, container], ["pivot_root", container, container]]
    runs = lab.record_each(
        {
            "host": [program],
            "bind": own_mounts(["mount", "--bind", WORKLOADS / "chain-other", program], [program]),
            "root": own_mounts(*enter, [program]),
        }
    )
    assert_chain(runs["host"])
    assert_chain(runs["bind"], OTHER_CALLS)
    assert_chain(runs["root"], OTHER_CALLS)


@pytest.mark.host_only
def test_libraries_at_the_same_address_split_the_time(lab):
    run = lab.record(workload("dlopen", WORKLOADS / "plugin-a.so", WORKLOADS / "plugin-b.so"))
    samples = through(run.samples(), "burn")
    counts = [len(through(samples, f"plugin_{name}_work")) for name in "ab"]
    assert sum(counts) == len(samples)
    assert_whole(samples[: counts[0]], "main;use_plugin;plugin_run;plugin_a_work;burn", fewest_samples(300))
    assert_whole(samples[counts[0]:], "main;use_plugin;plugin_run;plugin_b_work;burn", fewest_samples(100))
    assert_whole(run.naps()[:300], "plugin_a_work;nap", at_least=300)
    assert_whole(run.naps()[300:], "plugin_b_work;nap", at_least=300)
    assert samples[counts[0] - 1]["time_ns"] < run.naps()[0]["switch_out_ns"] < samples[counts[0]]["time_ns"]


def assert_nameless(run, module):
    """The stacks are whole all the same, and each function is one frame, named by module and offset."""
    assert not [row for row in run.samples() if re.search(r"!(other_)?(inner|outer|burn)\b", row["stack"] or "")]
    stacks = {row["stack"] for row in run.sleeps() if "nanosleep" in row["stack"] and row["stack_complete"]}
    (frames,) = {tuple(f for f in stack.split(";") if f.startswith(module + "!")) for stack in stacks}
    assert len(frames) == len(set(frames)) == 5  # _start, main, outer, inner, nap
    assert all("0x" in frame for frame in frames), frames
    # The samples in burn are at several addresses, and must fall together.
    in_module = [row["function"] for row in run.samples() if row["module"] == module]
    assert max(map(in_module.count, in_module)) >= 0.8 * len(in_module)


@pytest.mark.host_only
def test_debug_link_is_followed(lab):
    install(lab, "chain-bfd.debug", "chain-bfd.debug")
    assert_chain(lab.record([install(lab, "chain-debuglink", "program")]))


@pytest.mark.host_only
def test_stale_debug_file_is_refused(lab):
    install(lab, "chain-other.debug", "chain-bfd.debug")
    install(lab, "chain-other.debug", "debug/" + by_build_id(lab, "chain-bfd"))
    program = install(lab, "chain-debuglink", "program")
    assert_nameless(lab.record([program], inside=with_debug_folder(lab)), "program")


def with_debug_folder(lab):
    return ["unshare", "--mount", "sh", "-c", f'mount --bind {lab.folder}/debug /usr/lib/debug && exec "$@"', "sh"]


@pytest.mark.host_only
def test_build_id_directory_is_searched(lab):
    install(lab, "chain-bfd.debug", "debug/" + by_build_id(lab, "chain-bfd"))
    assert_chain(lab.record([install(lab, "chain-stripped", "program")], inside=with_debug_folder(lab)))


@pytest.mark.host_only
def test_minidebuginfo_is_read(lab):
    assert_chain(lab.record([install(lab, "chain-minidebuginfo", "program")]), "main;outer;inner")


@pytest.mark.host_only
def test_stripped_program_can_be_named_later(lab):
    program = install(lab, "chain-stripped", "program")
    run = lab.record([program])
    program.unlink()
    assert_nameless(run, "program")
    install(lab, "chain-bfd.debug", "symbols/" + by_build_id(lab, "chain-bfd"))
    assert_chain(Run(Trace(lab, run.trace.path, "--symbols", lab.folder / "symbols"), run.facts))


@pytest.mark.parametrize("kind, first_name", [("dump", "jit_first"), ("map", "jit_second")])
@pytest.mark.host_only
def test_jit_names_one_address_twice(lab, kind, first_name):
    """A jitdump says when each name held. A perf map does not, so its later name wins."""
    run = lab.record(workload("jit", kind))
    Path(f"/tmp/perf-{run.pid}.map" if kind == "map" else lab.folder / f"jit-{run.pid}.dump").unlink()
    for phase, name, naps in [("first_phase", first_name, 100), ("second_phase", "jit_second", 50)]:
        assert_whole(through(run.samples(), phase), f"main;{name};{phase}", fewest_samples(60))
        assert_whole(through(run.naps(), phase), f"main;{name};{phase};nap", at_least=naps)
