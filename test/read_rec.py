"""Prints the keys of a record stream, following mr-format(5) and sharing no code with the tools."""

import ctypes
import struct
import sys
import zlib

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.restype = ctypes.c_uint64
XXH3.argtypes = [ctypes.c_char_p, ctypes.c_size_t]


def sized(data: bytes, at: int) -> tuple[bytes, int]:
    size = shift = 0
    while True:
        size |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return data[at : at + size], at + size


def read_stream(data: bytes, start: int) -> int:
    assert data[start : start + 8] == bytes.fromhex("894d524b0d0a1a0a")
    at, records, blocks = start + 8, 0, 0
    while True:
        kind, codec, check, count, plain, stored, number, _, checksum = struct.unpack_from(
            "<cBHIIIIIQ", data, at
        )
        head_hash = XXH3(data[at : at + 2] + b"\0\0" + data[at + 4 : at + 24], 24)
        payload = data[at + 32 : at + 32 + stored]
        at += 32 + stored
        assert (check, checksum) == (head_hash & 0xFFFF, XXH3(payload, stored) ^ head_hash)
        assert number == blocks
        if kind == b"E":
            assert struct.unpack("<QQQ", payload) == (records, blocks, at - start)
            return at
        if kind == b"B":
            payload = zlib.decompress(payload) if codec == 1 else payload
            position = 0
            for _ in range(count):
                key, position = sized(payload, position)
                position = sized(payload, position)[1]
                sys.stdout.buffer.write(key + b"\n")
            assert position == plain
            records += count
            blocks += 1


def main() -> None:
    data, at = sys.stdin.buffer.read(), 0
    while at < len(data):
        at = read_stream(data, at)


main()
