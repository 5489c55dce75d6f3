import os

import pytest

from testcarve.workflows import parallel


@pytest.mark.parametrize(("quota", "cores"), [(None, 64), ("max 100000\n", 64), ("150000 100000\n", 2)])
def test_every_core_is_used_within_a_container_s_quota(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setattr(parallel, "_QUOTA", tmp_path / "cpu.max")
    if quota:
        (tmp_path / "cpu.max").write_text(quota)

    assert parallel.cores() == cores
