"""`key=value` settings, as typed in agent names and on the command line."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from rsma_gym.core import InputError

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}
_BEFORE_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")


def parse_value(text: str) -> Any:
    """A Python literal, a word such as `true` or `inf`, or else the text itself."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def as_typed(value: object) -> str:
    """How to write a value so that `parse_value` gives it back. Text needs quotes where it looks like anything else."""
    return repr(value) if isinstance(value, str) and parse_value(value) != value else str(value)


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise InputError(f"the setting {pair!r} is not understood; write key=value")
        if key in settings:
            raise InputError(f"{key} is set twice; keep one")
        settings[key] = parse_value(value)
    return settings


def parse_agent(text: str) -> tuple[str, dict[str, Any]]:
    """Split `NAME[,key=value...]`. A value, or a file's name, may hold commas of its own."""
    name, *pairs = _BEFORE_SETTING.split(text)
    return name.strip(), parse_settings(pairs)
