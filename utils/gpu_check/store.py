"""Keeps artifacts in a folder, with weights that several have in common stored once."""

import hashlib
import struct
from pathlib import Path

WEIGHTS_SECTION = b".opweave.weights\0"


def put(folder: Path, name: str, artifact: bytes) -> None:
    start, end = _find_weights(artifact)
    pieces = [artifact[:start], artifact[start:end], artifact[end:]]
    digests = [hashlib.sha256(piece).hexdigest() for piece in pieces]
    for digest, piece in zip(digests, pieces, strict=True):
        (folder / digest).write_bytes(piece)
    (folder / f"{name}.pieces").write_text("\n".join(digests))


def has(folder: Path, name: str) -> bool:
    return (folder / f"{name}.pieces").exists()


def get(folder: Path, name: str) -> bytes:
    digests = (folder / f"{name}.pieces").read_text().split()
    return b"".join((folder / digest).read_bytes() for digest in digests)


def _find_weights(elf: bytes) -> tuple[int, int]:
    table, entry_size, count, names = struct.unpack_from("<40xQ10xHHH", elf)
    # Of each section: where its name is, its offset and its size.
    sections = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    for name, offset, size in sections:
        if elf.startswith(WEIGHTS_SECTION, sections[names][1] + name):
            return offset, offset + size
    return 0, 0
