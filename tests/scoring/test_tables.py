import os

import pandas as pd
import pytest
from pydantic import ValidationError

from evalstrata.api.items import as_items
from evalstrata.core.config.pilot import PilotConfig
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.errors import InputError
from evalstrata.scoring.judge import canonical_keys, judge
from evalstrata.scoring.prompts import protocol, render_prompts
from evalstrata.scoring.rules import scoring_rules
from support import run

ITEMS = as_items(
    pd.DataFrame(
        [
            {"prompt": "Pick {context}", "choices": ["oak", "", "yew"], "answer": "C"},
            {"prompt": "他一共付了多少钱？", "context": "单价是二元。", "answer": "4,200"},
            {"prompt": "Write a poem."},
        ]
    )
)


def test_replies_are_judged_against_their_own_item():
    replies = ["yew", "yew", "4200元", None, "A", "la la", "4200元"]
    found = judge(ITEMS, [0, 1, 1, 1, 0, 2, 1], replies, ScoringConfig())
    assert found["outcome"].tolist() == [
        *("correct", "unparsed", "correct", "error", "wrong", "error", "correct")
    ]
    assert canonical_keys(ITEMS, ScoringConfig()).to_pylist() == ["C", "4200", None]
    assert found["extracted"][[0, 2, 4]].tolist() == ["C", "4200", "A"]


def test_rules_carry_their_version_and_settings():
    config = ScoringConfig(scorers={"rough": {"rule": "number", "tolerance": 0.05}})
    assert scoring_rules(["rough", "choice", "rough"], config) == {
        "choice": {"rule": "choice", "version": "1", "options": {}},
        "rough": {"rule": "number", "version": "1", "options": {"tolerance": 0.05}},
    }
    with pytest.raises(InputError, match="Did you mean 'number'"):
        scoring_rules(["choice"], ScoringConfig(scorers={"numbers": {"tolerance": 1}}))


def test_prompts_keep_letters_braces_and_language():
    pick, chinese, poem = render_prompts(ITEMS, PilotConfig()).to_pylist()
    assert pick.startswith("Pick {context}\n\nA. oak\nB. \nC. yew\n\nEnd your reply")
    assert chinese.startswith("单价是二元。\n\n他一共付了多少钱？\n\n请在")
    assert poem == "Write a poem."
    assert render_prompts(ITEMS.slice(1), PilotConfig()).to_pylist() == [chinese, poem]


def test_a_template_of_ones_own():
    template = 'Passage: {context}\n\nQ: {prompt}\n\n{choices}\n\nUse {"a": 1}. {instruction}\n\nA:'
    config = PilotConfig(template=template, instructions={"imported": "Rhyme."})
    expected = 'Q: Write a poem.\n\nUse {"a": 1}. Rhyme.\n\nA:'
    assert render_prompts(ITEMS, config)[2].as_py() == expected
    assert protocol(config) != protocol(PilotConfig())
    with pytest.raises(ValidationError, match=r"Add \{choices\}, \{context\}"):
        PilotConfig(template="{prompt}")


def test_a_plug_in_is_found_by_its_entry_point(tmp_path):
    (tmp_path / "lengths.py").write_text(
        "from evalstrata.scoring.verdict import Scorer, verdict\n"
        "def judge(reply, key, options):\n"
        "    return verdict(abs(len(reply) - int(key)) <= options['slack'], str(len(reply)))\n"
        "SCORER = Scorer('2', judge, defaults={'slack': 0.0})\n"
    )
    about = tmp_path / "lengths-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: lengths\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[evalstrata.scorers]\nlength = lengths:SCORER\n")
    code = (
        "from evalstrata.scoring.scorers import score_reply\n"
        "print(*score_reply('abcd', '3', 'length', slack=1))"
    )
    done = run("python", "-c", code, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert done.stdout == "correct 4\n"
