"""`pilot run` and `label` against a real model. Run setup_llama.sh first, as `make live` does."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from support import REPO

pytestmark = pytest.mark.live

FOLDER = REPO / ".venv-llama"
ITEMS = [
    {"id": "sum", "prompt": "What is 2 + 2?", "answer": "4"},
    {"id": "city", "prompt": "What is the capital of Italy?", "answer": "Rome"},
    {
        "id": "cups",
        "prompt": "Ana has 17 trays of 23 cups. How many cups is that?",
        "answer": "391",
    },
    {"id": "tree", "prompt": "Which is a tree?", "choices": ["oak", "cod", "tin"], "answer": "A"},
    {"id": "days", "prompt": "两个星期一共有多少天？", "answer": "14"},
    {"id": "long", "prompt": "How many words?", "context": "word " * 3000, "answer": "3000"},
]


@pytest.fixture(scope="module")
def model():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = (
        f"--alias smollm2 --host 127.0.0.1 --port {port} -t 1 -c 2048 -np 1 --no-webui --offline"
    )
    command = [FOLDER / "server/bin/llama-server", "-m", FOLDER / "smollm2.gguf", *options.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield ["--base-url", f"http://127.0.0.1:{port}/v1", "--model", "smollm2", "--json"]
        finally:
            server.terminate()


def is_ready(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def test_pilot_run(workspace, model):
    workspace.source("s", ITEMS).set(pilot={"max_tokens": 64}).build("tag")
    report = json.loads(workspace.cli("pilot", "run", *model).stdout)
    [failure] = report["failures"]
    assert "context size" in failure
    responses = workspace.build("calibrate").rows("calibrate", "responses")
    outcomes = {row["id"]: row["outcome"] for row in responses}
    assert outcomes.pop("s/long") == "error"
    assert (
        len(outcomes) == 5 and "error" not in outcomes.values() and "correct" in outcomes.values()
    )
    assert json.loads(workspace.cli("pilot", "run", *model, "--dry-run").stdout)["requests"] == 1


def test_label(workspace, model):
    declared = ITEMS[0] | {"difficulty_signals": {"reasoning_steps": 1}}
    workspace.source("s", [declared, *ITEMS[1:3]]).set(pilot={"max_tokens": 96}).build("tag")
    workspace.cli("label", *model, "--strict-json")
    origins = [row["reasoning_steps_origin"] for row in workspace.build("tag").rows("tag")]
    assert origins == ["model", "model", "declared"]
