"""Strict models for what users type, with errors that name the key and the fix."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from twinloop.core.errors import InputError
from twinloop.core.names import choices

MAX_PROBLEMS_SHOWN = 5


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_letter_case(cls, data: Any) -> Any:
        """Keys and fixed choices only: names and paths stay as they were typed."""
        if not isinstance(data, dict):
            return data
        spelt: dict[Any, Any] = {}
        for typed, value in data.items():
            key = _spelling(typed, cls.model_fields)
            if key in spelt:
                raise ValueError(f"the key '{key}' is given twice")
            field = cls.model_fields.get(key)
            spelt[key] = _spelling(value, _fixed_choices(field.annotation)) if field else value
        return spelt


def _spelling(typed: Any, names: Iterable[str]) -> Any:
    if not isinstance(typed, str):
        return typed
    return next((name for name in names if name.lower() == typed.lower()), typed)


def _fixed_choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for inner in get_args(annotation) for choice in _fixed_choices(inner)]


S = TypeVar("S", bound=Schema)


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError(f"this twinloop reads version 1, not {version}; upgrade twinloop")
    return version


FormatVersion1 = Annotated[int, AfterValidator(_known_version)]


def validate(schema: type[S], data: object, source: str) -> S:
    """`source` starts the message, as in "The rig file rig.toml"."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        # A newer format explains every other complaint, so it is reported alone.
        problems = [p for p in error.errors() if p["loc"] == ("format_version",)] or error.errors()
        listed = " ".join(_explain(schema, p) for p in problems[:MAX_PROBLEMS_SHOWN])
        raise InputError(f"{source} cannot be used. {listed}") from error


def _explain(schema: type[Schema], problem: ErrorDetails) -> str:
    *parents, last = problem["loc"] or ("",)
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"Unknown key '{key}'. {choices(str(last), _keys_under(schema, parents))}"
    if problem["type"] == "missing":
        return f"The key '{key}' is missing; add it."
    if problem["type"] == "value_error":
        reason = problem["msg"].removeprefix("Value error, ")
        return f"'{key}': {reason}." if key else f"{reason}."
    message = problem["msg"][0].lower() + problem["msg"][1:]
    return f"'{key}' is {problem['input']!r:.40}: {message}."


def _keys_under(annotation: Any, location: Sequence[str | int]) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        for index, part in enumerate(location):
            if isinstance(part, str) and part in fields:
                return _keys_under(fields[part].annotation, location[index + 1 :])
        return list(fields)
    return [key for inner in get_args(annotation) for key in _keys_under(inner, location)]
