"""Diversity measures and the long tail."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy, spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer

from evalstrata.api.agreement import coverage, long_tail
from evalstrata.api.items import as_items
from evalstrata.audit import long_tail as tail
from evalstrata.audit.coverage import diversity
from evalstrata.core.config.audit import CoverageConfig


@given(st.lists(st.integers(0, 500), min_size=2, max_size=12).filter(any))
def test_diversity_matches_its_definitions(counts):
    counts = np.array(counts)
    found = diversity(counts)
    assert found["entropy"] == pytest.approx(entropy(counts, base=2), abs=1e-4)
    assert found["evenness"] == pytest.approx(entropy(counts, base=len(counts)), abs=1e-4)
    mean_gap = np.abs(counts[:, None] - counts).mean()
    assert found["gini"] == pytest.approx(mean_gap / (2 * counts.mean()), abs=1e-4)


def test_unknown_is_counted_apart_and_skills_count_each():
    frame = pd.DataFrame(
        {
            "prompt": [f"Question {n}?" for n in range(13)],
            "domain": ["law"] * 10 + ["art", None, None],
            "skills": [["recall", "logic"]] * 3 + [[]] * 10,
        }
    )
    table = coverage(frame, selected=frame.domain.eq("law")).set_index(["field", "of"])
    pool = table.loc["domain", "pool"]
    assert (pool["values"], pool.unknown, pool.ratio, pool.unbalanced) == (2, 2, 10, True)
    assert table.loc["domain", "release"].evenness == 0
    assert table.loc["skills", "pool"].entropy == 1


def topics(**sizes):
    """Simulated questions: each topic has its own vocabulary, and each stray has too."""
    random, rows = np.random.default_rng(0), []

    def vocabulary(topic):
        letters = range(0x4E00, 0x5600) if topic.startswith("zh") else range(97, 123)
        return ["".join(map(chr, random.choice(letters, 5))) for _ in range(60)]

    for topic, size in sizes.items():
        words = vocabulary(topic)
        for number in range(size):
            prompt = " ".join(random.choice(vocabulary(topic) if "stray" in topic else words, 14))
            language = "zh" if topic.startswith("zh") else "en"
            rows.append((f"{topic}-{number}", prompt, topic, language))
    return pd.DataFrame(rows, columns=["id", "prompt", "domain", "language"])


def test_strays_are_sparse_in_each_language_whatever_the_row_order():
    frame = topics(big=180, stray=15, zh=180, zh_stray=15)
    points = long_tail(frame)
    assert points.loc[points.id.str.contains("stray"), "sparse"].all()
    assert points["sparse"].mean() == pytest.approx(0.1, abs=0.01)
    pd.testing.assert_frame_equal(points, long_tail(frame.sample(frac=1, random_state=1)))


@pytest.mark.parametrize("drawn", [3000, 300])
def test_a_small_topic_that_the_sample_skips_is_a_missed_region(monkeypatch, drawn):
    monkeypatch.setattr(tail, "MAX_DRAWN", drawn)
    frame = topics(big=400, other=300, small=20, stray=30)
    selected = frame.domain.isin(["big", "other"]).to_numpy() & (frame.index % 2 == 0)
    found = tail.measure_long_tail(as_items(frame), selected, CoverageConfig())
    regions = {each["region"]: each for each in found.summary["regions"]}
    missed = [regions[number] for number in found.summary["missed_regions"]]
    small = [each for each in missed if each["domain"] == "small"]
    assert small and small[0]["examples"][0].startswith("small-")
    assert found.summary["release_share"] < found.summary["pool_share"]
    assert len(found.points) <= 2 * drawn
    assert (found.summary["note"] is None) == (drawn >= len(frame))


def test_density_follows_exact_neighbours_on_real_questions(shared):
    frame = pd.read_json(shared / "data/gsm8k/test.jsonl", lines=True)[:600]
    frame = pd.DataFrame({"id": [f"{n:03}" for n in frame.index], "prompt": frame.question})
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 3), sublinear_tf=True)
    vectors = vectorizer.fit_transform(frame.prompt)
    exact = np.sort((vectors @ vectors.T).toarray())[:, -11:-1].mean(axis=1)
    assert spearmanr(long_tail(frame).density, exact).statistic > 0.9


def test_identical_questions_have_no_tail():
    points = long_tail(pd.DataFrame({"id": range(30), "prompt": "?"}))
    assert not points["sparse"].any()
    assert np.isfinite(points[["x", "y", "density"]]).all(axis=None)


@pytest.mark.live
def test_a_multilingual_model_puts_translations_in_one_region(shared):
    halves = [
        [line.split("\t")[0] for line in path.read_text().splitlines()[:30]]
        for path in sorted((shared / "data/mgsm").glob("*.tsv"))
    ]
    frame = pd.DataFrame({"id": [f"{n:02}" for n in range(60)], "prompt": np.ravel(halves)})
    english, chinese = long_tail(frame, embeddings=True).region.to_numpy().reshape(2, -1)
    assert np.mean(english == chinese) > 0.8
