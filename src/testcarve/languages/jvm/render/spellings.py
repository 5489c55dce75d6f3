"""The library values that a test can spell, by the `kind` that the agent's `Spellings` gives each."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from testcarve.languages.jvm.render.calls import Argument, Calls
from testcarve.languages.jvm.render.program import Expression, Field, Literal, UnwritableError
from testcarve.languages.jvm.types import STRING, Type
from testcarve.model.values import Known, Value

_TEXT, _SEQUENCE, _ANY = "Ljava/lang/String;", "Ljava/lang/CharSequence;", "Ljava/lang/Object;"
_TIMES = """
    Duration Instant LocalDate LocalDateTime LocalTime MonthDay OffsetDateTime OffsetTime Period Year YearMonth
    ZonedDateTime
"""
_JODA = """
    money.Money money.BigMoney time.DateTime time.Duration time.Instant time.LocalDate time.LocalDateTime
    time.LocalTime
"""
_NEW = """
    java.math.BigDecimal java.math.BigInteger java.math.MathContext java.io.File java.io.StringReader
    java.lang.StringBuilder java.lang.StringBuffer kotlin.text.Regex
"""

# The call that takes its arguments. One without an owner is of the class itself.
_MAKERS = {
    **{f"java.time.{name}": f"parse({_SEQUENCE})" for name in _TIMES.split()},
    **{f"org.joda.{name}": f"parse({_TEXT})" for name in _JODA.split()},
    **{f"java.sql.{name}": f"valueOf({_TEXT})" for name in ("Date", "Time", "Timestamp")},
    **dict.fromkeys(_NEW.split(), f"<init>({_TEXT})"),
    "java.io.ByteArrayInputStream": "<init>([B)",
    "java.net.URI": f"create({_TEXT})",
    "java.nio.charset.Charset": f"forName({_TEXT})",
    "java.time.ZoneOffset": f"of({_TEXT})",
    "java.time.ZoneRegion": f"java/time/ZoneId.of({_TEXT})",
    "java.util.Currency": f"getInstance({_TEXT})",
    "java.util.Date": "from(Ljava/time/Instant;)",
    "java.util.Locale": f"forLanguageTag({_TEXT})",
    "java.util.Optional": f"of({_ANY})",
    "java.util.OptionalDouble": "of(D)",
    "java.util.OptionalInt": "of(I)",
    "java.util.OptionalLong": "of(J)",
    "java.util.UUID": f"fromString({_TEXT})",
    "java.util.concurrent.CompletableFuture": f"completedFuture({_ANY})",
    "java.util.concurrent.atomic.AtomicBoolean": "<init>(Z)",
    "java.util.concurrent.atomic.AtomicInteger": "<init>(I)",
    "java.util.concurrent.atomic.AtomicLong": "<init>(J)",
    "java.util.concurrent.atomic.AtomicReference": f"<init>({_ANY})",
    "java.util.regex.Pattern": f"compile({_TEXT}I)",
    "kotlin.Pair": f"<init>({_ANY * 2})",
    "kotlin.Triple": f"<init>({_ANY * 3})",
    "kotlin.ranges.IntRange": "<init>(II)",
    "org.javamoney.moneta.Money": f"of(Ljava/math/BigDecimal;{_TEXT})",
    "org.joda.money.CurrencyUnit": f"of({_TEXT})",
}
# Where the first argument is null or empty.
_EMPTY = {
    **{f"java.util.Optional{kind}": "empty()" for kind in ("", "Double", "Int", "Long")},
    **dict.fromkeys(("java.io.StringWriter", "java.io.ByteArrayOutputStream", "java.lang.StringBuilder"), "<init>()"),
}
_CONSTANTS = {
    ("java.math.BigDecimal", "0"): "java/math/BigDecimal.ZERO",
    ("java.time.ZoneOffset", "Z"): "java/time/ZoneOffset.UTC",
    ("java.nio.charset.Charset", "UTF-8"): "java/nio/charset/StandardCharsets.UTF_8",
}


def text(value: str) -> Literal:
    return Literal(STRING, "", value)


def spelt(known: Known, want: Type, calls: Calls, lower: Callable[[Value, Type], Expression]) -> Expression:
    kind, own, first = known.kind, known.kind.replace(".", "/"), known.args[0] if known.args else None
    args: Sequence[Argument] = [partial(lower, each) for each in known.args]
    if kind == "kotlin.Unit":
        return Field(Type(own), own, "INSTANCE", is_object=True)
    if isinstance(first, str) and (constant := _CONSTANTS.get((kind, first))):
        return Field(Type(own), *constant.split("."))  # type: ignore[arg-type]
    if kind == "java.time.LocalDate" and (date := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", str(first))):
        return calls.library(f"{own}.of(III)", *(partial(lower, int(part)) for part in date.groups()))
    if kind == "java.util.regex.Pattern" and known.args[1:] == (0,):
        return calls.library(f"{own}.compile({_TEXT})", args[0])
    is_blank = first is None or (not getattr(first, "latin1", first) and not kind.startswith("java.util."))
    maker = _EMPTY[kind] if kind in _EMPTY and is_blank else _MAKERS.get(kind)
    if maker is None:
        raise UnwritableError(f"its {kind.rpartition('.')[2]} cannot be written down")
    signature = maker if "." in maker else f"{own}.{maker}"
    return calls.library(signature, *([] if maker.endswith("()") else args), want=want)
