"""Writes .etl files, from what is publicly known of the format. Times are ticks of 100 ns unless the clock says not."""
import struct

SYSTEM, COMPACT, PERFINFO = {4: 1, 8: 2}, {4: 3, 8: 4}, {4: 16, 8: 17}
WALL_START = 133_000_000_000_000_000
BUFFER_BYTES = 4096


def wide(text):
    return text.encode("utf-16le", "surrogatepass") + b"\0\0"


def padded(record):
    return record + bytes(-len(record) % 8)


def kernel(ticks, group, opcode, payload, *, version=2, pid=0, tid=0, header=SYSTEM, width=8, counters=0):
    rest = struct.pack("<q", ticks) if header is PERFINFO else struct.pack("<IIq", tid, pid, ticks)
    rest += bytes(8 * (counters + (header is SYSTEM))) + payload
    return padded(struct.pack("<HBBHBB", version | counters << 8, header[width], 0xC0, 8 + len(rest), opcode, group)
                  + rest)


def packed(data):
    """As XPRESS, with literals alone."""
    return b"".join(bytes(4) + data[at:at + 32] for at in range(0, len(data), 32))


def buffer(records, cpu=0, *, sequence=0, flags=0, kind=0, size=BUFFER_BYTES, compressed=False):
    body = b"".join(records)
    used = 72 + len(body)
    body = packed(body) if compressed else body.ljust(size - 72, b"\xff")
    return struct.pack("<II16xq8xH2xIIHH16x", 72 + len(body), used, sequence, cpu, 3, used,
                       flags | 0x20 | 0x40 * compressed, kind) + body


def header(ticks=0, *, cpus=2, mode=1, clock=1, frequency=10_000_000, mhz=2000, lost=0, build=19041, buffers=0,
           start=WALL_START, boot=WALL_START - 10 ** 9, seconds=0, size=BUFFER_BYTES):
    end = seconds and start + seconds * 10 ** 7
    payload = struct.pack("<IBBHIIqIIIIIIII192xqqqII", size, 10, 0, 0, build, cpus, end,
                          156250, 0, mode, buffers, 1, 8, lost, mhz, boot, frequency, start, clock, 0)
    return buffer([kernel(ticks, 0, 0, payload + wide("session") + wide("t.etl"))], kind=4, size=size)


def process(ticks, opcode, pid, name, status=0, key=None, session=1):
    user = bytes(16) + bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0])
    numbers = struct.pack("<QIIIIQI", key or pid, pid, 4, session, status, 0, 0)
    return kernel(ticks, 3, opcode, numbers + user + name + b"\0" + wide("run it"), version=4)


def thread(ticks, opcode, pid, tid, name=""):
    return kernel(ticks, 5, opcode, struct.pack("<II48xQIB3x", pid, tid, 4096, 0, 8) + wide(name), version=3)


def image(ticks, opcode, pid, start, path, size=0x10000):
    return kernel(ticks, 0x14, opcode, struct.pack("<QQI36x", start, size, pid) + wide(path), version=3)


def sample(ticks, tid, address, flags=0):
    return kernel(ticks, 0x0F, 46, struct.pack("<QIHBx", address, tid, 1, flags), header=PERFINFO)


def walk(ticks, event_ticks, pid, tid, *addresses, opcode=32):
    return kernel(ticks, 0x18, opcode, struct.pack(f"<qII{len(addresses)}Q", event_ticks, pid, tid, *addresses),
                  header=PERFINFO)


def switch(ticks, prev, next, state=5, reason=6, priority=8):
    return kernel(ticks, 5, 36, struct.pack("<IIBB2xBxBx8x", next, prev, priority, priority, reason, state),
                  header=PERFINFO)


def ready(ticks, wakee, flags=0, **header):
    return kernel(ticks, 5, 50, struct.pack("<I2xBx", wakee, flags), **header)
