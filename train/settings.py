"""`--set KEY=VALUE`, checked against a recipe's typed settings."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import msgspec.inspect

from ..core.errors import TonegraphError

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def build_settings[S: msgspec.Struct](kind: type[S], values: Mapping[str, Any]) -> S:
    """Settings from defaults and `values`, which may be text as typed. Lists are separated by commas."""
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    converted = {}
    for key, value in values.items():
        if key not in fields:
            raise TonegraphError(f"there is no setting {key!r}: choose from {', '.join(fields)}")
        info = msgspec.inspect.type_info(fields[key].type)
        try:
            converted[key] = msgspec.convert(_parse(value, info), fields[key].type, strict=False)
            if isinstance(converted[key], float) and not math.isfinite(converted[key]):
                raise msgspec.ValidationError("Expected a finite number")
        except msgspec.ValidationError as error:
            choices = getattr(getattr(info, "item_type", info), "values", None)
            remedy = f"choose from {', '.join(map(str, choices))}" if choices else str(error).lower()
            raise TonegraphError(f"{key} cannot be {value!r}: {remedy}") from error
    try:
        return kind(**converted)
    except ValueError as error:
        raise TonegraphError(str(error)) from error


def _parse(value: object, info: msgspec.inspect.Type) -> object:
    if not isinstance(value, str):
        return value
    if isinstance(info, msgspec.inspect.CollectionType | msgspec.inspect.TupleType):
        item = getattr(info, "item_type", msgspec.inspect.AnyType())
        return [_parse(part.strip(), item) for part in value.split(",") if part.strip()]
    if isinstance(info, msgspec.inspect.BoolType):
        return _BOOLEANS.get(value.lower(), value)
    if isinstance(info, msgspec.inspect.UnionType) and info.includes_none and value.lower() == "none":
        return None
    if isinstance(info, msgspec.inspect.LiteralType):
        return next((choice for choice in info.values if str(choice).lower() == value.lower()), value)
    return "0" + value if value[:1] == "." and isinstance(info, msgspec.inspect.FloatType) else value
