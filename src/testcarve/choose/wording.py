"""Turns code and messages into the words of a test's name."""

import re


def words(text: str) -> str:
    text = re.sub(r"\b(?:self|this|cls)\.", "", text)
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    text = text.replace("''", "empty").replace('""', "empty")
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<![\w)])-(?=\d)", "minus ", text).lower()).strip("_")
