import hashlib
import io
import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.core.schemas import TEXT_MAP
from evalstrata.release.canonical import json_objects
from evalstrata.release.fingerprints import canonical_form
from evalstrata.release.items import (
    CONTENT_COLUMNS,
    MAP_COLUMNS,
    RELEASE_SCHEMA,
    STORED_SCHEMA,
    flatten_items,
    restore_items,
)

TEXT = st.text(
    st.characters(codec="utf-8") | st.sampled_from('"\\\n\t\0\x1f\x7f\u2028题'), max_size=6
)
VALUES = {
    pa.string(): st.none() | TEXT,
    pa.int64(): st.integers(1, 9),
    pa.float64(): st.none() | st.floats(allow_nan=False, allow_infinity=False),
    pa.list_(pa.string()): st.none() | st.lists(st.none() | TEXT, max_size=3),
    TEXT_MAP: st.dictionaries(TEXT, st.none() | TEXT, max_size=3),
}
ITEM = st.fixed_dictionaries(
    {field.name: VALUES[field.type] for field in RELEASE_SCHEMA} | {"id": TEXT, "level": TEXT}
)


def compact(value, **options):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), **options)


def line_by_the_standard_library(item):
    # A score of -0.0 is 0.0.
    item = item | {"score": 0.0} if item["score"] == 0 else item
    flat = item | {name: compact(item[name], sort_keys=True) for name in MAP_COLUMNS}
    return (compact({name: flat[name] for name in CONTENT_COLUMNS}) + "\n").encode()


@given(st.lists(ITEM, min_size=1, max_size=4), st.data())
def test_lines_match_the_standard_library_however_the_table_is_cut(items, data):
    table = pa.Table.from_pylist(items + items[-1:], RELEASE_SCHEMA)
    cut = data.draw(st.integers(0, len(items)))
    stored = flatten_items(pa.concat_tables([table[:cut], table[cut:]]))
    written = io.BytesIO()
    digest, entries = canonical_form(stored, written.write)

    lines = [line_by_the_standard_library(item) for item in items + items[-1:]]
    assert written.getvalue() == b"".join(lines)
    assert digest == hashlib.sha256(b"".join(lines)).hexdigest()
    last_hashes = [entry[-10:] for _, entry in entries]
    assert last_hashes == [hashlib.sha256(line).hexdigest()[:10] for line in lines]


@given(st.lists(ITEM, max_size=3))
def test_items_come_back_from_their_flat_form(items):
    restored = restore_items(flatten_items(pa.Table.from_pylist(items, RELEASE_SCHEMA)))

    assert restored.to_pylist(maps_as_pydicts="strict") == items


def test_the_order_of_a_map_leaves_no_trace():
    maps = pa.array([[("b", "1"), ("a", "2")], None, [("a", "2"), ("b", "1")]], TEXT_MAP)

    assert json_objects(maps).to_pylist() == ['{"a":"2","b":"1"}', "{}", '{"a":"2","b":"1"}']


def test_every_column_of_an_item_is_stored():
    assert sorted(STORED_SCHEMA.names) == sorted(RELEASE_SCHEMA.names)
