"""Writes what the request tests of a module share: the fixtures, or a base class, that start the service."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import Scope, import_lines
from testcarve.languages.python.services.outgoing import outside_world
from testcarve.languages.python.services.plain_clients import plain_client
from testcarve.languages.python.services.throwaways import throwaway_database
from testcarve.model.services import Service
from testcarve.model.values import Build, Items, Known, Named, Table, Temp, walk

BASE_CLASS = "ServiceTestCase"

_OWN_NAMES = ("db", "client", "outside", "response", "session", "Database", "Client", "Outside", BASE_CLASS)


class _Step(NamedTuple):
    text: str
    bind: str = ""
    is_context: bool = False  # that lasts for the whole test


class _Stage(NamedTuple):
    name: str
    steps: list[_Step]


def share_setup(service: Service, scope: Scope) -> None:
    """Once for a module. Django's own classes and fixtures need none of it."""
    if service.client == "django" or "setup" in scope.helpers:
        return
    scope.reserve(*_OWN_NAMES, *(["app"] if isinstance(service.app, Build) else []))
    tests_own, expressions = scope.local_imports, Expressions(scope)
    scope.local_imports = None
    around = [_environment(service, expressions)] if service.variables else []
    guards = [*around, *([f"{throwaway_database(service, scope)}()"] if service.driver else [])]
    if service.guards_import and not service.is_fresh and guards:
        scope.import_guard = ", ".join(guards)
    makers: dict[str, Callable[[Service, Expressions], Iterator[_Step]]] = {
        **({"db": _database} if service.driver else {}),
        **({"outside": _outside} if service.clients else {}),
        "client": _client,
    }
    stages = [_stage(name, make, service, expressions) for name, make in makers.items()]
    stages[0].steps[:0] = [_Step(text, is_context=True) for text in around]
    write = _as_fixtures if scope.style.framework == "pytest" else _as_base_class
    text = write(stages, service, scope)
    scope.helpers["setup"] = text
    scope.local_imports = tests_own


def _stage(
    name: str, make: Callable[[Service, Expressions], Iterator[_Step]], service: Service, expressions: Expressions
) -> _Stage:
    """A service that is imported anew is imported where it is first needed, by when its database is a throwaway."""
    scope = expressions.scope
    scope.local_imports = set() if service.is_fresh else None
    steps = list(make(service, expressions))
    at = 1 if name == "db" else 0
    steps[at:at] = map(_Step, import_lines(scope.local_imports or ()))
    scope.local_imports = None
    return _Stage(name, steps)


def _environment(service: Service, expressions: Expressions) -> str:
    scope = expressions.scope
    scope.helpers["ENVIRONMENT"] = f"ENVIRONMENT = {expressions.write(Table(service.variables))}"
    return f"{scope.use('unittest.mock:patch')}.dict({expressions.name('os:.environ')}, ENVIRONMENT)"


def _database(service: Service, expressions: Expressions) -> Iterator[_Step]:
    schema, scope = service.schema, expressions.scope
    yield _Step(f"{throwaway_database(service, scope)}()", "db", is_context=True)
    if isinstance(schema, Named):
        yield _Step(f"{expressions.write(schema)}.create_all(db.engine)")
    elif isinstance(schema, Known):
        yield _Step(f"db.run({scope.project_file(str(schema.args[0]))}.read_text(encoding='utf-8'))")
    elif isinstance(schema, Items):
        script = ";\n\n".join(map(str, schema.items)) + ";\n"
        is_plain = (
            '"""' not in script and "\\" not in script and script.replace("\n", "").replace("\t", "").isprintable()
        )
        scope.helpers["SCHEMA"] = f'SCHEMA = """\n{script}"""' if is_plain else f"SCHEMA = {script!r}"
        yield _Step("db.run(SCHEMA)")


def _outside(service: Service, expressions: Expressions) -> Iterator[_Step]:
    yield _Step(f"{outside_world(service, expressions.scope)}()", "outside", is_context=True)


def _client(service: Service, expressions: Expressions) -> Iterator[_Step]:
    app = expressions.write(service.app)
    if isinstance(service.app, Build):
        yield _Step(app, app := "app")
    if service.client == "flask":
        yield _Step(f"{app}.config.update({expressions.arguments((), service.options)})")
    if isinstance(service.schema, Build):
        making = expressions.write(service.schema)
        yield _Step(f"with {app}.app_context():\n    {making}" if service.client == "flask" else making)
    if service.client == "flask":
        yield _Step(f"{app}.test_client()", "client")
    elif service.client == "starlette":
        library = dict(service.options).get("library", "starlette")
        made = f"{expressions.name(f'{library}.testclient:TestClient')}({app}, follow_redirects=False)"
        yield _Step(made, "client", is_context=service.starts_up)
    else:
        yield _Step(f"{plain_client(service.client, expressions.scope)}({app})", "client")


def _needs_temp(service: Service) -> bool:
    return any(isinstance(part, Temp) for part in walk((service.app, service.schema)))


def _as_fixtures(stages: list[_Stage], service: Service, scope: Scope) -> str:
    before = [scope.helper("fresh_modules")] if service.is_fresh else []
    fixtures = []
    for name, steps in stages:
        parameters = [*before, *(["tmp_path"] if name == "client" and _needs_temp(service) else [])]
        lines, depth = [f"@{scope.use('pytest:')}.fixture", f"def {name}({', '.join(parameters)}):"], 1
        for step in steps:
            text = f"{step.bind} = {step.text}" if step.bind else step.text
            if step.is_context:
                text = f"with {step.text}{f' as {step.bind}' if step.bind else ''}:"
            elif step.bind == name and step is steps[-1]:
                name = step.text
                break
            lines += ["    " * depth + part for part in text.split("\n")]
            depth += step.is_context
        fixtures.append("\n".join([*lines, f"{'    ' * depth}{'yield' if depth > 1 else 'return'} {name}"]))
        before = [name]
    return "\n\n\n".join(fixtures)


def _as_base_class(stages: list[_Stage], service: Service, scope: Scope) -> str:
    use = scope.use
    lines = [f"stack = {use('contextlib:ExitStack')}()", "self.addCleanup(stack.close)"]
    if _needs_temp(service):
        lines.append(f"tmp_path = {use('pathlib:Path')}(stack.enter_context({use('tempfile:TemporaryDirectory')}()))")
    if service.is_fresh:
        lines.append(f"stack.enter_context({scope.helper('fresh_modules')}())")
    for name, steps in stages:
        for step in steps:
            text = f"stack.enter_context({step.text})" if step.is_context else step.text
            targets = (
                [f"self.{name}", name][: 1 + (name == "db" and len(steps) > 1)] if step.bind == name else [step.bind]
            )
            lines += " = ".join([*filter(None, targets), text]).split("\n")
    body = "\n".join(f"        {line}" for line in lines)
    return f"class {BASE_CLASS}({use('unittest:')}.TestCase):\n    def setUp(self):\n{body}"
