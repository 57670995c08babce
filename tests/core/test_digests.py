import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.core.digests import table_digest
from evalstrata.core.ids import resolve_ids

TEXT = st.text("ab山", max_size=2)
SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "number": pa.int64(),
        "list": pa.list_(pa.string()),
        "map": pa.map_(pa.string(), pa.string()),
    }
)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "text": st.none() | TEXT,
            "number": st.none() | st.integers(0, 2),
            "list": st.none() | st.lists(st.none() | TEXT, max_size=2),
            "map": st.none() | st.lists(st.tuples(TEXT, TEXT), max_size=2),
        }
    ),
    max_size=5,
)


@given(ROWS, st.integers(0, 5))
def test_slicing_and_chunking_leave_no_trace(rows, cut):
    table = pa.Table.from_pylist(rows, SCHEMA)
    assert table_digest(pa.concat_tables([table[:cut], table[cut:]])) == table_digest(table)


@given(ROWS, ROWS)
def test_digests_are_equal_only_when_values_are(one, other):
    first, second = (table_digest(pa.Table.from_pylist(rows, SCHEMA)) for rows in (one, other))
    assert (first == second) == (one == other)


def test_moving_a_boundary_changes_the_digest():
    assert table_digest(pa.table({"a": ["ab", "c"]})) != table_digest(pa.table({"a": ["a", "bc"]}))


def test_a_bare_id_counts_only_where_it_is_unambiguous():
    found = resolve_ids(pa.array(["a/1", "1", " 2", "9", None]), pa.array(["a/1", "b/1", "b/2"]))
    assert found.index.tolist() == [0, -1, 2, -1, -1]
    assert found.ambiguous.tolist() == [False, True, False, False, False]
