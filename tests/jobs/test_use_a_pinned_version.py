"""From an empty folder and a repository's URL to two models compared by level."""

import json
import os
import sys
from contextlib import chdir

import pytest

import evalstrata
from doc_commands import code_blocks
from fake_server import FakeServer, completion
from release.helpers import release
from results.helpers import STEPS, invoke, invoke_json, sums
from support import REPO, Workspace, run

ITEMS = sums()
# Both models fail two easy items, and the weak one every hard item too.
FAILS = {"strong": {0, 3}, "weak": {0, 3, *range(2, len(ITEMS), 3)}}
BY_LEVEL = "By level: better on hard; no detectable difference on easy, medium."
PAGE = REPO / "docs/python.md"

# What a harness does with an export, given each model's reply to each input.
HARNESS = """
import json, runpy, sys
export = runpy.run_path("tasks/exported.py")
for model, replies in json.loads(sys.argv[1]).items():
    with open(f"logs/{model}.jsonl", "w") as log:
        for item in export["ITEMS"].values():
            reply = replies[item["item_id"]]
            correct = export["judge"](item["item_id"], reply).outcome == "correct"
            result = {"model": model, "answer": reply, "correct": correct}
            print(json.dumps(export["carried"](item) | result), file=log)
"""


def reply(model, number):
    return f"Answer: {-1 if number in FAILS[model] else number}"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository that has moved on since 1.0.0: one key is corrected by an erratum."""
    folder = tmp_path_factory.mktemp("publisher")
    owner = Workspace(folder / "set").init().source("quiz", ITEMS)
    levels = {"easy": STEPS["easy"], "medium": STEPS["medium"], "hard": None}
    owner.set(difficulty={"signals": {"reasoning_steps": {"cap": 9}}, "levels": levels})
    owner.run("dvc", "remote", "add", "--default", "storage", folder / "remote")
    release(owner.set(sample={"size": "all"}))
    invoke(owner.root, "errata", "add", "q00", "--answer", "-1", "--reason", "Miscounted.")
    owner.commit()
    owner.run("dvc", "push", "data/releases/1.0.0.dvc")
    return owner.root.as_uri()


@pytest.fixture
def user(url, tmp_path):
    """A folder in which 1.0.0 has been pulled and exported."""
    user = Workspace(tmp_path / "user")
    pulled = user.cli("pull", url, "1.0.0")
    assert "evalstrata export --release 1.0.0" in pulled.stdout
    assert "Corrections to 1.0.0 in the repository: 1." in pulled.stderr
    with pytest.raises(evalstrata.InputError, match="--release FOLDER"):
        invoke(user.root, "export")
    invoke(user.root, "export", "--release", "1.0.0")
    return user


def check_comparison(user, url):
    models = ("--model", "strong", "--model", "weak")
    assert BY_LEVEL in invoke(user.root, "compare", "logs", "--release", "1.0.0", *models).stdout

    def by_level(*options):
        rows = invoke_json(user.root, "score", "logs", "--release", "1.0.0", *options)
        return {
            (row["model"], row["value"]): row["score"] for row in rows if row["slice"] == "level"
        }

    scores = by_level("--save")
    assert [scores["strong", level] for level in STEPS] == [0.9, 1, 1]
    assert [scores["weak", level] for level in STEPS] == [0.9, 1, 0]
    user.run("dvc", "get", url, "data/errata.yaml")
    assert by_level("--errata", "errata.yaml")["weak", "easy"] == 0.95
    invoke(user.root, "verify", "1.0.0")

    names = {"REPO": url}
    with chdir(user.root):
        exec("import evalstrata\n" + code_blocks(PAGE, "python")[1], names)
    hard = names["table"].set_index("value").loc["hard"]
    assert (hard["model"], hard["n"], hard["difference"]) == ("strong", 20, 1)


def test_two_models_are_compared_by_level(user, url):
    replies = {
        model: {f"quiz/{item['id']}": reply(model, n) for n, item in enumerate(ITEMS)}
        for model in FAILS
    }
    (user.root / "logs").mkdir()
    user.run(sys.executable, "-c", HARNESS, json.dumps(replies))

    check_comparison(user, url)


@pytest.mark.live
def test_two_models_run_in_inspect_are_compared_by_level(user, url):
    inspect = REPO / ".venv-harnesses/bin/inspect"
    for model in FAILS:

        def answer(prompt, _, model=model):
            [number] = (n for n, item in enumerate(ITEMS) if item["prompt"] in prompt)
            status, body, headers = completion(reply(model, number), model=model)
            whole = {"id": "1", "object": "chat.completion", "created": 0} | json.loads(body)
            whole["choices"][0]["index"] = 0
            return status, json.dumps(whole), headers

        with FakeServer() as server:
            server.answer = answer
            env = os.environ | {"LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "none"}
            task = ("tasks/inspect_task.py", "--model", f"openai-api/local/{model}")
            run(inspect, "eval", *task, cwd=user.root, env=env)

    check_comparison(user, url)


def test_the_notebook_example_needs_no_project(tmp_path):
    found = {}
    with chdir(tmp_path):
        exec(code_blocks(PAGE, "python")[0], found)

    assert found["repeats"]["status"].tolist() == ["kept", "duplicate", *["kept"] * 4]
    assert found["leaks"].query("status == 'question'")["id"].tolist() == ["d"]
    assert found["pool"]["id"].tolist() == ["a", "c", "e", "f"]
    assert sorted(found["drawn"]["language"]) == ["en", "zh"]
    assert found["kappas"].set_index("statistic").loc["cohen", "value"] == 0.5
    assert found["scores"].loc[0, ["n", "score", "missing"]].tolist() == [2, 0.5, 2]
    assert not list(tmp_path.iterdir())


def test_the_page_names_every_public_function():
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in evalstrata.__all__ if f"{name}`" not in text] == ["__version__"]
