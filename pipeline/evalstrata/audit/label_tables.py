"""Annotators' tables, in the shapes that people keep them, as one rating a row."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit.label_exports import RATINGS, TASK, label_text, read_export
from evalstrata.audit.labels import GAPS, label_key
from evalstrata.core.columns import counts, mask, matches, whole
from evalstrata.core.config.audit import AgreementConfig, LabelsFile
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.files.grid import is_blank
from evalstrata.files.raw import RawTable, column_key, find_column
from evalstrata.stats.agreement_distances import Ints

ALIASES = {
    "item_id": (
        "item_id",
        "item",
        "example_id",
        "sample_id",
        "question_id",
        "题目id",
        "题号",
        "id",
    ),
    "annotator": (
        *("annotator", "annotator_id", "rater", "rater_id", "coder", "worker_id", "reviewer"),
        *("user_id", "user", "标注者", "标注员", "标注人"),
    ),
    "label": ("label", "rating", "标签"),
    "question": ("criterion", "aspect", "dimension", "维度", "question"),
}
READ_AS_WIDE = "Each of these columns is read as an annotator"
_SUMMARY_ROW = r"(?i)^(?:(?:grand )?total|sum|mean|average|合计|总计|平均值?)[:：]?$"
# Columns that describe the item or the act of labelling it, and are nobody's rating.
_ASIDES = {
    column_key(name)
    for name in (
        *ALIASES["item_id"],
        *("prompt", "question", "text", "context", "choices", "answer", "solution", "source"),
        *("domain", "language", "task_type", "level", "gold", "gold_label", "majority", "final"),
        *("consensus", "note", "notes", "comment", "comments", "date", "time", "timestamp"),
        *("annotation_id", "created_at", "updated_at", "lead_time", "题目", "问题", "答案", "备注"),
        *("remark", "remarks", "reason", "rationale", "explanation", "confidence", "理由"),
    )
}


def unfold(
    raw: RawTable, hints: LabelsFile, config: AgreementConfig, stem: str
) -> tuple[pa.Table, list[str]]:
    """A file's ratings in the RATINGS schema, and notes on what was left out.

    `stem` names the annotator of a file that holds one person's labels.
    """
    if raw.bad_rows:
        raise InputError(raw.bad_rows[0].reason, row=raw.bad_rows[0].row)
    if not len(raw.table):
        return RATINGS.empty_table(), ["It holds no labels."]
    for name, wanted in hints.where.items():
        cells = raw.table[column_named(raw.table, name)]
        alike = [text for text in counts(cells) if label_key(text) == label_key(wanted)]
        keep = mask(pc.is_in(cells, pa.array(alike, cells.type)))
        if not keep.any():
            raise InputError(f"no row has the value {wanted!r}. Correct `where`.", field=name)
        raw = replace(raw, table=raw.table.filter(keep), rows=raw.rows[keep])

    export = read_export(raw, hints.fields.get("item_id"), config.strata.by)
    ratings, notes = export or _Sheet(raw.table, raw.rows, hints, config, stem).ratings()
    if export and hints.questions:
        ratings = ratings.filter(pc.is_in(ratings["question"], pa.array(hints.questions)))
    ratings = ratings.filter(~is_blank(whole(ratings["value"])))
    ratings = pa.table([*map(_trimmed, ratings.columns[:-1]), ratings["row"]], schema=RATINGS)
    for name in ("item_id", "annotator", "question"):
        if (blank := is_blank(whole(ratings[name]))).any():
            row = ratings["row"][blank.argmax()].as_py()
            raise InputError("empty, beside a label. Fill it in on every row.", row=row, field=name)
    totals = matches(ratings["item_id"], _SUMMARY_ROW)
    if totals.any() and ratings["row"][totals.argmax()].as_py() == raw.rows[-1]:
        notes.append(f"Row {raw.rows[-1]} sums up the others, and is left out.")
        ratings = ratings.filter(pc.not_equal(ratings["row"], raw.rows[-1]))
    ids = _tidy_ids(ratings["item_id"], hints.source)
    return ratings.set_column(0, "item_id", ids), [*raw.warnings, *notes]


def _tidy_ids(ids: pa.ChunkedArray, source: str | None) -> pa.ChunkedArray:
    # pandas saves whole numbers so, once their column has had a gap.
    if pc.all(pc.match_substring_regex(ids, r"^\d+\.0$")).as_py():
        ids = pc.utf8_slice_codeunits(ids, 0, -2)
    if source is None:
        return ids
    full = pc.binary_join_element_wise(source, ids, "/")
    return pc.if_else(pc.starts_with(ids, f"{source}/"), ids, full)


def _trimmed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(texts).cast(pa.string())


def column_named(table: pa.Table, name: str) -> str:
    if (found := find_column(table.column_names, name)) is None:
        raise InputError(f"has no column {name!r}. {suggest(name, table.column_names)}")
    return found


@dataclass
class _Sheet:
    """A flat table: long, wide, or one row per annotation with a column per question."""

    table: pa.Table
    rows: Ints
    hints: LabelsFile
    config: AgreementConfig
    stem: str
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = self.table.column_names
        self.roles = {role: find_column(names, *aliases) for role, aliases in ALIASES.items()}
        self.roles |= {
            role: column_named(self.table, name) for role, name in self.hints.fields.items()
        }
        if self.roles["item_id"] is None:
            raise self._unclear("has no item_id column", "fields: {item_id: COLUMN}")
        self.ids = _trimmed(self.table[self.roles["item_id"]])
        self.score = find_column(names, self.config.strata.by)
        if "question" not in self.hints.fields and not self._names_questions():
            self.roles["question"] = None
        self.from_label_studio = {"annotation_id", "annotator", "lead_time"} <= set(names)
        if self.from_label_studio:
            self._tidy_label_studio()

    def ratings(self) -> tuple[pa.Table, list[str]]:
        annotator, question = self.roles["annotator"], self.roles["question"]
        asked = self.table[question] if question else self.hints.name
        if people := self._annotator_columns():
            parts = []
            for column in people:
                about, _, who = column.rpartition(":")
                parts.append(self._part(who, about or asked, column))
        else:
            who = self.table[annotator] if annotator else self.stem
            parts = [
                self._part(who, asked if self._is_the_label(column) else column, column)
                for column in self._question_columns()
            ]
        return pa.concat_tables(parts), self.notes

    def _part(self, who: object, question: object, column: str) -> pa.Table:
        values = self.table[column]
        score = self.table[self.score] if self.score else None
        cells = [self.ids, who, question, _opened(values), score]
        filled = [
            cell.cast(pa.string())
            if isinstance(cell, pa.Array | pa.ChunkedArray)
            else pa.repeat(pa.scalar(cell, pa.string()), len(values))
            for cell in cells
        ]
        return pa.table([*filled, self.rows], schema=RATINGS)

    def _is_the_label(self, column: str) -> bool:
        return column == self.roles["label"] and not (
            self.hints.questions or self.from_label_studio
        )

    def _others(self) -> list[str]:
        """The columns that could hold labels."""
        taken = {*self.roles.values(), self.score, *map(self._named, self.hints.where)}
        return [
            name
            for name in self.table.column_names
            if name not in taken and column_key(name) not in _ASIDES and not self._counts_rows(name)
        ]

    def _annotator_columns(self) -> list[str]:
        """In a wide table, the columns of the annotators; else none."""
        if self.hints.annotators:
            return list(map(self._named, self.hints.annotators))
        if self.roles["annotator"] or self.hints.questions:
            return []
        others = [name for name in self._others() if not is_blank(whole(self.table[name])).all()]
        strangers = self._strangers(others)
        if len(others) > 1 and not strangers:
            self.notes.append(f"{READ_AS_WIDE}: {listed(others)}.")
            return others
        if self.roles["label"] is None and len(others) != 1:
            problem = f"has no annotator column, and {listed(strangers) or 'no other'} "
            problem += (
                "would be an annotator with labels like nobody else's" if strangers else "either"
            )
            raise self._unclear(problem, "annotators: [COLUMN, …] or fields: {annotator: COLUMN}")
        asked = [self.table[self.roles["question"]]] if self.roles["question"] else []
        if others and _distinct(self.ids, *asked) < len(self.ids):
            problem = "repeats items, but has no annotator column"
            raise self._unclear(problem, "fields: {annotator: COLUMN}")
        self.notes.append(f"It has no annotator column, so it is read as {self.stem}'s labels.")
        return []

    def _question_columns(self) -> list[str]:
        if self.hints.questions:
            return list(map(self._named, self.hints.questions))
        label, others = self.roles["label"], self._others()
        declared = [find_column(self.table.column_names, name) for name in self.config.labels]
        chosen = dict.fromkeys(filter(None, [label, *declared]))
        if label is None or self.from_label_studio or column_key(label) not in ("label", "标签"):
            chosen |= dict.fromkeys(others if len(others) == 1 and not label else [])
            chosen |= dict.fromkeys(filter(self._varies_by_annotator, others))
        if not chosen:
            raise self._unclear("has no label column", "questions: [COLUMN, …]")
        if unread := [name for name in others if name not in chosen]:
            self.notes.append(f"Not read as labels: {listed(unread)}. List any under `questions`.")
        return list(chosen)

    def _varies_by_annotator(self, name: str) -> bool:
        """An item's own data is the same on all its rows."""
        given = ~is_blank(whole(self.table[name]))
        ids = self.ids.filter(given)
        return _distinct(ids, self.table[name].filter(given)) > _distinct(ids)

    def _strangers(self, columns: list[str]) -> list[str]:
        """The columns most of whose cells hold values that no other column has."""
        tallies = {name: Counter[str]() for name in columns}
        for name, tally in tallies.items():
            for text, count in counts(self.table[name]).items():
                if (key := label_key(text)) and key not in GAPS:
                    tally[key] += count
        holders = Counter(key for tally in tallies.values() for key in tally)
        return [
            name
            for name, tally in tallies.items()
            if 2 * sum(count for key, count in tally.items() if holders[key] > 1) < tally.total()
        ]

    def _counts_rows(self, name: str) -> bool:
        """A data frame's index, saved as a first column with no name."""
        if name != self.table.column_names[0] or name not in ("1", "Unnamed: 0"):
            return False
        return _distinct(self.table[name]) == len(self.table)

    def _names_questions(self) -> bool:
        """Whether the `question` column names criteria. It may as well hold the item's text."""
        if (name := self.roles["question"]) is None or name.lower() != "question":
            return name is not None
        kinds, uses = _distinct(self.table[name]), _distinct(self.ids, self.table[name])
        return kinds * 2 <= uses and uses > _distinct(self.ids)

    def _tidy_label_studio(self) -> None:
        # It writes a task's newest annotation first, and its own task number as `id`.
        numbers = self.table["annotation_id"]
        order = pc.sort_indices(pc.utf8_lpad(numbers, 20, "0")).to_numpy()
        self.table, self.rows, self.ids = (
            self.table.take(order),
            self.rows[order],
            self.ids.take(order),
        )
        by_task = self.roles["item_id"] == "id" and "item_id" not in self.hints.fields
        if by_task and pc.all(pc.utf8_is_digit(self.ids)).as_py():
            self.ids = pc.binary_join_element_wise(TASK, self.ids, "")
            self.notes.append("Its ids may be task numbers. If not, set `fields: {item_id: id}`.")

    def _named(self, name: str) -> str:
        return column_named(self.table, name)

    def _unclear(self, problem: str, hint: str) -> InputError:
        return InputError(
            f"{problem}. Its columns are {listed(self.table.column_names, 12)}. Call them item_id, "
            f"annotator and label, or set {hint} for it under audit.agreement.files."
        )


def _distinct(*columns: pa.ChunkedArray) -> int:
    table = pa.table({str(place): column for place, column in enumerate(columns)})
    return len(table.group_by(table.column_names).aggregate([]))


def _opened(values: pa.ChunkedArray) -> pa.Array:
    """Read cells such as `[{"rating": 4}]` and `["b", "a"]` as the labels that they hold."""
    encoded = whole(values.cast(pa.string())).dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    for place, text in enumerate(texts):
        if text.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                texts[place] = label_text(json.loads(text))
    return pa.array(texts, pa.string()).take(encoded.indices)
