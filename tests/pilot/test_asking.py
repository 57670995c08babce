import json
import re
import signal
import socket
import subprocess
import threading
from collections import Counter

import pytest

from evalstrata.commands.label import label_signals
from evalstrata.commands.pilot_plan import plan_path, write_plan
from evalstrata.commands.pilot_run import run_pilot
from evalstrata.core.config.difficulty import SignalRule
from evalstrata.core.errors import InputError
from evalstrata.evidence.labelling import read_labels
from evalstrata.evidence.server import Server
from evalstrata.scoring import prompts
from fake_server import completion, refusal

SECRET = "sk-not-a-real-key-0123456789"


def number(prompt):
    return int(re.search(r"What is (\d+)", prompt)[1])


def solve(prompt, times=1):
    return completion(f"Answer: {number(prompt) + 100}")


def ask(pool, server, connection=None, **options):
    settings = {"retries": 1, **(connection or {})}
    return run_pilot(pool.project, Server(server.url, "fake", **settings), **options)


def command(server, *more):
    return ["evalstrata", "pilot", "run", "--base-url", server.url, "--model", "fake", *more]


def planned(pool, **options):
    write_plan(pool.project, **options)
    return [json.loads(line) for line in plan_path(pool.project).read_text().splitlines()]


def test_a_plan_spreads_over_strata_and_moves_on_to_new_items(pool):
    traits = {
        f"q{n}": {
            "task_type": "rare" if n % 10 == 0 else "common",
            "language": "zh" if n % 3 == 0 else "en",
            "difficulty_signals": {"reasoning_steps": 4 if n >= 60 else 1},
        }
        for n in range(120)
    }
    first = planned(pool.sums(120, **traits).build("tag"), per_level=8)
    strata = Counter((item["level"], item["task_type"], item["language"]) for item in first)
    assert list(strata.values()) == [2] * 8
    assert first == planned(pool, per_level=8) != planned(pool, per_level=8, seed=1)
    assert all(item["target"] == str(number(item["input"]) + 100) for item in first)
    pool.take_table("item_id,model,correct\n" + "".join(f"{i['id']},m,1\n" for i in first))
    second = planned(pool, per_level=8, levels=["easy"])
    assert len(second) == 8 and not {i["id"] for i in first} & {i["id"] for i in second}


def test_a_plan_skips_duplicates_and_replaces_no_other_file(pool):
    pool.sums(q3={"prompt": "What is 2 plus 100?", "answer": "102"}).build("tag")
    assert len(planned(pool)) == 3
    with pytest.raises(InputError, match="would be lost"):
        write_plan(pool.project, pool.root / "data/sources/s.jsonl")
    with pytest.raises(InputError, match="Did you mean 'hard'"):
        write_plan(pool.project, levels=["hart"])


def test_new_built_in_instructions_start_a_new_run(pool, server, monkeypatch):
    ask(pool.build("tag"), server)
    assert ask(pool, server, dry_run=True)["requests"] == 0
    monkeypatch.setitem(prompts._INSTRUCTIONS, "number", "Say the number.")
    assert ask(pool, server, dry_run=True)["requests"] == 4


def test_a_run_records_how_it_asked_and_never_asks_twice(pool, server):
    server.answer = solve
    pool.set(pilot={"system": "Be brief.", "seed": 7, "extra_body": {"top_p": 0.9}}).build("tag")
    assert ask(pool, server, repeats=2, dry_run=True)["requests"] == 8
    assert not server.requests and not pool.stored()
    assert ask(pool, server, repeats=2)["models"][0]["correct"] == 8
    assert Counter(request["seed"] for request in server.requests) == {7: 4, 8: 4}
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    [run] = pool.evidence().runs
    assert run["decoding"] == {"temperature": 0, "max_tokens": 2048, "seed": 7, "top_p": 0.9}
    assert (run["served_as"], run["scorer"]["number"]["version"]) == (["fake"], "1")
    assert ask(pool, server, repeats=2)["requests"] == 0
    pool.sums(q0={"answer": "5"}, q1={"prompt": "What is 9 plus 100?"}).build("tag")
    assert ask(pool, server)["requests"] == 1
    assert pool.outcomes().startswith("q0:wrong q0:wrong q1:wrong q2:correct")
    assert ask(pool.set(pilot={"temperature": 1}), server, dry_run=True)["requests"] == 4


def test_limits_errors_time_outs_and_cut_off_replies(pool, server):
    faults = [
        lambda times: refusal(429) if times == 1 else completion("100"),
        lambda times: refusal(500),
        lambda times: server.hang(),
        lambda times: completion("First 3 + 100 = 103", "length"),
        lambda times: refusal(400, "too long"),
        lambda times: (200, "<html>Sign in</html>", {}),
        lambda times: completion(None),
    ]
    server.answer = lambda prompt, times: faults[number(prompt)](times)
    report = ask(pool.sums(7).build("tag"), server, {"timeout": 1.5})
    assert (
        pool.outcomes() == "q0:correct q1:error q2:error q3:unparsed q4:error q5:error q6:unparsed"
    )
    assert Counter(map(number, server.prompts)) == {0: 2, 1: 2, 2: 2, 3: 1, 4: 1, 5: 1, 6: 1}
    assert (len(report["failures"]), report["models"][0]["cut_off"]) == (4, 1)
    server.answer = solve
    assert ask(pool, server)["requests"] == 4
    assert "error" not in pool.outcomes() and not pool.evidence().problems


