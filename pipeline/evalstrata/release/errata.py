"""Errata: dated corrections laid over a published version, which itself never changes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import AfterValidator, model_validator

from evalstrata.core.config.base import IsoDate, Section
from evalstrata.core.errors import InputError
from evalstrata.core.formats import refuse_newer_format
from evalstrata.core.hashes import question_hashes
from evalstrata.core.ids import resolve_ids
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.yaml import read_yaml

FORMAT = 1
CORRECTED, EDITED, WITHDRAWN = "corrected_key", "edited", "withdrawn"

_KEY_FIELDS = ("answer", "also_accepted")
_QUESTION_FIELDS = ("prompt", "context", "choices")


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("is blank. Fill it in")
    return value


Text = Annotated[str, AfterValidator(_not_blank)]


class Erratum(Section):
    """One correction to one item. Fields left out stay as they were."""

    id: Text
    version: Text
    date: IsoDate
    reason: Text
    question_hash: str | None = None
    """The question as it was published. The entry lapses if the source rewrites it."""
    answer: Text | None = None
    """The right key. It replaces every key that was accepted before."""
    also_accepted: list[Text] | None = None
    prompt: Text | None = None
    context: str | None = None
    choices: list[str] | None = None
    withdrawn: bool = False

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.withdrawn and not self.changes:
            raise ValueError(
                "corrects nothing. Give an answer, also_accepted, prompt, context or choices, "
                "or withdraw the item"
            )
        return self

    @property
    def changes(self) -> dict[str, Any]:
        given = self.model_dump(include={*_KEY_FIELDS, *_QUESTION_FIELDS}, exclude_none=True)
        return {"also_accepted": [], **given} if "answer" in given else given

    @property
    def flags(self) -> list[str]:
        """What the entry does, as the flags that it leaves on its item."""
        changes = self.changes
        done = {
            CORRECTED: any(name in changes for name in _KEY_FIELDS),
            EDITED: any(name in changes for name in _QUESTION_FIELDS),
            WITHDRAWN: self.withdrawn,
        }
        return [flag for flag, applies in done.items() if applies]


class _ErrataFile(Section):
    format: int = FORMAT
    errata: list[Erratum] | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_format(cls, value: Any) -> Any:
        refuse_newer_format(value, FORMAT, "The errata file")
        return value


def read_errata(path: Path) -> list[Erratum]:
    """The entries of an errata file, in order. An absent or empty file has none."""
    return (read_yaml(path, _ErrataFile).errata or []) if path.exists() else []


def apply_errata(items: pa.Table, errata: Sequence[Erratum]) -> pa.Table:
    """Correct items, keeping their ids, order and other columns. Later entries win.

    An item gains the flag `corrected_key`, `edited` or `withdrawn`. An entry for an item that is
    absent, or whose question has since been rewritten, does nothing.
    """
    if not errata:
        return items
    rows = resolve_ids(pa.array([entry.id for entry in errata]), items["id"]).index
    entries: dict[int, list[Erratum]] = {}
    for row, entry in zip(rows.tolist(), errata, strict=True):
        if row >= 0:
            entries.setdefault(row, []).append(entry)
    if not entries:
        return items
    names = [*_KEY_FIELDS, *_QUESTION_FIELDS, "flags", "question_hash"]
    touched = items.select(names).take(list(entries))
    corrected = [
        _corrected(item, its_entries, touched.schema)
        for item, its_entries in zip(touched.to_pylist(), entries.values(), strict=True)
    ]
    patch = pa.Table.from_pylist(corrected, touched.schema)
    order = np.arange(len(items))
    order[list(entries)] = len(items) + np.arange(len(entries))
    for name in names:
        if not patch[name].equals(touched[name]):
            column = pa.chunked_array([*items[name].chunks, *patch[name].chunks]).take(order)
            items = items.set_column(items.schema.get_field_index(name), items.field(name), column)
    return items


def _corrected(item: dict[str, Any], entries: list[Erratum], schema: pa.Schema) -> dict[str, Any]:
    # Entries for one version all name its wording, even after an earlier one has edited it.
    wordings = {None, item["question_hash"]}
    for entry in entries:
        if entry.question_hash not in wordings:
            continue
        item |= entry.changes | {"flags": list(dict.fromkeys(item["flags"] + entry.flags))}
        if EDITED in entry.flags:
            item["question_hash"] = question_hashes(pa.Table.from_pylist([item], schema))[0].as_py()
            wordings.add(item["question_hash"])
        if entry.changes:
            _check_key(item, entry)
    return item


def _check_key(item: dict[str, Any], entry: Erratum) -> None:
    options = zip(OPTION_LETTERS, item["choices"] or (), strict=False)
    letters = [letter for letter, option in options if option.strip()]
    for key in filter(None, [item["answer"], *item["also_accepted"]] if letters else []):
        if key != "".join(letter for letter in letters if letter in key):
            raise InputError(
                f"The erratum for {entry.id} leaves the key {key!r}, which names no option. "
                f"Give the answer as a letter from {', '.join(letters)}, or as sorted letters."
            )
