import signal
from itertools import count

import pytest

from evalstrata.release.errata import read_errata
from release.faults import FINISHED, REFUSED, fill_disk, kill, outcome, start
from release.helpers import contents, copy_of
from results.helpers import answers, command, invoke, invoke_json, save

ENDINGS = {kill: -signal.SIGKILL, fill_disk: REFUSED}
ADD = ("errata", "add", "--reason", "Checked.", "--date", "2027-01-05", "--withdraw")


def written(workspace):
    files = contents(workspace.root / "data")
    return {name: data for name, data in files.items() if not name.endswith(".partial")}


@pytest.mark.parametrize("fault", ENDINGS)
@pytest.mark.parametrize(
    "arguments",
    [("score", "results.csv", "--save"), (*ADD, "q02"), ("compact", "--size", "10")],
    ids=lambda arguments: arguments[0],
)
def test_a_fault_loses_nothing_and_running_again_finishes(quiz, tmp_path, fault, arguments):
    invoke(quiz.root, "score", save(quiz, answers("m", lambda n: n < 15)), "--save")
    invoke(quiz.root, *ADD, "q59")
    save(quiz, answers("m", lambda n: n < 45))
    whole = copy_of(quiz, tmp_path / "whole")
    invoke(whole.root, *arguments)
    before, after = written(quiz), written(whole)

    for step in count():
        copy = copy_of(quiz, tmp_path / str(step))
        place = {"fault": fault, "step": step, "under": copy.root / "data"}
        ended = outcome(start(command, copy.root, *arguments, **place))
        if ended == FINISHED:
            break
        assert ended == ENDINGS[fault]
        left = written(copy)
        assert before.keys() <= left.keys()
        assert all(data in (before.get(name), after[name]) for name, data in left.items())
        assert invoke_json(copy.root, "score", "--as-published")[0]["score"] in (0.25, 0.75)
        invoke(copy.root, *arguments)
        assert written(copy) == after
    assert step > 1


def test_commands_at_once_lose_nothing(quiz):
    for k in (15, 45):
        save(quiz, answers("m", lambda n, k=k: n < k), name=f"{k}.csv")
    commands = [(*ADD, f"q0{n}") for n in range(3)] + [("compact", "--size", "10")] * 2
    commands += [("score", f"{k}.csv", "--save") for k in (15, 45)]
    running = [start(command, quiz.root, *arguments) for arguments in commands]

    assert {outcome(process) for process in running} == {FINISHED}
    assert len(read_errata(quiz.project.errata)) == 3
    assert len(list(quiz.root.glob("data/results/*/*/*.json"))) == 2
    assert invoke_json(quiz.root, "score", "--as-published")[0]["score"] in (0.25, 0.75)
    invoke(quiz.root, "score", "15.csv", "--compact", "data/compact/10-17.jsonl")
