"""The item, as every stage after ingest sees it."""

import pyarrow as pa

TEXTS = pa.list_(pa.string())
TEXT_MAP = pa.map_(pa.string(), pa.string())


def _field(name: str, kind: pa.DataType, doc: str, *, nullable: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable=nullable, metadata={"doc": doc})


ITEM_SCHEMA = pa.schema(
    [
        _field("id", pa.string(), "`<source>/<its id>`, or a hash of the question in its place."),
        _field("source", pa.string(), "The source's name in params."),
        _field("license", pa.string(), "The source's licence, or `unknown`."),
        _field("file", pa.string(), "The file it came from, relative to the project."),
        _field("row", pa.int64(), "Its line, sheet row or record number there, from 1."),
        _field("prompt", pa.string(), "The question, as written."),
        _field("context", pa.string(), "A passage or code that it is about.", nullable=True),
        _field("choices", TEXTS, "Options in order; a blank keeps its letter.", nullable=True),
        _field(
            "answer",
            pa.string(),
            "The key. With options it is the letter, or the sorted letters (`AC`).",
            nullable=True,
        ),
        _field("also_accepted", TEXTS, "Further keys that count as correct."),
        _field("solution", pa.string(), "A worked solution.", nullable=True),
        _field("task_type", pa.string(), "What it tests, or `unknown`."),
        _field("skills", TEXTS, "Finer abilities that it tests."),
        _field("domain", pa.string(), "Its subject area, or `unknown`."),
        _field("language", pa.string(), "As given, else detected: `en`, `zh`, `unknown`…"),
        _field("difficulty_signals", TEXT_MAP, "Declared signals, as text."),
        _field("tags", TEXTS, "Free labels, such as `needs_tools`."),
        _field("scorer", pa.string(), "The name of the rule that judges replies."),
        _field("split", pa.string(), "As given, else `candidate`."),
        _field("valid_until", pa.string(), "The last day its key holds (ISO).", nullable=True),
        _field("reviewed_on", pa.string(), "When it was last reviewed (ISO).", nullable=True),
        _field("extra", TEXT_MAP, "Unmapped fields, as text; nested values as JSON."),
        _field("flags", TEXTS, "Doubts raised at ingest, such as `repeated_options`."),
        _field("question_hash", pa.string(), "Digest of prompt, context and options."),
    ]
)
