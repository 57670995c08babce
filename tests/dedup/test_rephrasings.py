import sys

import numpy as np
import pandas as pd
import pytest

from evalstrata.api.dedup import dedup
from evalstrata.core.errors import InputError
from evalstrata.overlap.dedup import rephrasings

PENS = ("Mia buys 12 pens at 3 dollars each. How much does she pay?", "36")


@pytest.mark.parametrize(
    ("other", "cosine", "joined"),
    [
        (("What do a dozen pens cost Mia, at 3 dollars apiece?", "36"), 0.72, True),
        (("What do a dozen pens cost Mia, at 3 dollars apiece?", "36"), 0.68, False),
        (("What do 9 pens cost Mia, at 4 dollars apiece?", "36"), 0.99, False),
        (("Of 12 pens, Mia loses 3. What is left?", "9"), 0.99, False),
        (("米娅买了12支笔，每支3美元，要付多少钱？", None), 0.72, True),
        (("米娅买了十二支笔，每支三美元，要付多少钱？", None), 0.82, True),
        (("What do a dozen pens cost Mia, at three dollars apiece?", None), 0.82, False),
    ],
)
def test_a_cosine_needs_a_second_sign(monkeypatch, other, cosine, joined):
    vectors = np.array([[1, 0], [cosine, np.sqrt(1 - cosine**2)]], np.float32)
    monkeypatch.setattr(rephrasings, "embed", lambda *_: vectors)
    result = dedup(pd.DataFrame([PENS, other], columns=["prompt", "answer"]), embeddings=True)
    assert set(result["status"]) == {"kept"}
    assert (result["family"].nunique() == 1) == joined


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="'embeddings' extra"):
        dedup(pd.DataFrame({"prompt": ["Why?", "When?"]}), embeddings=True)


@pytest.mark.live
def test_the_default_model_joins_rephrasings_and_translations(workspace):
    preamble = "Read the question and answer it with care, thinking step by step. " * 12
    items = {
        "pens": PENS,
        "pens-again": ("Pens cost 3 dollars apiece. What is Mia's bill for 12 of them?", "36"),
        "pens-zh": ("米娅买了12支钢笔，每支3美元。她要付多少钱？", "36"),
        "more": ("Mia buys 15 pens at 2 dollars each. How much does she pay?", "30"),
        "planet": ("Which planet is closest to the Sun?", "Mercury"),
        "planet-zh": ("哪颗行星离太阳最近？", "水星"),
        "ocean": ("Which ocean is the deepest?", "Pacific"),
        "bird": (preamble + "Name a bird that cannot fly.", "kiwi"),
        "metal": (preamble + "Name a liquid metal.", "gallium"),
    }
    rows = [{"id": name, "prompt": prompt, "answer": key} for name, (prompt, key) in items.items()]
    workspace.source("s", rows).set(dedup={"embeddings": True}).build("dedup")
    families = {row["id"]: row["family"] for row in workspace.rows("dedup")}
    assert families == {f"s/{name}": f"s/{name.split('-')[0]}" for name in items}
    assert "e8f8c211226b894fcb81acc59f3b34ba3efd5f42" in str(workspace.manifest("dedup")["params"])
