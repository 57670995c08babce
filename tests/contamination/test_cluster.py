"""Remote corpora and a real Dask cluster. Every server is started here, on loopback."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from evalstrata.api.contamination import contamination
from evalstrata.core.errors import InputError
from evalstrata.overlap.contamination import corpus, scan_results

distributed = pytest.importorskip("distributed")
moto_server = pytest.importorskip("moto.server")
s3fs = pytest.importorskip("s3fs")

PROMPTS = [f"How far does ferry {n} sail from the harbour of Zorvia?" for n in range(60)]


def lines(prompts):
    return "".join(json.dumps({"text": prompt}) + "\n" for prompt in prompts).encode()


@pytest.fixture
def bucket(monkeypatch):
    server = moto_server.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    store.mkdir("corpus")
    yield store
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


@pytest.fixture
def cluster(bucket, tmp_path):
    """A client of the scheduler, and its two workers by process id."""
    file = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = ["dask", *arguments, *local, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, {worker.pid: worker for worker in workers}


def test_a_cluster_that_loses_a_worker_gives_the_same_result(
    workspace, bucket, cluster, monkeypatch, capsys
):
    client, workers = cluster
    workspace.source("quiz", [{"id": n, "prompt": prompt} for n, prompt in enumerate(PROMPTS)])
    workspace.set(contamination={"corpus": "s3://corpus/web", "pin": "first"})
    for number in range(10):
        bucket.pipe(f"corpus/web/{number}.jsonl", lines(PROMPTS[number * 2 : number * 2 + 5]))
    bucket.pipe("corpus/web/huge.jsonl", lines(PROMPTS[20:50] * 20))
    monkeypatch.setattr(corpus, "PIECE_BYTES", 1_000)
    expected = workspace.build("contamination").manifest("contamination")
    assert expected["counts"]["question"] == 50
    shutil.rmtree(workspace.project.scratch / "contamination")

    pids, put, killed = client.run(os.getpid), scan_results.ScanCache.put, []

    def put_and_kill(*arguments):
        put(*arguments)
        busy = [address for address, tasks in client.processing().items() if tasks]
        if busy and not killed:
            killed.append(workers[pids[busy[0]]])
            killed[0].kill()

    monkeypatch.setattr(scan_results.ScanCache, "put", put_and_kill)
    monkeypatch.setenv("EVALSTRATA_SCHEDULER", client.scheduler.address)
    assert workspace.build("contamination").manifest("contamination") == expected
    assert killed[0].wait() != 0
    assert workspace.by_id("contamination")["quiz/49"]["file"] == "s3://corpus/web/huge.jsonl"
    assert "dummy" not in json.dumps(expected)

    finished = len(list((workspace.project.scratch / "contamination").iterdir()))
    bucket.pipe("corpus/web/new.jsonl", lines(PROMPTS[59:]))
    workspace.set(contamination={"pin": "second"}).build("contamination")
    assert workspace.manifest("contamination")["counts"]["question"] == 51
    assert f"earlier scan: {finished}." in capsys.readouterr().out

    bucket.pipe("corpus/web/torn.jsonl", lines(PROMPTS)[:-9])
    with pytest.raises(InputError, match=r"s3://corpus/web/torn\.jsonl.*not valid JSON"):
        workspace.build("contamination")


def test_a_signed_url_is_read_and_its_signature_is_never_shown(tmp_path, workspace):
    (tmp_path / "web.jsonl").write_bytes(lines(PROMPTS[:1]))
    (tmp_path / "torn.jsonl.gz").write_bytes(b"\x1f\x8b")
    frame = pd.DataFrame({"prompt": PROMPTS[:2]})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever).start()
        stack.callback(server.shutdown)
        site = f"127.0.0.1:{server.server_port}"
        result = contamination(frame, f"http://me:hunter2@{site}/web.jsonl?signature=hunter2")
        assert result["status"].tolist() == ["question", "clean"]
        assert result["file"][0] == f"http://{site}/web.jsonl"
        for name in ("torn.jsonl.gz", "absent.jsonl"):
            with pytest.raises(InputError, match=name) as failure:
                contamination(frame, f"http://{site}/{name}?signature=hunter2")
            assert "hunter2" not in str(failure.value)
        workspace.set(contamination={"corpus": f"http://{site}/web.jsonl?s=hunter2", "pin": "1"})
        with pytest.raises(InputError, match="through the environment"):
            workspace.build("contamination")
