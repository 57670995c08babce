from collections import Counter
from hashlib import sha256
from itertools import combinations
from math import ceil, floor
from random import Random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.core.config.sample import SampleConfig
from evalstrata.core.errors import InputError
from evalstrata.sampling.draw import draw

LEVELS = ["easy", "medium", "hard", "unrated"]
THIRDS = {"easy": 1, "medium": 1, "hard": 1}
FOUR_MARGINS = {
    "task_type": "equal",
    "language": {"en": 2, "zh": 1},
    "length_band": "equal",
    "source": "proportional",
}


def item(name, level="easy", **fields):
    return {"id": str(name), "level": level, "family": str(name), **fields}


def skewed_pool(size, seed=0, prefix="q"):
    random = Random(seed)
    return [
        item(
            f"{prefix}{n}",
            random.choices(LEVELS[:3], [5, 3, 2])[0],
            task_type=random.choices("abcde", [8, 4, 2, 1, 1])[0],
            language=random.choices(["en", "zh"], [3, 1])[0],
            length_band=random.choices(["short", "medium", "long"], [3, 2, 1])[0],
            source=random.choice("xyz"),
        )
        for n in range(size)
    ]


def sample(pool, published=(), **config):
    drawn = draw(pa.Table.from_pylist(pool), SampleConfig(**config), LEVELS, published=published)
    picks = drawn.items["selected"].to_pylist()
    return [row for row, picked in zip(pool, picks, strict=True) if picked], drawn


def ids(rows):
    return {row["id"] for row in rows}


def tally(rows, *fields):
    return Counter(tuple(row[field] for field in fields) for row in rows)


def test_ten_over_three_equal_levels_is_four_three_three():
    rows, _ = sample(skewed_pool(200), size=10, levels=THIRDS)
    assert tally(rows, "level") == {("easy",): 4, ("medium",): 3, ("hard",): 3}


def test_the_spare_seat_goes_to_a_level_that_can_fill_it():
    pool = [item(n, level) for n, level in enumerate(["easy"] * 3 + ["medium", "hard"] * 5)]
    rows, drawn = sample(pool, size=10, levels=THIRDS)
    assert (tally(rows, "level")["medium",], drawn.shortfalls) == (4, [])


def test_a_level_takes_its_best_hash_ranks():
    pool = [item(f"s/{n}") for n in range(50)]
    best = sorted(ids(pool), key=lambda name: sha256(f"7:{name}".encode()).digest())[:5]
    assert ids(sample(pool, size=5, seed=7)[0]) == set(best)


def test_a_stratum_of_one_gives_one_and_a_shortfall():
    pool = [item("only", "hard"), *(item(n) for n in range(20))]
    rows, drawn = sample(pool, size=10, levels={"easy": 1, "hard": 1})
    assert tally(rows, "level") == {("easy",): 5, ("hard",): 1}
    [short] = drawn.shortfalls
    assert (short["level"], short["wanted"], short["got"]) == ("hard", 5, 1)
    assert "Add 4 more" in short["remedy"]


def test_a_missing_value_is_the_unknown_stratum():
    pool = [item(n, subject=["law", None][n % 2]) for n in range(40)]
    rows, _ = sample(pool, size=10, balance={"subject": "equal"})
    assert tally(rows, "subject") == {("law",): 5, (None,): 5}


def test_a_level_without_chinese_items_is_filled_and_reported():
    pool = [item(n, language=["en", "zh"][n % 2]) for n in range(40)]
    pool += [item(f"h{n}", "hard", language="en") for n in range(20)]
    rows, drawn = sample(pool, size=20, levels="equal", balance={"language": "equal"})
    assert tally(rows, "level")["hard",] == 10
    assert [(s["level"], s["value"], s["got"]) for s in drawn.shortfalls] == [("hard", "zh", 0)]


def test_four_margins_are_met_at_once():
    pool = skewed_pool(6000)
    rows, drawn = sample(pool, size=450, levels=THIRDS, balance=FOUR_MARGINS)
    assert drawn.shortfalls == []
    assert set(tally(rows, "level", "task_type").values()) == {30}
    assert set(tally(rows, "level", "length_band").values()) == {50}
    assert {tally(rows, "level", "language")[level, "zh"] for level in THIRDS} == {50}
    for (level, source), got in tally(rows, "level", "source").items():
        share = tally(pool, "level", "source")[level, source] / tally(pool, "level")[level,]
        assert abs(got - 150 * share) < 1


def test_large_cells_do_not_confound_task_with_language():
    cells = {("maths", "en"): 2000, ("plan", "zh"): 2000, ("maths", "zh"): 30, ("plan", "en"): 30}
    pool = [
        item(f"{task}{language}{n}", task_type=task, language=language)
        for (task, language), size in cells.items()
        for n in range(size)
    ]
    rows, _ = sample(pool, size=100, balance={"task_type": "equal", "language": "equal"})
    assert tally(rows, "task_type", "language") == dict.fromkeys(cells, 25)


