"""Writes, in the current directory, small files that misstate a length or what a block holds."""

import ctypes
import struct
import zlib
from pathlib import Path

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.restype = ctypes.c_uint64
XXH3.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
XXH32 = ctypes.CDLL("libxxhash.so.0").XXH32
XXH32.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint]

GIB = 1 << 30
VARINT_GIB = b"\x80\x80\x80\x80\4"
RECORD = b"\1k\1v"


def zstd_frame(blocks: list[tuple[int, int, bytes]], claim: int | None = None) -> bytes:
    """Each block is its kind (0 for plain bytes, 1 for one repeated), its size and its content."""
    frame = b"\x28\xb5\x2f\xfd"
    frame += b"\0\x38" if claim is None else b"\xc0\x38" + struct.pack("<Q", claim)
    for number, (kind, size, content) in enumerate(blocks, 1):
        frame += (size << 3 | kind << 1 | (number == len(blocks))).to_bytes(3, "little") + content
    return frame


def zstd_of(plain: bytes, claim: int | None = None) -> bytes:
    return zstd_frame([(0, len(plain), plain)], claim)


GIB_OF_ZEROS = zstd_frame([(1, 1 << 17, b"\0")] * (GIB >> 17))


def rec_frame(kind: bytes, payload: bytes, codec: int, plain: int, stored: int) -> bytes:
    """With the right checksums, so that only the sizes are at fault."""
    last = kind == b"E"
    head = struct.pack("<cBHIIIII", kind, codec, 0, not last, plain, stored, last, 0)
    hashed = XXH3(head, len(head))
    checksum = XXH3(payload, len(payload)) ^ hashed
    return head[:2] + struct.pack("<H20sQ", hashed & 0xFFFF, head[4:], checksum) + payload


def rec(codec: int, plain: int, payload: bytes, stored: int = 0) -> bytes:
    data = b"\x89MRK\r\n\x1a\n" + rec_frame(b"H", b"", 0, 0, 0)
    data += rec_frame(b"B", payload, codec, plain, stored or len(payload))
    return data + rec_frame(b"E", struct.pack("<QQQ", 1, 1, len(data) + 56), 0, 24, 24)


def vint(number: int) -> bytes:
    return bytes([number]) if number < 128 else b"\x8c" + struct.pack(">I", number)


def sized(data: bytes) -> bytes:
    return vint(len(data)) + data


TEXT = sized(b"org.apache.hadoop.io.Text")
MARKER = bytes(range(16))


def seq(body: bytes, codec: bytes = b"", blocks: bool = False, metadata: int = 0) -> bytes:
    name = sized(b"org.apache.hadoop.io.compress." + codec + b"Codec") if codec else b""
    flags = bytes([bool(codec), blocks])
    return b"SEQ\6" + 2 * TEXT + flags + name + struct.pack(">I", metadata) + MARKER + body


def seq_value(codec: bytes, value: bytes) -> bytes:
    return seq(struct.pack(">II", 2 + len(value), 2) + b"\1k" + value, codec)


def seq_block(count: int = 1, **parts: bytes) -> bytes:
    honest = {"key_sizes": b"\2", "keys": b"\1k", "value_sizes": b"\2", "values": b"\1v"}
    body = b"".join(parts.get(name, sized(zstd_of(plain))) for name, plain in honest.items())
    return seq(b"\xff" * 4 + MARKER + vint(count) + body, b"ZStandard", blocks=True)


def lz4_frame(claim: int, block_size: int) -> bytes:
    descriptor = b"\x68\x70" + struct.pack("<Q", claim)
    check = bytes([XXH32(descriptor, len(descriptor), 0) >> 8 & 0xFF])
    block = struct.pack("<I", 1 << 31 | block_size) + b"k\tv\n"
    return b"\x04\x22\x4d\x18" + descriptor + check + block + bytes(4)


def gzip(claim: int) -> bytes:
    return zlib.compress(b"k\tv\n", wbits=31)[:-4] + struct.pack("<I", claim)


def bgzf(claim: int) -> bytes:
    body = gzip(claim)[10:]
    head = bytes.fromhex("1f8b08040000000000ff060042430200")
    end = head + b"\x1b\0\3" + bytes(9)
    return head + struct.pack("<H", 17 + len(body)) + body + end


# What the same builders make when they tell the truth: the record k, v.
HONEST = {
    "rec": rec(0, 4, RECORD),
    "seq-block": seq_block(),
    "seq-value": seq_value(b"Snappy", struct.pack(">II", 2, 4) + b"\2\4\1v"),
    "gzip": gzip(4),
    "bgzf": bgzf(4),
    "zstd": zstd_of(b"k\tv\n", 4),
    "lz4": lz4_frame(4, 4),
}

LIES = {
    "rec-stored-size": rec(0, GIB, RECORD, stored=GIB),
    "rec-past-the-limit": rec(0, 3 * GIB, RECORD, stored=3 * GIB),
    "rec-key-size": rec(0, 8, VARINT_GIB + b"k\1v"),
    "rec-zlib-holds-less": rec(1, GIB, zlib.compress(RECORD)),
    "rec-zstd-holds-less": rec(2, GIB, zstd_of(RECORD)),
    "rec-zstd-agrees": rec(2, GIB, zstd_of(RECORD, GIB)),
    "rec-zstd-holds-more": rec(2, 1 << 16, GIB_OF_ZEROS),
    "rec-lz4-holds-less": rec(3, GIB, b"\x40" + RECORD),
    "seq-metadata": seq(b"", metadata=GIB),
    "seq-record-size": seq(struct.pack(">II", GIB, 2) + RECORD),
    "seq-past-the-limit": seq(struct.pack(">II", 3 * GIB, 2) + RECORD),
    "seq-text-size": seq(struct.pack(">II", 8, 2) + b"\1k" + vint(GIB) + b"v"),
    "seq-block-count": seq_block(count=GIB),
    "seq-block-part-size": seq_block(values=vint(GIB)),
    "seq-block-value-size": seq_block(value_sizes=sized(zstd_of(vint(GIB)))),
    "seq-block-more-sizes": seq_block(key_sizes=sized(GIB_OF_ZEROS)),
    "seq-block-more-values": seq_block(values=sized(GIB_OF_ZEROS)),
    "seq-snappy-frame": seq_value(b"Snappy", struct.pack(">II", GIB, 4) + b"\2\4\1v"),
    "seq-snappy-chunk": seq_value(b"Snappy", struct.pack(">II", 2, GIB) + b"\2\4\1v"),
    "seq-snappy-block": seq_value(b"Snappy", struct.pack(">II", GIB, 8) + VARINT_GIB + b"\4\1v"),
    "seq-lz4-frame": seq_value(b"Lz4", struct.pack(">II", GIB, 3) + b"\x20\1v"),
    "gzip-size": gzip(GIB),
    "bgzf-size": bgzf(GIB),
    "zstd-size": zstd_of(b"k\tv\n", GIB),
    "zstd-window": zstd_of(b"k\tv\n").replace(b"\0\x38", b"\0\xa0", 1),
    "lz4-size": lz4_frame(GIB, 4),
    "lz4-block-size": lz4_frame(4, GIB),
}

for directory, files in ("honest", HONEST), ("lies", LIES):
    Path(directory).mkdir()
    for file_name, content in files.items():
        Path(directory, file_name).write_bytes(content)
