"""Input past a limit of docs/limits.md, and small files that claim to be huge."""
import ctypes
import gzip
import struct
import zipfile

import pytest
from etl_writer import buffer, header, sample

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.restype, XXH3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
CHUNK = struct.Struct("<4sHHIIqqQ")
MIB = 1 << 20


def chunks(data):
    at = 16
    while at < len(data):
        fields = CHUNK.unpack_from(data, at)
        at += CHUNK.size + 8 + fields[4]
        yield list(fields), data[at - fields[4]:at]


def sealed(fields, payload):
    head = CHUNK.pack(*fields[:4], len(payload), *fields[5:7], XXH3(payload, len(payload)))
    return head + struct.pack("<Q", XXH3(head, len(head))) + payload


def multiplied(trace, rows, copies):
    """The first chunk of events claims more rows, has no padding, and comes many times."""
    data = trace.path.read_bytes()
    schema, (fields, payload), *_ = chunks(data)
    fields[3] = rows
    trace.path.write_bytes(data[:16] + sealed(*schema) + sealed(fields, payload.rstrip(b"\0") + bytes(8)) * copies)
    return trace


def count(trace, table):
    return trace.rows("n", "sql", f"select count(*) as n from {table}")[0][0]


def test_a_trace_that_claims_billions_of_events(make_trace):
    assert count(multiplied(make_trace("sample 1 weight_ns=1"), 16384, 4), "samples") == 65536
    message = multiplied(make_trace("sample 1 weight_ns=1"), 16384, 100_000).error("report", status=1)
    assert "more events than the limit" in message


def test_a_trace_that_claims_gigabytes_of_text(make_trace):
    message = multiplied(make_trace(f"mark 1 text={'x' * MIB}"), 1, 10_000).error("report", status=1)
    assert "more text than the limit" in message


def test_gzip_that_unpacks_too_far(trace_at, tmp_path):
    start = gzip.compress(b'[{"ph":"i","name":"early","ts":1,"pid":1,"tid":1},')
    (tmp_path / "t").write_bytes(start + gzip.compress(b" " * 4 * MIB) * 30 + gzip.compress(b'{"name":"late"}]'))
    done = trace_at(tmp_path / "t").run("table", "events")
    assert "unpacks to more than 64 MiB plus 200 times its size" in done.stderr and "early" in done.stdout


@pytest.mark.parametrize("archived", [False, True])
def test_etl_buffers_that_unpack_too_far(trace_at, tmp_path, archived):
    """Each ratio is one that a single buffer, or the archive, may have."""
    packed = bytearray(buffer([sample(1, 4, 0)] * 512, compressed=True))
    struct.pack_into("<I", packed, 4, len(packed) * (50 if archived else 800))
    content = header() + packed * 200
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.etl", content)
    (tmp_path / "etl").write_bytes(content)
    trace = trace_at(tmp_path / ("zip" if archived else "etl"))
    assert "unpack to more than the limit" in trace.error("report", status=1)


@pytest.mark.parametrize("arguments, limit", [
    ("report /dev/zero", "not a wholetrace trace"), ("profiles /dev/zero", "larger than 1M"),
    ("watch --check /dev/zero", "larger than 1M"), ("profiles /dev/zero!CPU", "larger than 16M"),
    ("report TRACE regions --regions /dev/zero", "over 1 MiB"),
    ("report TRACE --stacktags /dev/zero", "larger than 16M"),
    ("wpaexporter TRACE -profile /dev/zero", "larger than 16M"), ("wpaexporter -exporterconfig /dev/zero", "1M"),
    ("xperf -on base -stackwalk @/dev/zero", "larger than"),
])
def test_a_file_without_end(trace_at, server, arguments, limit):
    name, first, *rest = arguments.replace("TRACE", str(server.path)).split()
    assert limit in trace_at(first).error(name, *rest, status=1 if arguments == "report /dev/zero" else 2)


def test_json_that_nests_without_end(trace_at, tmp_path):
    (tmp_path / "t").write_text('[{"ph":"i","name":"early","ts":1,"pid":1,"tid":1},{"args":' + "[" * MIB)
    assert "too deep" in trace_at(tmp_path / "t").run("table", "events").stderr


def test_a_trace_of_decades_is_not_listed_by_the_second(make_trace, trace_at):
    trace = make_trace("checkpoint 1000000000s")
    assert "choose longer ones" in trace_at("-i").error("xperf", trace.path, "-a", "diskio")
