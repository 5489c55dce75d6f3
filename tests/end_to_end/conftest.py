from interpreters import each_project, interpreter

__all__ = ["each_project", "interpreter"]
