"""The unwinder against the true calls of programs that run one instruction at a time."""
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
STEPS = ROOT / os.environ.get("WHOLETRACE_BUILD", "build") / "tests/unwind_steps"
SOURCES = ROOT / "tests/unwind"

# Where a frame may be left out, though the stack is whole: gcc misdescribes the last two instructions of a function
# that realigns its stack, and neither _fini nor the 32-bit helper that it calls is described at all.
MAY_SKIP = {"realign", "__x86.get_pc_thunk.bx"}


def faults(start, program, least_steps):
    """The verdict, file and address of each step that the unwinder got wrong."""
    output = subprocess.run([STEPS, start, program], check=True, text=True, stdout=subprocess.PIPE, timeout=200,
                            env={**os.environ, "GODEBUG": "asyncpreemptoff=1"}).stdout
    *lines, total = [line.split() for line in output.splitlines()]
    assert int(total[1]) >= least_steps
    return {(verdict, path, int(address, 16)) for verdict, path, address in lines}


def function_at(program, address):
    lines = subprocess.check_output(["nm", "-n", "--defined-only", program], text=True).splitlines()
    return [name for start, kind, name in map(str.split, lines) if kind in "tT" and int(start, 16) <= address][-1]


def build_c(tmp_path, command):
    program = tmp_path / "frames"
    compiler, *flags = command.split()
    subprocess.run([compiler, "-O2", *flags, SOURCES / "frames.c", "-o", program], check=True)
    return program


def unexpected(program, found):
    return {(verdict, path, hex(address)) for verdict, path, address in found
            if not (verdict == "skipped" and path == str(program) and function_at(program, address) in MAY_SKIP)}


@pytest.mark.parametrize("command", [
    "gcc", "gcc -O0", "gcc -no-pie", "gcc -static", "gcc -static-pie", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld",
    "gcc -fuse-ld=mold", "clang", "gcc -g -fno-asynchronous-unwind-tables",
    "gcc -g -gz -fno-asynchronous-unwind-tables",
])
def test_c_is_right_at_every_instruction(tmp_path, command):
    program = build_c(tmp_path, command)
    assert unexpected(program, faults("trap", program, 1500)) == set()


def test_32_bit_is_right_at_every_instruction(tmp_path):
    program = build_c(tmp_path, "gcc -m32")
    found = unexpected(program, faults("trap", program, 1500))
    # Some of the 32-bit C library's assembly has wrong tables. There the walk must end, and say so.
    assert {fault for fault in found if fault[0] != "incomplete" or "/lib32/" not in fault[1]} == set()
    assert len(found) < 200


@pytest.mark.parametrize("flags", ["-buildmode=exe", "-ldflags=-s", "-buildmode=pie",
                                   "-buildmode=pie -ldflags=-linkmode=external"])
def test_go_is_right_at_every_instruction(tmp_path, flags):
    program = tmp_path / "frames"
    subprocess.run(["go", "build", *flags.split(), "-o", program, SOURCES / "frames.go"], check=True)
    assert faults("trap", program, 200) == set()
