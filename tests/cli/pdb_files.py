"""Builds Windows programs with their PDBs, and takes PDBs apart and puts them together again."""
import itertools
import random
import re
import struct
import subprocess
import uuid
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "symbols/windows"
MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
INFO, DBI = 1, 3


def run(*command, text=None):
    return subprocess.run([str(word) for word in command], input=text, stdout=subprocess.PIPE, text=True, check=True,
                          timeout=120).stdout


class Program:
    def __init__(self, folder, source, *flags, target="x86_64"):
        self.exe, self.pdb = folder / "App.exe", folder / "App.pdb"
        run("clang", f"--target={target}-pc-windows-msvc", "-std=c++17", "-fno-rtti", "-fno-exceptions", "-msse2",
            "-ffunction-sections", *flags, "-c", SOURCES / source, "-o", folder / "app.obj")
        run("lld-link", "/debug", "/nodefaultlib", "/entry:start", "/subsystem:console", "/force:unresolved",
            f"/map:{folder}/app.map", f"/out:{self.exe}", folder / "app.obj")
        image = self.exe.read_bytes()
        guid, age = struct.unpack_from("<16sI", image, image.index(b"RSDS") + 4)
        self.id = f"{uuid.UUID(bytes_le=guid).hex.upper()}{age:X}"
        self.build_id = f"App.pdb/{self.id}"
        listing = (folder / "app.map").read_text()
        self.code = range(0x1000, 0x1000 + int(re.search(r" 0001:0+ (\w+)H \.text", listing)[1], 16))
        public, _, static = listing.partition("Static symbols")
        self.publics, self.statics = ({name: 0x1000 + int(offset, 16)
                                       for offset, name in re.findall(r"^ 0001:(\w+) {5,}(\S+)", part, re.M)}
                                      for part in (public, static))


def words(data):
    return list(struct.unpack(f"<{len(data) // 4}I", data))


def read_streams(data):
    block_size, _, _, directory_size, _, list_block = struct.unpack_from("<6I", data, len(MAGIC))

    def gather(blocks, size):
        taken = itertools.islice(blocks, -(-size // block_size))
        return b"".join(data[block * block_size:][:block_size] for block in taken)[:size]

    directory = iter(words(gather(words(gather([list_block], block_size)), directory_size)))
    sizes = [next(directory) for _ in range(next(directory))]
    return [bytearray(gather(directory, size % 0xffffffff)) for size in sizes]


def write_streams(streams, block_size=4096):
    """Each stream's blocks are shuffled. The directory comes first, so that the file can be cut."""
    def count(size):
        return -(-size // block_size)

    directory_size = 4 * (1 + len(streams) + sum(count(len(stream)) for stream in streams))
    blocks = {}

    def scatter(data, first):
        numbers = random.Random(first).sample(range(first, first + count(len(data))), count(len(data)))
        blocks.update({number: data[i * block_size:][:block_size] for i, number in enumerate(numbers)})
        return struct.pack(f"<{len(numbers)}I", *numbers)

    list_count = count(4 * count(directory_size))
    start = 3 + list_count + count(directory_size)
    directory = struct.pack(f"<{1 + len(streams)}I", len(streams), *map(len, streams))
    directory += b"".join(scatter(stream, start + len(blocks)) for stream in streams)
    lists = scatter(scatter(directory, 3 + list_count), 3)
    blocks[0] = MAGIC + struct.pack("<5I", block_size, 1, len(blocks) + 3, directory_size, 0) + lists
    return b"".join(bytes(blocks.get(number, b"")).ljust(block_size, b"\0") for number in range(max(blocks) + 1))


def rearrange(streams, omap):
    """As an optimiser does after linking: `omap` has pairs of a new address and the old one."""
    dbi = streams[DBI]
    extras = len(dbi) - struct.unpack_from("<I", dbi, 48)[0]
    sections, = struct.unpack_from("<H", dbi, extras + 2 * 5)
    for position, stream in ((3, len(streams)), (5, len(streams) + 1), (10, sections)):
        struct.pack_into("<H", dbi, extras + 2 * position, stream)
    streams.append(b"".join(struct.pack("<II", *pair) for pair in omap))
    streams.append(struct.pack("<8sII24x", b".text", 0x100000, 0x1000))
