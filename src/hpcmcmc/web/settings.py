"""Reach into a TOML file's plain data, which may not be valid yet."""

from typing import Any, TypeAlias

Key: TypeAlias = tuple[str, ...]
Settings: TypeAlias = dict[str, Any]


def lookup(settings: Any, key: Key, default: Any = None) -> Any:
    for part in key:
        if not isinstance(settings, dict) or part not in settings:
            return default
        settings = settings[part]
    return settings


def section(settings: Settings, *key: str) -> Settings:
    found = lookup(settings, key)
    return found if isinstance(found, dict) else {}


def put(settings: Settings, key: Key, value: Any) -> None:
    """Set a key. None removes it, with any table that this leaves empty."""
    first, *rest = key
    if rest:
        below = section(settings, first)
        put(below, tuple(rest), value)
        value = below or None
    if value is None:
        settings.pop(first, None)
    else:
        settings[first] = value
