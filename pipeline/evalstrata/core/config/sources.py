"""The `sources` section."""

import re
from typing import Annotated, Any, Literal, Self

import webencodings
from pydantic import (
    AfterValidator,
    Field,
    GetJsonSchemaHandler,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from evalstrata.core.config.base import Section
from evalstrata.core.errors import suggest

SIGNALS = "difficulty_signals"
NAMED_SIGNALS = ("reasoning_steps", "hard_constraints", "distractor_count", "output_format")
ITEM_FIELDS = (
    *("id", "prompt", "context", "choices", "answer", "also_accepted", "solution", "task_type"),
    *("skills", "domain", "language", "tags", "scorer", "split", "valid_until", "reviewed_on"),
    *("option_labels", "license", SIGNALS, *NAMED_SIGNALS),
)
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")

AnswerIs = Literal["letter", "text", "index0", "index1", "marks"]


def _item_field(name: str) -> str:
    if name not in ITEM_FIELDS and not re.fullmatch(rf"{SIGNALS}\..+", name):
        raise ValueError(
            f"{name!r} is not a field of an item. Ours go on the left, as in `prompt: question`, "
            f"and a signal of your own is `{SIGNALS}.NAME`. {suggest(name, ITEM_FIELDS)}"
        )
    return name


ItemField = Annotated[str, AfterValidator(_item_field)]


class FieldRule(Section):
    """How one of our fields is made from theirs. A bare name or list is short for `from`."""

    columns: tuple[str, ...] = Field((), alias="from")
    """Their field: a name, a path such as `meta.topic`, `turns.0` or `options.*.text`,
    `$file` (the file's name) or `$key` (the keys above a nested record; `scores.$key` lists those
    of an object). Of several, a list field takes all,
    and any other the first that is filled."""
    template: str | None = None
    """Text with `{their field}` in it, in place of `from`. Write `{{` for a brace."""
    pattern: str | None = None
    """A regular expression. The value is its first group, or else the whole match."""
    split: str | None = Field(None, min_length=1)
    """What separates the entries of a list written in one cell."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        rule = dict(value) if isinstance(value, dict) else {"from": value}
        if isinstance(names := rule.get("from", []), str | int | list):
            # The columns of a file with no header are named 1, 2, 3…
            names = names if isinstance(names, list) else [names]
            rule["from"] = [str(name) if type(name) is int else name for name in names]
        return value if isinstance(value, cls) else rule

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        """Let editors accept the short forms too."""
        name = {"type": ["string", "integer"]}
        names = [name, {"type": "array", "items": name}]
        rule = handler.resolve_ref_schema(schema := handler(core))
        rule["type"] = ["object", "array", "string", "integer"]
        origin = rule["properties"]["from"]
        rule["properties"]["from"] = {"description": origin["description"], "anyOf": names}
        return schema

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.columns) == (self.template is not None):
            raise ValueError("give either `from` or `template`")
        return self

    @property
    def reads(self) -> list[str]:
        """The names of their fields that it uses."""
        return [*self.columns, *filter(None, PLACEHOLDER.findall(self.template or ""))]


class ItemMapping(Section):
    """How records become items."""

    license: str = "unknown"
    """The licence of its items, unless they have their own."""
    fields: dict[ItemField, FieldRule | None] = Field(default_factory=dict)
    """Ours: theirs. Same names need no entry; null leaves a field of the same name unmapped."""
    set: dict[ItemField, str | StrictInt | float | list[str] | dict[str, str | float]] = Field(
        default_factory=dict
    )
    """Constants for the whole source. For a field that is also in `fields`, they fill its gaps."""
    answer_is: AnswerIs | None = None
    """How a key names an option. Needed only where the file could be read in two ways, and for
    `marks`: a list with 1 for each right option and 0 for each wrong one."""
    sort_options: bool = False
    """Put options in alphabetical order, for a source that keeps the right one in a column of its
    own. The key must then be an option's text."""
    options_in_prompt: bool = False
    """Move lettered options from the end of the prompt into `choices`."""

    @model_validator(mode="after")
    def _sorting_needs_texts(self) -> Self:
        if self.sort_options and self.answer_is != "text":
            raise ValueError("sort_options moves the options, so it needs `answer_is: text`")
        return self

    @field_validator("set", mode="before")
    @classmethod
    def _no_bare_dates(cls, constants: Any) -> Any:
        for name, value in constants.items() if isinstance(constants, dict) else []:
            if not isinstance(value, str | int | float | list | dict) or isinstance(value, bool):
                raise ValueError(f"YAML does not read {name}: {value} as text. Put it in quotes")
        return constants


class SourceConfig(ItemMapping):
    """One file or glob of candidate items."""

    path: str
    """A file, folder or glob under data/sources."""
    encoding: str = "utf-8"
    """The encoding of text files with no byte-order mark, such as `gbk`."""
    header: StrictBool | Annotated[StrictInt, Field(ge=1, le=50)] = True
    """True finds the header below any title. Else its row number, or false if there is none."""
    columns: list[str] | None = Field(None, min_length=1)
    """Names for the columns of a file with no header. Without them they are 1, 2, 3…"""
    separator: str | None = Field(None, pattern=r"^[\t !#-~]$")
    """What separates cells. By default comma, tab, semicolon or bar, as each file shows."""
    quoting: bool | None = None
    """False if quotes are plain text. By default they are so only in a TSV that reads that way."""
    sheet: str | None = None
    """The sheet to read, where several hold items."""
    records: str | None = None
    """The key, or dotted path, that holds a JSON file's records, where several could."""

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        if webencodings.lookup(name) is None:
            raise ValueError(f"{name!r} is not an encoding. Try utf-8, gbk, gb18030 or big5")
        return name