def test_concurrency_is_used_and_bounded(pool, server):
    together = threading.Barrier(3, timeout=30)
    server.answer = lambda prompt, _: (together.wait(), solve(prompt))[1]
    ask(pool.sums(12).build("tag"), server, {"concurrency": 3})
    assert server.most_busy == 3


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (refusal(401, f"Bad key {SECRET[:9]}"), "--api-key-env"),
        (refusal(404), "ends in /v1"),
        (refusal(307, location="/elsewhere"), "HTTP 307"),
        (refusal(400, f"Unsupported, says {SECRET}"), "failures in a row: HTTP 400.*Unsupported"),
    ],
)
def test_a_hopeless_run_stops_early(pool, server, monkeypatch, answer, message):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    server.answer = lambda *_: answer
    with pytest.raises(InputError, match=message) as caught:
        ask(pool.sums(30).build("tag"), server, {"concurrency": 1})
    assert len(server.requests) <= 10 and SECRET[:9] not in str(caught.value)


def test_many_overlong_items_do_not_stop_a_working_run(pool, server):
    server.answer = lambda p, _: solve(p) if number(p) in (0, 9) else refusal(400, "too long")
    [tally] = ask(pool.sums(20).build("tag"), server, {"concurrency": 1})["models"]
    assert (tally["correct"], tally["error"]) == (2, 18)


def test_a_server_that_is_down_leaves_no_evidence(pool):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = Server(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "m", retries=0)
        with pytest.raises(InputError, match="Cannot reach"):
            run_pilot(pool.build("tag").project, down)
    assert not pool.stored()


def test_keys_are_sent_where_meant_and_never_written(pool, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    monkeypatch.setenv("MY_KEY", SECRET)
    server.answer = lambda *_: completion(f"You sent {SECRET}")
    ask(pool.build("tag"), server, {"key_variable": "MY_KEY"})
    assert server.keys == {f"Bearer {SECRET}"}
    assert not any(SECRET.encode() in p.read_bytes() for p in pool.root.rglob("*") if p.is_file())
    assert Server("https://example.invalid/v1", "m").key() == ""
    for url, variable in [(f"http://me:{SECRET}@127.0.0.1/v1", None), (server.url, SECRET)]:
        with pytest.raises(InputError, match="--api-key-env") as caught:
            Server(url, "m", variable).key()
        assert SECRET not in str(caught.value)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_only_the_request_under_way_is_sent_again(pool, server, ending):
    stuck = threading.Event()
    server.answer = lambda p, _: solve(p) if number(p) < 2 else (stuck.set(), server.hang())[1]
    pool.build("tag")
    with subprocess.Popen(command(server, "--concurrency", "1"), cwd=pool.root) as process:
        assert stuck.wait(120)
        process.send_signal(ending)
    for journal in pool.project.scratch.glob("journals/*.jsonl"):
        journal.write_bytes(journal.read_bytes() + b'[{"id": "s/q2", "rep')
    server.answer = solve
    assert ask(pool, server, dry_run=True)["requests"] == 2
    ask(pool, server)
    assert sorted(map(number, server.prompts)) == [0, 1, 2, 2, 3]
    assert pool.outcomes() == "q0:correct q1:correct q2:correct q3:correct"


def test_two_runs_at_once_ask_each_item_once(pool, server):
    pool.build("tag")
    both = [subprocess.Popen(command(server), cwd=pool.root) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert len(server.requests) == len(pool.evidence().responses) == 4


def test_a_full_disk_stops_the_run_and_keeps_its_replies(pool, server):
    server.answer = lambda p, _: completion("So. " * 9000 * (number(p) == 2) + f"{number(p) + 100}")
    write_plan(pool.build("tag").project)
    limited = ["sh", "-c", 'ulimit -f 16; exec "$@"', "sh", *command(server, "--concurrency", "1")]
    assert "run the command again" in pool.run(*limited, ok=False).stderr
    assert ask(pool, server)["requests"] == 2
    assert pool.outcomes() == "q0:correct q1:correct q2:correct q3:correct"


def test_labels_fill_only_what_is_missing_and_are_marked(pool, server):
    def label(model="fake", **options):
        report = label_signals(pool.project, Server(server.url, model), **options)
        rows = pool.build("tag").rows("tag")
        return report["requests"], [
            (r["reasoning_steps"], r["reasoning_steps_origin"]) for r in rows
        ]

    pool.set(difficulty={"signals": {"reasoning_steps": {"cap": 4}}})
    pool.sums(3, q0={"difficulty_signals": {"reasoning_steps": 1}}).build("tag")
    server.answer = lambda p, _: completion('{"reasoning_steps": 3}' if number(p) == 1 else "Hm.")
    assert label(dry_run=True)[0] == 2 and not server.requests
    assert label() == (2, [(1, "declared"), (3, "model"), (None, None)])
    assert "dependent steps" in server.prompts[0] and label()[0] == 0
    assert b"model-labelled" in b"".join(pool.stored().values())
    server.answer = lambda *_: completion("2")
    assert label("other") == (1, [(1, "declared"), (3, "model"), (2, "model")])
    assert label("other", again=True) == (1, [(1, "declared"), (2, "model"), (2, "model")])
    pool.sums(3, q1={"prompt": "What is 8 plus 100?"})
    assert pool.build("tag").rows("tag")[1]["reasoning_steps"] is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('```json\n{"steps": 2, "form": "JSON"}\n```', ["2", "json"]),
        ("<think>steps: 9</think>- **steps**: 3 steps.\n- form：other", ["3", "other"]),
        ('{"steps": -1, "form": "poem"}', [None, None]),
        ('{"steps": "2 or 3"}', [None, None]),
        ('{"steps": 2.5, "form": null}', [None, None]),
        ("steps: 2-3", [None, None]),
    ],
)
def test_unusable_estimates_stay_unknown(reply, expected):
    signals = {"steps": SignalRule(), "form": SignalRule(points={"json": 1})}
    assert list(read_labels(reply, signals).values()) == expected
