#!/usr/bin/env python3
"""Adds up the values of each run of equal keys. It can serve as a combiner too."""

import sys
from itertools import groupby

records = (line.split(b"\t") for line in sys.stdin.buffer)
for word, group in groupby(records, key=lambda record: record[0]):
    sys.stdout.buffer.write(b"%s\t%d\n" % (word, sum(int(count) for _, count in group)))
