"""What `testcarve test` tells of a project's tests."""


def results(project, *arguments, status=0, **variables):
    """By id."""
    return {each["id"]: each for each in project.json("test", *arguments, status=status, **variables)["results"]}


def statuses(project, *arguments, status=0, **variables):
    """By what follows the path in an id; by the path for a file that does not load."""
    found = results(project, *arguments, status=status, **variables)
    return {id.partition("::")[2] or id: each["status"] for id, each in found.items()}


def ran(project, *arguments, status=0, **variables):
    """The statuses of `--affected`, less the cached passes."""
    found = statuses(project, "--affected", *arguments, status=status, **variables)
    return {name: each for name, each in found.items() if each != "cached-pass"}
