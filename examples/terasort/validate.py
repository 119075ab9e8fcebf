#!/usr/bin/env python3
"""validate.py INPUT PART...: the parts hold the input's records, in order of key."""

import sys
import zlib
from collections.abc import Iterator

RECORD_BYTES = 100
KEY_BYTES = 10


def records(paths: list[str]) -> Iterator[bytes]:
    for path in paths:
        with open(path, "rb") as file:
            while record := file.read(RECORD_BYTES):
                yield record


count = checksum = 0
previous = b""
for record in records(sys.argv[2:]):
    count += 1
    checksum += zlib.crc32(record)
    if record[:KEY_BYTES] < previous:
        sys.exit(f"record {count} is out of order")
    previous = record[:KEY_BYTES]

if checksum != sum(map(zlib.crc32, records(sys.argv[1:2]))):
    sys.exit("the parts do not hold the same records as the input")
print(f"{count} records in order, checksum {checksum:x}")
