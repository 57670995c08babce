"""The real harnesses run an export, and their logs come back. See `make harnesses`."""

import json
import os
import subprocess

import pytest

from fake_server import FakeServer, completion
from support import REPO

pytestmark = pytest.mark.live

TASK = "demo_1_0_0"
MODEL = "model_name=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32,device=cpu,batch_size=1"


@pytest.fixture
def harness(drafted, tmp_path):
    drafted.cli("export", "-o", tmp_path / "tasks")

    def call(program, *arguments, venv=".venv-harnesses", **env):
        env = os.environ | {"HF_DATASETS_CACHE": str(tmp_path / "cache")} | env
        command = [REPO / venv / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return call


@pytest.fixture
def server(replies):
    def answer(prompt, _):
        [reply] = (reply for words, reply, _ in replies.values() if words in prompt)
        status, body, headers = completion(reply)
        whole = {"id": "1", "object": "chat.completion", "created": 0} | json.loads(body)
        whole["choices"][0]["index"] = 0
        return status, json.dumps(whole), headers

    with FakeServer() as server:
        server.answer = answer
        yield server


def imported(workspace, logs):
    workspace.cli("pilot", "import", logs)
    return {row["id"]: row for row in workspace.build("calibrate").rows("calibrate", "responses")}


def check_round_trip(workspace, server, replies, logs):
    asked = [item["input"] for item in workspace.rows("freeze") if item["id"] in replies]
    assert sorted(server.prompts) == sorted(asked)
    for request in server.requests:
        assert request["messages"][0] == {"role": "system", "content": "Be {brief}."}
        assert (request["temperature"], request["max_tokens"]) == (0, 12)
    rows = imported(workspace, logs)
    assert {name: (row["outcome"], row["imported"]) for name, row in rows.items()} == {
        name: (outcome, outcome.replace("unparsed", "wrong"))
        for name, (*_, outcome) in replies.items()
    }


def test_lm_eval(drafted, harness, server, replies, tmp_path):
    model = ["--model_args", f"model=fake,base_url={server.url}/chat/completions"]
    task = ["--include_path", "tasks", "--tasks", TASK, "--apply_chat_template"]
    output = ["--log_samples", "-o", "logs"]
    harness(
        "lm_eval", "--model", "local-chat-completions", *model, *task, *output, HF_HUB_OFFLINE="1"
    )
    check_round_trip(drafted, server, replies, tmp_path / "logs")


def test_inspect(drafted, harness, server, replies, tmp_path):
    arguments = ["eval", "tasks/inspect_task.py", "--model", "openai-api/local/fake"]
    harness("inspect", *arguments, LOCAL_BASE_URL=server.url, LOCAL_API_KEY="none")
    check_round_trip(drafted, server, replies, tmp_path / "logs")


def test_lighteval_0_10(drafted, harness, replies, tmp_path):
    task = [f"custom|{TASK}|0|0", "--custom-tasks", "lighteval_task"]
    output = ["--save-details", "--output-dir", "logs"]
    harness(
        "lighteval",
        "accelerate",
        MODEL,
        *task,
        *output,
        venv=".venv-lighteval-0.10",
        PYTHONPATH="tasks",
    )
    rows = imported(drafted, tmp_path / "logs")
    assert rows.keys() == replies.keys()
    assert all(
        row["imported"] == row["outcome"].replace("unparsed", "wrong") for row in rows.values()
    )


LIGHTEVAL_CLASSES = """
import json, runpy, sys
from lighteval.metrics import apply_metric
from lighteval.models.model_output import ModelResponse
from lighteval.tasks.lighteval_task import LightevalTask
task = LightevalTask(runpy.run_path("tasks/lighteval_task.py")["TASKS_TABLE"][0])
replies, docs = json.loads(sys.argv[1]), task.get_docs()
given = [replies[doc.specific["item_id"]] for doc in docs]
scores = apply_metric([ModelResponse(text=[reply]) for _, reply, _ in given], docs, task.metrics)
assert len(docs) == len(replies)
assert [score["acc"] for score in scores] == [outcome == "correct" for *_, outcome in given]
"""


def test_lighteval_0_13_loads_and_scores_the_task(harness, replies):
    harness("python", "-c", LIGHTEVAL_CLASSES, json.dumps(replies), HF_HUB_OFFLINE="1")
