"""Writes message files from the manual alone, so that tests choose what they hold."""

import base64
import json
import secrets
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

KINDS = {"queue": 100, "topic": 101, "temp-queue": 102}


class Saved(NamedTuple):
    """A persistent text message."""
    destination: str  # queue://NAME
    text: str
    expiration: int = 0
    id: str = "ID:test-1:1:1:1"
    delay_ms: int = 0  # its AMQ_SCHEDULED_DELAY


def numbered(queue: str, count: int, size: int = 0) -> list[Saved]:
    return [Saved(f"queue://{queue}", f"message {n}".ljust(size), id=f"ID:test-1:1:1:{n}")
            for n in range(1, count + 1)]


def write_file(path: Path, messages: Sequence[Saved], notes: Sequence[Mapping[str, int]] = (),
               **header: object) -> Path:
    file_id = secrets.token_hex(16)
    records = [*({"text": m.text, "openwire": _frame(m)} for m in messages), *notes]
    lines = [_sealed("", {"format": "amqtop-messages", "version": 1, "finished": True,
                          "lines": 1 + len(records), "messages": len(messages),
                          "settled": len(messages), "id": file_id, "removes": True, **header})]
    lines += [_sealed(file_id, {"line": n, **record}) for n, record in enumerate(records, 2)]
    path.write_text("".join(lines))
    return path


def _sealed(file_id: str, members: Mapping[str, object]) -> str:
    rest = json.dumps(members)[1:]
    return f'{{"crc": "{zlib.crc32((file_id + rest).encode()):08x}", {rest}\n'


def _string(text: str) -> bytes:
    return struct.pack(">?H", True, len(text.encode())) + text.encode()


def _properties(message: Saved) -> bytes:
    if not message.delay_ms:
        return b"\0"
    name = b"AMQ_SCHEDULED_DELAY"
    entries = struct.pack(">iH", 1, len(name)) + name + struct.pack(">bq", 6, message.delay_ms)
    return struct.pack(">?i", True, len(entries)) + entries


def _frame(message: Saved) -> str:
    kind, name = message.destination.split("://")
    connection, session, number, sequence = message.id.rsplit(":", 3)
    producer = b"\1\x7b" + _string(connection) + struct.pack(">qq", int(number), int(session))
    identity = b"\1\x6e\0" + producer + struct.pack(">qq", int(sequence), 0)
    fields = (b"\x1c" + bytes(5) + producer + bytes([1, KINDS[kind]]) + _string(name) + bytes(2)
              + identity + bytes(7) + struct.pack(">?qbxq", True, message.expiration, 4, 1000)
              + bytes(2) + _properties(message) + bytes(37))
    return base64.b64encode(struct.pack(">i", len(fields)) + fields).decode()
