"""Checksums for the pages of a finished LMDB file, appended to the file itself.

LMDB trusts its pages, and a damaged one can kill the reader. Checking a whole file would make
opening slower as the cache grows, so the pages that a look-up will visit are checked just before
it. The layouts are those of MDB_page, MDB_node and MDB_meta in LMDB 0.9's mdb.c, on 64 bits.
"""

import os
import struct
import weakref
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.storage.files import Damaged

VERSION = 1
_MAGIC = b"hpcmcmc\0"
_FOOTER = struct.Struct("<8sIIQQ")  # magic, version, page size, pages, root page; then its CRC
_META = struct.Struct("<40xI84xQ8xQ")  # page size, root page, transaction
_HEADER = struct.Struct("<10xHH2x")  # flags, end of the node offsets
_NODE = struct.Struct("<IHH")  # a branch's child page (low and high part), key size
_BRANCH = 1
_BLOCK = 256  # pages read at a time
_REMEMBERED = 4096  # branch pages, of all files together
_branches: dict[tuple[object, int], tuple[list[bytes], list[int]]] = {}


def _checksums(data: bytes, size: int) -> bytes:
    view = memoryview(data)
    sums = [zlib.crc32(view[start : start + size]) for start in range(0, len(data), size)]
    return struct.pack(f"<{len(sums)}I", *sums)


def seal(path: Path) -> None:
    """Append a checksum for each page, and the footer. LMDB ignores both."""
    with path.open("r+b") as file:
        size, *first = _META.unpack(file.read(_META.size))
        file.seek(size)
        _, *second = _META.unpack(file.read(_META.size))
        root, _ = max(first, second, key=lambda meta: meta[1])
        file.seek(0)
        table = b"".join(_checksums(b, size) for b in iter(lambda: file.read(_BLOCK * size), b""))
        footer = _FOOTER.pack(_MAGIC, VERSION, size, len(table) // 4, root)
        file.write(table + footer + _checksums(footer, len(footer)))


class Pages:
    """A sealed file, read without LMDB."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self.length = os.fstat(self._descriptor).st_size
        tail = os.pread(self._descriptor, _FOOTER.size + 4, max(self.length - _FOOTER.size - 4, 0))
        footer = tail[: _FOOTER.size]
        if not footer.startswith(_MAGIC) or tail != footer + _checksums(footer, _FOOTER.size):
            raise Damaged("it is cut short, or is not a segment")
        _, version, self._size, self.count, self._root = _FOOTER.unpack(footer)
        if version > VERSION:
            message = f"This cache has format {version}, from a newer hpcmcmc. Upgrade to use it."
            raise InputError(Fault(message, file=str(path)))
        if self.length != self.count * (self._size + 4) + len(tail) or self._read(0, 2) is None:
            raise Damaged("its header or its length is wrong")
        self._token = object()  # stands for this file in `_branches` without keeping it open
        self._good_leaves = bytearray(self.count // 8 + 1)  # a bit for each page

    def unchanged(self) -> bool:
        """False once the file has been cut short or lost, when touching its map would be fatal."""
        try:
            return os.lseek(self._descriptor, 0, os.SEEK_END) == self.length
        except OSError:
            return False

    def all_good(self) -> bool:
        blocks = range(0, self.count, _BLOCK)
        return all(self._read(first, min(_BLOCK, self.count - first)) for first in blocks)

    def path_is_good(self, key: bytes) -> bool:
        """Whether every page from the root to the leaf where `key` belongs is as written."""
        number = self._root
        while True:
            if branch := _branches.get((self._token, number)):
                number = branch[1][bisect_right(branch[0], key, 1) - 1]
            elif self._good_leaves[number >> 3] & 1 << (number & 7):
                return True
            elif (page := self._read(number)) is None:
                return False
            elif _HEADER.unpack_from(page)[0] & _BRANCH:
                if len(_branches) >= _REMEMBERED:
                    _branches.clear()
                _branches[self._token, number] = _nodes(page)
            else:
                self._good_leaves[number >> 3] |= 1 << (number & 7)

    def good_keys(self, number: int | None = None) -> Iterator[bytes]:
        """In order, every key that can be reached through good pages alone."""
        if page := self._read(self._root if number is None else number):
            keys, children = _nodes(page)
            if _HEADER.unpack_from(page)[0] & _BRANCH:
                for child in children:
                    yield from self.good_keys(child)
            else:
                yield from keys

    def _read(self, first: int, count: int = 1) -> bytes | None:
        try:
            data = os.pread(self._descriptor, count * self._size, first * self._size)
            sums = os.pread(self._descriptor, 4 * count, self.count * self._size + 4 * first)
        except OSError:
            return None
        return data if data and _checksums(data, self._size) == sums else None


def _nodes(page: bytes) -> tuple[list[bytes], list[int]]:
    """A page's keys and, if it is a branch, the page below each. Its first key is then unused."""
    count = (_HEADER.unpack_from(page)[1] - _HEADER.size) // 2
    keys, children = [], []
    for offset in struct.unpack_from(f"<{count}H", page, _HEADER.size):
        low, high, size = _NODE.unpack_from(page, offset)
        keys.append(page[offset + _NODE.size : offset + _NODE.size + size])
        children.append(high << 32 | low)
    return keys, children
