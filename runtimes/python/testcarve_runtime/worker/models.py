"""Describes the models of a service that has been loaded: Django's, or SQLAlchemy's."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.worker.modules import Modules
from testcarve_runtime.worker.survey import public_name
from testcarve_runtime.world import World

_MOST_SEEDED = 2000
_DJANGO_KINDS = {
    "BooleanField": "boolean", "DateField": "date", "DateTimeField": "datetime", "DecimalField": "decimal",
    "DurationField": "duration", "JSONField": "json", "TimeField": "time", "UUIDField": "uuid",
}  # fmt: skip
_PYTHON_KINDS = {
    "bool": "boolean", "date": "date", "datetime": "datetime", "Decimal": "decimal", "time": "time", "UUID": "uuid",
    "timedelta": "duration",
}  # fmt: skip


def describe(world: World, modules: Modules, is_django: bool) -> dict[str, Any]:
    return _django(world) if is_django else _sqlalchemy(modules) if "sqlalchemy" in sys.modules else {}


def _name(thing: Any, module: str, name: str) -> str:
    home = sys.modules.get(module)
    return (home and getattr(home, name, None) is thing and public_name(home, name, thing)) or ""


def _default(value: Any) -> dict[str, Any]:
    value = getattr(value, "value", value) if isinstance(value, str | int) else value  # a member of Choices
    return {"default": value} if value is None or type(value) in (bool, int, float, str) else {}


def _django(world: World) -> dict[str, Any]:
    apps, settings = import_module("django.apps").apps, import_module("django.conf").settings
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy and m._meta.managed]
    has_users = apps.is_installed("django.contrib.auth")
    return {
        "models": [_django_model(model, world, settings.USE_TZ) for model in models],
        "users": apps.get_model(settings.AUTH_USER_MODEL)._meta.db_table if has_users else "",
        "has_manifest": "Manifest" in getattr(settings, "STORAGES", {}).get("staticfiles", {}).get("BACKEND", ""),
        "engine": import_module("django.db").connection.vendor,
    }


def _django_model(model: Any, world: World, has_zones: bool) -> dict[str, Any]:
    meta, joins = model._meta, None
    name = f"{model.__module__}:{model.__qualname__}"
    if owner := meta.auto_created:
        field = next(field for field in owner._meta.local_many_to_many if field.remote_field.through is model)
        name = f"{owner.__module__}:{owner.__qualname__}.{field.name}.through"
        joins = field.m2m_field_name(), field.m2m_reverse_field_name(), field.name
    unique = [
        *meta.unique_together,
        *([field.name] for field in meta.concrete_fields if field.unique and field is not meta.pk),
    ]
    managers = [manager.name for manager in meta.managers]
    fields = [field for field in meta.concrete_fields if not getattr(field, "generated", False)]
    try:
        rows = list(model._base_manager.values_list(*(field.attname for field in fields))[:_MOST_SEEDED])
    except Exception:  # its migration has not been made
        rows = []
    columns = [field.column for field in fields]
    return {
        "table": meta.db_table,
        "name": name,
        "manager": "objects" if "objects" in managers else managers[0],
        "fields": [_django_field(field, has_zones) for field in fields],
        "key": [field.name for field in getattr(meta, "pk_fields", [meta.pk])],
        "parents": [parent._meta.db_table for parent in meta.get_parent_list()],
        "natural_key": unique[0] if unique else [],
        "seeded": [Snapshot(world, 500, reach=0).pairs(zip(columns, row, strict=True)) for row in rows],
        "joins": joins,
    }


def _django_field(field: Any, has_zones: bool) -> dict[str, Any]:
    stored = field
    while stored.is_relation:
        stored = stored.target_field
    kind = _DJANGO_KINDS.get(stored.get_internal_type(), "")
    is_inherited = field.is_relation and field.remote_field.parent_link
    facts = {
        "column": field.column,
        "name": field.name,
        "kind": "instant" if kind == "datetime" and has_zones else kind,
        "is_counted": field.get_internal_type().endswith("AutoField") or is_inherited,
        "is_stamped": bool(getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False)),
    }
    if field.is_relation and not is_inherited:
        target = field.target_field
        facts.update(link=field.related_model._meta.db_table, link_column=target.column, link_name=field.attname)
    return facts | ({} if callable(field.default) and field.has_default() else _default(field.get_default()))


def _sqlalchemy(modules: Modules) -> dict[str, Any]:
    schema, orm = import_module("sqlalchemy.sql.schema"), import_module("sqlalchemy.orm")
    things = [thing for thing in gc.get_objects() if issubclass(type(thing), schema.MetaData | orm.Mapper)]
    mappers = [m for m in things if isinstance(m, orm.Mapper) and not m.inherits and m.polymorphic_on is None]
    by_table = {mapper.local_table: mapper for mapper in mappers}
    every = sorted((thing for thing in things if isinstance(thing, schema.MetaData)), key=lambda m: -len(m.tables))
    # A library may have more tables than the project, as the dialect for PostgreSQL does.
    named = ((name, each.tables.values()) for each in every if each.tables for name in _names_of(each, modules))
    name, tables = next(named, (None, ()))
    return {"schema": name, "models": [_sqlalchemy_model(table, by_table.get(table)) for table in tables]}


def _names_of(metadata: Any, modules: Modules) -> Iterator[str]:
    """The variable itself, then the base of the models, then any model."""
    variables = [(home, name, thing) for home in modules.loaded() for name, thing in list(vars(home).items())]
    public = [(home, name, thing) for home, name, thing in variables if not name.startswith("_")]
    classes = [row for row in public if isinstance(row[2], type) and getattr(row[2], "metadata", None) is metadata]
    classes.sort(key=lambda row: (row[2].__module__ != row[0].__name__, hasattr(row[2], "__table__")))
    yield from (f"{home.__name__}:{name}" for home, name, thing in public if thing is metadata)
    yield from (
        f"{_name(cls, home.__name__, name)}.metadata" for home, name, cls in classes if _name(cls, home.__name__, name)
    )


def _sqlalchemy_model(table: Any, mapper: Any) -> dict[str, Any]:
    name = _name(mapper.class_, mapper.class_.__module__, mapper.class_.__name__) if mapper else ""
    attributes = {column: key for key, column in mapper.columns.items()} if name else {}
    name = name if all(column in attributes for column in table.columns) else ""
    names = {column: attributes[column] if name else column.key for column in table.columns}
    fields = [
        {
            "column": column.name,
            "name": names[column],
            "kind": _sqlalchemy_kind(column.type),
            "is_counted": column is table.autoincrement_column,
        }
        | _default(column.default.arg if column.default is not None and column.default.is_scalar else _unset(column))
        for column in table.columns
        if column.computed is None
    ]
    return {"table": table.name, "name": name, "fields": fields, "key": [names[each] for each in table.primary_key]}


def _unset(column: Any) -> Any:
    return None if column.default is None and column.server_default is None else ...


def _sqlalchemy_kind(stored: Any) -> str:
    stored = getattr(stored, "impl_instance", stored)
    if isinstance(stored, import_module("sqlalchemy").JSON):
        return "json"
    try:
        return _PYTHON_KINDS.get(stored.python_type.__name__, "")
    except NotImplementedError:
        return ""
