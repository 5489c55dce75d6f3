"""Reads the trace files of a folder or an archive from elsewhere. Nothing is extracted, and no link is followed."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from testcarve.model.errors import UsageError

_MOST_ENTRIES = 20_000
_CHUNK = 2**20
_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others are unpacked without a bound


class RefusedError(Exception):
    """Its text says what is wrong with the recording."""


class _Budget:
    """Counts what is really read, whatever an archive says of its sizes."""

    def __init__(self, megabytes: int) -> None:
        self._megabytes, self._bytes, self._entries = megabytes, 0, 0

    def read(self, file: IO[bytes], size: int) -> bytes:
        data = file.read(min(size, _CHUNK))
        self._bytes += len(data)
        if self._bytes > self._megabytes * 2**20:
            raise RefusedError(f"it holds more than {self._megabytes} MB, which is record.max_store_megabytes")
        return data

    def read_all(self, file: IO[bytes]) -> bytes:
        return b"".join(iter(lambda: self.read(file, _CHUNK), b""))

    def admit(self, name: str, is_plain: bool) -> None:
        self._entries += 1
        if self._entries > _MOST_ENTRIES:
            raise RefusedError(f"it has more than {_MOST_ENTRIES:,} files")
        if leads_outside(name):
            raise RefusedError(f"its entry {name!r} leads outside it")
        if not is_plain:
            raise RefusedError(f"its entry {name!r} is a link or a device")


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], budget: _Budget) -> None:
        self._file, self._budget = file, budget

    def read(self, size: int = _CHUNK, /) -> bytes:
        return self._budget.read(self._file, size)


def leads_outside(path: str) -> bool:
    return any(form.anchor or ".." in form.parts for form in (PurePosixPath(path), PureWindowsPath(path)))


def trace_files(source: Path, megabytes: int) -> Iterator[tuple[str, bytes]]:
    """The name and content of each `.jsonl` file. It may be one such file itself."""
    if not (source.is_dir() or source.is_file()):
        raise UsageError(f"--import {source} is no folder or file; name the one that the kit's --out wrote")
    budget = _Budget(megabytes)
    try:
        if source.is_dir():
            yield from _of_folder(source, budget)
        elif source.suffix == ".jsonl":
            with source.open("rb") as file:
                yield source.name, budget.read_all(file)
        else:
            with source.open("rb") as file:
                start = file.read(8)
            yield from _of_zip(source, budget) if start.startswith(b"PK") else _of_tar(source, start, budget)
    except _DAMAGE as error:
        is_denied = isinstance(error, PermissionError)
        advice = "traces belong to the user who recorded, so chown them" if is_denied else "copy it again"
        what = "read" if is_denied or source.is_dir() else "read as a tar or zip archive"
        raise RefusedError(f"it cannot be {what} ({error}); {advice}") from error


def _of_folder(source: Path, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    folders = [source]
    for folder in folders:
        for path in sorted(folder.iterdir()):
            name, mode = path.relative_to(source).as_posix(), path.lstat().st_mode
            budget.admit(name, stat.S_ISREG(mode) or stat.S_ISDIR(mode))
            if stat.S_ISDIR(mode):
                folders.append(path)
            elif name.endswith(".jsonl"):
                with open(path, "rb", opener=_without_following) as file:
                    yield name, budget.read_all(file)


def _without_following(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _of_zip(source: Path, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(source) as archive:
        for entry in archive.infolist():
            budget.admit(entry.filename, stat.S_IFMT(entry.external_attr >> 16) in (0, stat.S_IFREG, stat.S_IFDIR))
            if entry.filename.endswith(".jsonl"):
                if entry.compress_type not in _ZIP_METHODS:
                    raise RefusedError("it is compressed in an unusual way; use deflate, or tar")
                with archive.open(entry) as file:
                    yield entry.filename, budget.read_all(file)


def _of_tar(source: Path, start: bytes, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    unpack = next((unpack for magic, unpack in _COMPRESSED.items() if start.startswith(magic)), None)
    with unpack(source) if unpack else source.open("rb") as stream:
        with tarfile.open(fileobj=_Counted(stream, budget), mode="r|") as archive:
            for entry in archive:
                budget.admit(entry.name, entry.isdir() or (entry.isreg() and not entry.issparse()))
                if entry.name.endswith(".jsonl") and (file := archive.extractfile(entry)):
                    yield entry.name, file.read()
        budget.read_all(stream)  # the checksum comes last
