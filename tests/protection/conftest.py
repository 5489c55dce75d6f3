from interpreters import each_project, interpreter  # noqa: F401
