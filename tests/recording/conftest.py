import pytest

from interpreters import each_project, interpreter  # noqa: F401

pytest.register_assert_rewrite("recording.comparing")
