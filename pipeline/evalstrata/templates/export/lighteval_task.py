"""The Lighteval task, for versions 0.10 and 0.13.

Name it as a module on PYTHONPATH: given a path, Lighteval 0.10 runs a copy, away from its data.
"""

from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np
from lighteval.metrics.utils import metric_utils
from lighteval.tasks import requests
from lighteval.tasks.lighteval_task import LightevalTaskConfig

# By path: a harness may load several exports, whose modules have the same names.
export = run_path(str(Path(__file__).with_name("exported.py")))


def to_doc(row: dict[str, str], task_name: str) -> requests.Doc:
    item = export["ITEMS"][row["item_id"]]
    return requests.Doc(
        task_name=task_name,
        query=item["input"],
        choices=[item["target"]],
        gold_index=0,
        specific=export["carried"](item),
    )


def correct(doc: requests.Doc, reply: str) -> int:
    return int(export["judge"](doc.specific["item_id"], reply).outcome == "correct")


metric: dict[str, Any] = {
    "metric_name": "acc",
    "higher_is_better": True,
    "corpus_level_fn": np.mean,
}
if hasattr(requests, "SamplingMethod"):
    from lighteval.metrics.metrics_sample import SampleLevelComputation

    class ReleaseRule(SampleLevelComputation):
        def compute(self, doc: requests.Doc, model_response: Any, **_: Any) -> int:
            return correct(doc, model_response.text[0])

    metric |= {"category": requests.SamplingMethod.GENERATIVE, "sample_level_fn": ReleaseRule()}
    scored: dict[str, Any] = {"metrics": [metric_utils.SampleLevelMetric(**metric)]}
else:
    metric |= {
        "category": metric_utils.MetricCategory.GENERATIVE,
        "use_case": metric_utils.MetricUseCase.ACCURACY,
        "sample_level_fn": lambda predictions, formatted_doc, **_: correct(
            formatted_doc, predictions[0]
        ),
    }
    scored = {"metric": [metric_utils.SampleLevelMetric(**metric)], "suite": ["custom"]}

TASKS_TABLE = [
    LightevalTaskConfig(
        name=export["TASK"]["task"],
        prompt_function=to_doc,
        hf_repo=str(export["FOLDER"] / "ids"),
        hf_subset="default",
        hf_avail_splits=["test"],
        evaluation_splits=["test"],
        stop_sequence=[],
        generation_size=export["TASK"]["protocol"]["decoding"]["max_tokens"],
        **scored,
    )
]
