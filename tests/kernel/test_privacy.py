"""A trace can be shared: it holds neither stack memory nor the environment."""
import re
import secrets
import subprocess

from harness import assert_whole, workload

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def everything_in(path):
    """The file's bytes, and those of every compressed frame in it."""
    data = path.read_bytes()
    frames = (data[found.start():] for found in re.finditer(re.escape(ZSTD_MAGIC), data))
    # zstd writes out the frame, and then complains of what follows it.
    return data + b"".join(subprocess.run(["zstd", "-dc"], input=f, capture_output=True).stdout for f in frames)


def test_no_stack_memory_or_environment(lab):
    secret, argument = secrets.token_hex(16), secrets.token_hex(16) * 8
    run = lab.record(workload("secret", argument), env={"SECRET": secret})
    assert_whole(run.naps(), "main;nap", at_least=20)

    content = everything_in(run.trace.path) + run.trace.report("dump").encode()
    assert argument.encode() in everything_in(run.trace.path), "the search does not see what the trace holds"
    for start in range(len(secret) - 7):
        assert secret[start:start + 8].encode() not in content
