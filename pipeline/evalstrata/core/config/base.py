"""What every section of params.yaml shares."""

import ast
import inspect
import re
from datetime import date
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from evalstrata.core.errors import InputError


def _describe_fields(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Add fields' docstrings. pydantic's own option would parse the source in every process."""
    for section in (each for each in reversed(model.__mro__) if issubclass(each, Section)):
        [definition] = ast.parse(inspect.getsource(section)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    key = model.model_fields[name].alias or name
                    schema["properties"][key]["description"] = inspect.cleandoc(text)


class Section(BaseModel):
    """Rejects unknown names. A field's docstring is its entry in the params reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra=_describe_fields,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Validate a caller's options, naming the first one that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ").rstrip(".") + "."
            raise InputError(problem, field=".".join(map(str, first["loc"])) or None) from error


def _iso_date(value: str) -> str:
    try:
        return date.fromisoformat(value).isoformat()
    except ValueError:
        raise ValueError(f'{value!r} is not a date. Write it like "2027-01-31"') from None


def safe_name(value: str) -> str:
    """Accept only a name that is one plain folder name on every system."""
    if not re.fullmatch(r"\w(?:[\w.+-]{0,98}\w)?", value):
        raise ValueError(
            f"{value!r} cannot name a file. Use up to 100 letters, digits and _ . + -, "
            "starting and ending with a letter or digit"
        )
    return value


IsoDate = Annotated[str, AfterValidator(_iso_date)]
SafeName = Annotated[str, AfterValidator(safe_name)]