@pytest.mark.parametrize("seed", range(3))
def test_one_percent_of_the_pool_moves_at_most_three_percent_of_the_sample(seed):
    pool, config = skewed_pool(8000, seed), {"size": 900, "levels": THIRDS, "balance": FOUR_MARGINS}
    before = ids(sample(pool, **config)[0])
    for changed in (pool[80:], pool + skewed_pool(80, seed + 100, "new")):
        assert len(before - ids(sample(changed, **config)[0])) <= 27


def test_row_order_does_not_matter_and_the_seed_does():
    pool, config = skewed_pool(2000), {"size": 100, "balance": FOUR_MARGINS}
    for row in pool:
        row["family"] = row["id"][:-1]
    first = ids(sample(pool, **config)[0])
    Random(1).shuffle(pool)
    assert ids(sample(pool, **config)[0]) == first
    assert ids(sample(pool, **config, seed=18)[0]) != first


def test_a_new_version_keeps_the_parent_unless_redrawn():
    pool, config = skewed_pool(2000), {"size": 90, "levels": THIRDS, "balance": FOUR_MARGINS}
    parent = ids(sample(pool, **config)[0])
    config |= {"size": 180, "seed": 99}
    rows, drawn = sample(pool, parent, **config)
    assert parent <= ids(rows)
    assert drawn.items["reason"].to_pylist().count("kept_from_parent") == 90
    assert len(parent & ids(sample(pool, parent, **config, redraw=True)[0])) < 45


@pytest.mark.parametrize("size", ["all", 60])
def test_the_cap_holds_per_level_and_task_type(size):
    rows, _ = sample(skewed_pool(2000), size=size, levels=THIRDS, cap=4)
    assert list(tally(rows, "level", "task_type").values()) == [4] * 15


def test_translations_stand_in_for_each_other_to_meet_a_quota():
    pool = [item(f"{n}{lang}", language=lang) for n in range(40) for lang in ("en", "zh")]
    for row in pool:
        row["family"] = row["id"][:-2]
    rows, drawn = sample(pool, size=40, balance={"language": {"en": 1, "zh": 9}})
    assert (tally(rows, "language")["zh",], len(tally(rows, "family"))) == (36, 40)
    assert Counter(drawn.items["reason"].to_pylist()) == {"drawn": 40, "same_family": 40}


def test_every_item_gets_a_reason():
    pool = [item(1, language="en"), item(2, language="fr"), item(3, "unrated", language="en")]
    _, drawn = sample(pool, levels=THIRDS, balance={"language": {"en": 1}})
    assert drawn.items["reason"].to_pylist() == ["drawn", "no_share", "level_not_sampled"]


@pytest.mark.parametrize(
    ("config", "hint"),
    [({"levels": {"haard": 1}}, "'hard'"), ({"balance": {"langauge": "equal"}}, "'language'")],
)
def test_a_misspelt_name_is_an_error(config, hint):
    with pytest.raises(InputError, match=f"Did you mean {hint}"):
        sample(skewed_pool(10), size=5, **config)


ROWS = st.tuples(*map(st.sampled_from, ("ab", "xy", "pq", "123456")))


@given(st.lists(ROWS, min_size=2, max_size=9), st.integers(1, 6))
def test_the_draw_is_as_near_as_any_that_enumeration_finds(rows, size):
    fields = ("one", "two", "three")
    pool = [
        item(n, **dict(zip((*fields, "family"), row, strict=True))) for n, row in enumerate(rows)
    ]

    def distance(chosen):
        missed = 0
        for field in fields:
            target = size / len(tally(pool, field))
            for value in tally(pool, field):
                got = tally(chosen, field)[value]
                missed += max(floor(target) - got, got - ceil(target), 0)
        return size - len(chosen), missed

    possible = [
        chosen
        for taken in range(size + 1)
        for chosen in combinations(pool, taken)
        if len(tally(chosen, "family")) == taken
    ]
    chosen, drawn = sample(pool, size=size, balance=dict.fromkeys(fields, "equal"))
    assert len(tally(chosen, "family")) == len(chosen)
    assert distance(chosen) == min(map(distance, possible))
    assert bool(drawn.shortfalls) == any(distance(chosen))


def test_a_misspelt_value_never_leaves_a_stratum_out_unseen():
    pool = pa.Table.from_pylist(skewed_pool(40))
    with pytest.raises(InputError, match=r"no item has the value 'cn'.*zh"):
        draw(pool, SampleConfig(balance={"language": {"en": 1, "cn": 1}}), LEVELS)


def test_taking_all_of_nothing_is_a_shortfall():
    pool = pa.Table.from_pylist([item("a", "unrated")])
    assert [each["got"] for each in draw(pool, SampleConfig(levels=THIRDS), LEVELS).shortfalls] == [
        0
    ]


def test_shares_may_name_truth_values():
    pool = pa.Table.from_pylist([item(n, tools=n < 5) for n in range(40)])
    drawn = draw(pool, SampleConfig(size=8, balance={"tools": {True: 1, False: 1}}), LEVELS)
    assert Counter(pool.filter(drawn.items["selected"])["tools"].to_pylist()) == {True: 4, False: 4}
