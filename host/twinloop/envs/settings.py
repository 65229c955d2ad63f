"""One flat set of `--set` names, shared out among the parts that they configure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar, get_args, get_type_hints

from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.schema import Schema, validate

PLACES = ("twin", "emulator", "device")

S = TypeVar("S", bound=Schema)


class UnknownSetting(InputError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        self.key, self.known = key, list(known)
        super().__init__(f"Unknown setting '{key}'. {choices(key, self.known)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.key, self.known)


@dataclass(frozen=True)
class Settings:
    """A subclass has a field for each group. `Annotated[Group, "twin"]` limits where it applies."""

    @classmethod
    def read(cls, given: Mapping[str, object], defaults: Mapping[str, object], on: str) -> Self:
        """`given` comes from the user, and overrides `defaults` from a rig or a policy."""
        groups = cls._groups()
        places = {key: where for schema, where in groups.values() for key in schema.model_fields}
        for key in given:
            if key not in places:
                raise UnknownSetting(key, places)
            if on not in places[key]:
                raise InputError(
                    f"The setting '{key}' applies on the {' and the '.join(places[key])}, "
                    f"not on the {on}."
                )
        values = {**defaults, **given}
        return cls(**{name: read_group(schema, values) for name, (schema, _) in groups.items()})

    def in_force(self, on: str) -> dict[str, Any]:
        names = [name for name, (_, where) in self._groups().items() if on in where]
        return {key: value for name in names for key, value in getattr(self, name)}

    @classmethod
    def _groups(cls) -> dict[str, tuple[type[Schema], tuple[str, ...]]]:
        groups = {}
        for name, hint in get_type_hints(cls, include_extras=True).items():
            schema, *where = get_args(hint) or (hint, *PLACES)
            groups[name] = (schema, tuple(where))
        return groups


def read_group(schema: type[S], values: Mapping[str, object]) -> S:
    """Takes the values that are this group's, and leaves the rest."""
    own = {key: values[key] for key in schema.model_fields if key in values}
    return validate(schema, own, "The settings")
