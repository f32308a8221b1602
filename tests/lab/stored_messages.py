"""What is left of a test's messages in journals and exports, read without amqtop's help."""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MAGIC = b"\0\0\0\x1c\x02WRITE BATCH"
HEAD = 28
ADD, REMOVE, REWRITTEN = 1, 2, 16
LABEL = re.compile(rb"(?:topic://)?[\w.]+/mq-[ab]/\d+(?= )")


class Batch(NamedTuple):
    offset: int
    records: bytes


class StoredMessages(NamedTuple):
    """Labels, as in split_brain.py."""
    present: set[str]
    acknowledged: set[str]  # on a queue, outside any transaction


def batches(path: Path) -> Iterator[Batch]:
    """Those whose checksum holds, wherever they are."""
    data = path.read_bytes()
    for found in re.finditer(re.escape(MAGIC), data):
        start = found.start() + HEAD
        length, checksum = struct.unpack(">IQ", data[found.end():start].ljust(12, b"\xff"))
        if zlib.adler32(data[start:start + length]) == checksum:
            yield Batch(found.start(), data[start:start + length])


def compaction_files(directory: Path) -> list[Path]:
    """The journal files below `directory` that ack compaction began."""
    return [path for path in directory.rglob("db-*.log")
            if path.read_bytes()[HEAD + 5:HEAD + 6] == bytes([REWRITTEN])]


def stored_messages_in(directory: Path) -> StoredMessages:
    """Of every journal file and export below `directory`."""
    labels, acks = {}, set()
    for path in directory.rglob("db-*.log"):
        for kind, fields in (record for batch in batches(path) for record in _records(batch)):
            if kind == ADD and (found := LABEL.search(fields[4])):
                labels[fields[2], fields[3]] = found[0].decode()
            elif kind == REMOVE and 1 not in fields and 5 not in fields:
                acks.add((fields[2], fields[3]))
    present = set(labels.values())
    for path in directory.rglob("*.jsonl"):
        texts = (json.loads(line).get("text", "") for line in path.read_text().splitlines())
        present.update(found[0].decode() for text in texts if (found := LABEL.match(text.encode())))
    return StoredMessages(present, {label for key, label in labels.items() if key in acks})


def _records(batch: Batch) -> Iterator[tuple[int, dict[int, bytes]]]:
    at = 0
    while at < len(batch.records):
        size, _, kind = struct.unpack_from(">IBB", batch.records, at)
        record = batch.records[at:at + size]
        yield kind, _fields(record, _varint(record, 6)[1])
        at += size


def _fields(record: bytes, at: int) -> dict[int, bytes]:
    """Those that have a length."""
    fields = {}
    while at < len(record):
        tag, at = _varint(record, at)
        value, at = _varint(record, at)
        if tag & 7 == 2:
            fields[tag >> 3] = record[at:at + value]
            at += value
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at
