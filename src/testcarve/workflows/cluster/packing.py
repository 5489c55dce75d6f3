"""The project as one archive, for a worker."""

import io
import os
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from testcarve.languages.javascript.confinement import CACHES, PACKAGES
from testcarve.project.temporary import temporary_folder
from testcarve.verify.scratch import copy_files


def packed(root: Path, files: Iterable[str], with_packages: bool) -> bytes:
    """What a scratch copy would hold. Node's packages lie in the project, and so can go along."""
    names, archive = sorted(files), io.BytesIO()
    with temporary_folder() as folder, tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        copy_files(root, names, folder / "project")
        tar.add(folder / "project", ".")
        for manifest in (Path(name) for name in names if with_packages and Path(name).name == "package.json"):
            for file, name in _entries(root, root / manifest.parent / PACKAGES, manifest.parent / PACKAGES):
                _add(tar, root, file, name)
    return archive.getvalue()


def unpack(archive: bytes, root: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        # Python has no filters before 3.11.4. The sender is trusted anyway: it sends pickles too.
        tar.extraction_filter = getattr(tarfile, "data_filter", lambda member, _: member)
        tar.extractall(root)


def _entries(root: Path, path: Path, name: Path) -> Iterator[tuple[Path, Path]]:
    """Files, and the links that stay in the project. A link that leaves it gives what it leads to."""
    if path.is_symlink() and path.resolve().is_relative_to(root):
        yield path, name
    elif path.is_dir():
        for child in (child for child in path.iterdir() if not child.name.startswith(CACHES)):
            is_inner_link = child.is_symlink() and child.resolve().is_relative_to(path.resolve().parent)
            yield from [(child, name / child.name)] if is_inner_link else _entries(root, child, name / child.name)
    elif path.is_file():
        yield path.resolve(), name


def _add(tar: tarfile.TarFile, root: Path, file: Path, name: Path) -> None:
    def relative(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if member.issym() and os.path.isabs(member.linkname):
            member.linkname = os.path.relpath(file.resolve(), (root / name).parent)
        return member

    tar.add(file, name.as_posix(), recursive=False, filter=relative)
