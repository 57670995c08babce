"""The Inspect task."""

from pathlib import Path
from runpy import run_path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState, generate

# By path: a harness may load several exports, whose modules have the same names.
export = run_path(str(Path(__file__).with_name("exported.py")))


@scorer(metrics=[accuracy(), stderr()])
def release_rule() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        outcome, extracted = export["judge"](state.sample_id, state.output.completion)
        value = CORRECT if outcome == "correct" else INCORRECT
        reason = "invalid_response_format" if outcome == "unparsed" else None
        return Score(value=value, answer=extracted, reason=reason)

    return score


@task
def exported_task() -> Task:
    system = export["TASK"]["protocol"]["system"]
    # As messages, since Inspect's own system_message() would expand braces.
    opening = [ChatMessageSystem(content=system)] if system else []
    samples = [
        Sample(
            id=item["item_id"],
            input=[*opening, ChatMessageUser(content=item["input"])],
            target=item["target"],
            metadata=export["carried"](item),
        )
        for item in export["ITEMS"].values()
    ]
    decoding = dict(export["TASK"]["protocol"]["decoding"])
    settings = {name: decoding.pop(name) for name in ("temperature", "max_tokens", "seed")}
    config = GenerateConfig(**settings, extra_body=decoding or None)
    name = export["TASK"]["task"]
    return Task(samples, name=name, solver=generate(), scorer=release_rule(), config=config)
