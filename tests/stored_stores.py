"""Stores that earlier formats wrote, with the project that they are of. Never change one: add the next."""

import shutil

from projects import REPOSITORY

STORED = REPOSITORY / "tests" / "stored"
VERSIONS = sorted(int(folder.name.removeprefix("store-")) for folder in STORED.glob("store-*"))


def with_store(project, version):
    shutil.copytree(STORED / "project", project.root, dirs_exist_ok=True)
    shutil.copytree(STORED / f"store-{version}", project.root / ".testcarve")
    return project
