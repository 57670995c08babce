"""Finding our fields among theirs."""

import re
from functools import cache
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import whole
from evalstrata.core.config.sources import (
    ITEM_FIELDS,
    PLACEHOLDER,
    SIGNALS,
    FieldRule,
    ItemMapping,
)
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.schemas import TEXTS
from evalstrata.files.cells import cell_text
from evalstrata.files.json_scan import NULL, OBJECT
from evalstrata.files.nested import members
from evalstrata.files.raw import column_key, find_column
from evalstrata.files.records import KEY_COLUMN
from evalstrata.ingest.columns import (
    Rejections,
    as_lists,
    filled,
    nulls,
    only,
    per_value,
    present,
    shown,
)

FILE_COLUMN = "$file"


def expected_names(mapping: ItemMapping) -> list[str]:
    """The names that a source's header may have."""
    mapped = [name for rule in mapping.fields.values() if rule for name in rule.reads]
    own = [name for name in ITEM_FIELDS if name not in mapping.fields]
    return [*mapped, *(name.partition(".")[0] for name in mapped), *own]


class Fields:
    """A source's cells, by our names for them."""

    def __init__(self, table: pa.Table, mapping: ItemMapping, rejections: Rejections) -> None:
        self.size = rejections.size
        self._table, self._mapping, self._rejections = table, mapping, rejections
        self._used: set[str] = set()
        self._opened = cache(lambda path: members(self.cell(path)))
        self._objects = cache(lambda path: self._opened(path).columns()[0])
        self.rules = {name: rule for name, rule in mapping.fields.items() if rule}
        self.rules |= self._same_names()

    def _same_names(self) -> dict[str, FieldRule]:
        mapping, columns = self._mapping, self._table.column_names
        taken = {column_key(name) for rule in self.rules.values() for name in rule.reads}
        own_signals = [name for name in columns if name.startswith(f"{SIGNALS}.")]
        return {
            name: FieldRule.model_validate(name)
            for name in (*ITEM_FIELDS, *own_signals)
            if name not in mapping.fields and name not in mapping.set
            if find_column(columns, name) and (name == "prompt" or column_key(name) not in taken)
        }

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.rules, *self._mapping.set]))

    def text(self, name: str) -> pa.Array:
        """A field as written: the first of its columns that is filled, else its constant."""
        found = [filled(_single(column, name)) for column in self.columns(name)]
        found += [] if (constant := self.constant(name)) is None else [constant]
        return pc.coalesce(*found) if len(found) > 1 else (found or [nulls(self.size)])[0]

    def constant(self, name: str) -> pa.Array | None:
        if name not in self._mapping.set:
            return None
        return pa.repeat(pa.scalar(cell_text(self._mapping.set[name]), pa.string()), self.size)

    def columns(self, name: str) -> list[pa.Array]:
        """What a field's rule picks. A split, or a path with `*`, gives a column of lists."""
        if (rule := self.rules.get(name)) is None:
            return []
        try:
            found = [self.cell(path) for path in rule.columns] or [self._composed(rule)]
        except InputError as error:
            raise InputError(str(error), field=f"fields.{name}") from error
        if rule.pattern is not None:
            found = [self._extracted(name, column, rule.pattern) for column in found]
        if rule.split is not None:
            found = [pc.split_pattern(filled(column), rule.split).cast(TEXTS) for column in found]
        return found

    def cell(self, path: str) -> pa.Array:
        """A column by its name, or a value inside one by a dotted path."""
        if column := find_column(self._table.column_names, path):
            self._used.add(column)
            return whole(self._table[column])
        outer, _, key = path.rpartition(".")
        if not outer:
            theirs = [name for name in self._table.column_names if not name.startswith("$")]
            raise InputError(f"the source has no field {path!r}. {suggest(path, theirs)}")
        if outer.endswith(".*"):
            return self._of_each(outer.removesuffix(".*"), key)
        used = set(self._used)
        inside, objects = self._opened(outer), self._objects(outer)
        # Its neighbours in the outer field are not mapped, so that field is kept whole.
        self._used = used
        if name := find_column(objects, key):
            return objects[name]
        if key in ("*", KEY_COLUMN):
            parts = inside.values if key == "*" else inside.keys
            return inside.grouped(parts, inside.containers != NULL)
        if not re.fullmatch(r"-?[0-9]{1,9}", key):
            raise InputError(f"{outer!r} has no field {key!r}. {suggest(key, objects)}")
        starts, ends = inside.offsets[:-1], inside.offsets[1:]
        at = (ends if key.startswith("-") else starts) + int(key)
        absent = (at < starts) | (at >= ends) | (inside.containers == OBJECT)
        return inside.values.take(pa.array(at, mask=absent)).cast(pa.string())

    def _of_each(self, path: str, key: str) -> pa.Array:
        outer = self._opened(path)
        objects, _ = members(outer.values).columns()
        if not (name := find_column(objects, key)):
            raise InputError(f"no entry of {path!r} has a field {key!r}. {suggest(key, objects)}")
        return as_lists(objects[name], outer.parents, self.size)

    def _composed(self, rule: FieldRule) -> pa.Array:
        template = rule.template or ""
        literals = PLACEHOLDER.split(template)[::2]
        parts, any_filled = [], np.full(self.size, not rule.reads)
        for literal, match in zip_longest(literals, PLACEHOLDER.finditer(template)):
            parts.append(
                pa.repeat(literal + (match[0][0] if match and not match[1] else ""), self.size)
            )
            if match and match[1]:
                parts.append(_single(self.cell(match[1]), match[1]))
                # In f({arguments}), nothing is something.
                any_filled |= present(parts[-1] if literal.endswith("(") else filled(parts[-1]))
        return only(pc.binary_join_element_wise(*parts, "", null_handling="replace"), any_filled)

    def _extracted(self, name: str, texts: pa.Array, pattern: str) -> pa.Array:
        compiled, texts = re.compile(pattern), filled(_single(texts, name))
        search, group = compiled.search, min(compiled.groups, 1)
        found = per_value(texts, lambda text: (m := search(text)) and m[group], pa.string())
        self._rejections.add(
            present(texts) & ~present(found),
            lambda row: (
                f"{name} {shown(texts, row)} does not match the pattern {pattern}. "
                "Correct the row or the pattern."
            ),
        )
        return found

    def unused(self) -> dict[str, pa.Array]:
        """Their columns that no field has taken. Ask once all fields are read."""
        names = set(self._table.column_names) - self._used - {FILE_COLUMN}
        return {name: filled(whole(self._table[name])) for name in names}


def _single(column: pa.Array, name: str) -> pa.Array:
    if pa.types.is_list(column.type):
        raise InputError(f"{name} needs one value here, and `split` or a `*` path gives a list.")
    return column
