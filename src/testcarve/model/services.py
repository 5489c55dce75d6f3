"""How a test starts a service, and what it knows of the service's data."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from testcarve.model.trace import Pairs
from testcarve.model.values import Value

Kind: TypeAlias = Literal["", "boolean", "date", "datetime", "instant", "decimal", "duration", "json", "time", "uuid"]


class Field(Struct, frozen=True):
    """A column, as a model has it. An `instant` is a datetime with a zone."""

    column: str
    name: str
    kind: Kind = ""
    default: Value | UnsetType = UNSET  # where it is known and simple
    is_counted: bool = False  # the database numbers it
    is_stamped: bool = False  # saving overwrites it with the time
    link: str = ""  # the table that it refers to, where the model takes the other row itself
    link_column: str = ""
    link_name: str = ""  # the name under which it takes the other row's key instead


class Model(Struct, frozen=True):
    """A table, and the class that stands for it if there is one."""

    table: str
    fields: tuple[Field, ...]
    key: tuple[str, ...] = ()  # the names of fields
    name: str = ""
    manager: str = ""
    parents: tuple[str, ...] = ()  # tables that hold the rest of its rows, under the same key
    natural_key: tuple[str, ...] = ()
    seeded: tuple[Pairs, ...] = ()  # by column, the rows that a new database has already
    joins: tuple[str, str, str] | None = None  # if it only links rows: its two fields, and the first one's collection


class Service(Struct, frozen=True):
    """What all the request tests of one application share."""

    client: str  # the test client, by a name that the language knows
    name: str
    app: Value = None  # a name, or the call that makes it
    driver: str = ""  # how the application reaches its database, if it has one
    engine: str = ""  # of the throwaway database
    schema: Value = None  # what makes the tables: a name, a project's file, or the statements
    models: tuple[Model, ...] = ()
    users: str = ""  # the table of those who can sign in
    variables: Pairs = ()  # of the environment
    options: Pairs = ()  # for the application's own settings
    guards_import: bool = False  # importing it already needs the variables or a database
    starts_up: bool = True  # its start-up and shut-down hooks are run
    is_fresh: bool = False  # each test imports it anew, because of what it keeps in memory
    clients: tuple[str, ...] = ()  # the libraries through which it calls other servers

    def model(self, table: str) -> Model | None:
        return next((model for model in self.models if model.table.lower() == table.lower()), None)
