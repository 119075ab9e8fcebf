#!/usr/bin/env python3
"""Writes each word with the value 1. It works on bytes, so any encoding passes through."""

import sys

for line in sys.stdin.buffer:
    sys.stdout.buffer.writelines(word + b"\t1\n" for word in line.split())
