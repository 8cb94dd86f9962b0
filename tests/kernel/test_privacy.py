"""A trace can be shared: it holds neither stack memory nor the environment."""
import re
import secrets
from ctypes import CDLL, c_size_t, create_string_buffer

from harness import assert_whole, workload

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def everything_in(path):
    """The file's bytes, and those of every compressed frame in it."""
    data = path.read_bytes()
    zstd = CDLL("libzstd.so.1")
    parts, out = [data], create_string_buffer(16 << 20)
    for found in re.finditer(re.escape(ZSTD_MAGIC), data):
        rest = data[found.start():]
        packed = zstd.ZSTD_findFrameCompressedSize(rest, c_size_t(len(rest)))
        size = zstd.ZSTD_decompress(out, c_size_t(len(out)), rest, c_size_t(max(packed, 0)))
        parts.append(out[: max(size, 0)])
    return b"".join(parts)


def test_no_stack_memory_or_environment(lab):
    secret, argument = secrets.token_hex(16), secrets.token_hex(16) * 8
    run = lab.record(workload("secret", argument), env={"SECRET": secret})
    assert_whole(run.naps(), "main;nap", at_least=20)

    content = everything_in(run.trace.path)
    assert argument.encode() in content, "the search does not see what the trace holds"
    content += run.trace.report("dump").encode()
    for start in range(len(secret) - 7):
        assert secret[start:start + 8].encode() not in content
