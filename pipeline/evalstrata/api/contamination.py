"""Look for items in training text, without a dataset repository."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import Any

import pandas as pd

from evalstrata.api.items import as_items
from evalstrata.core.config.contamination import MatchConfig
from evalstrata.core.config.sources import AnswerIs
from evalstrata.core.errors import InputError
from evalstrata.overlap.contamination.corpus import is_location, list_shards
from evalstrata.overlap.contamination.scan import scan_shards, scan_texts


def contamination(
    frame: pd.DataFrame,
    corpus: str | PathLike[str] | Iterable[Any],
    *,
    fields: Mapping[str, Any] | None = None,
    answer_is: AnswerIs | None = None,
    text_field: str | Sequence[str] = MatchConfig.model_fields["text_field"].default,
    threshold: float = MatchConfig.model_fields["threshold"].default,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Say for each item whether a corpus holds its question, and where.

    `corpus` is a path, glob or fsspec URL, or a list of them; or it is the training data itself:
    any iterable of texts or records, or a DataFrame. `fields` and `answer_is` read the frame as
    they read a source. `scheduler` is the address of a Dask cluster to scan files on.

    The result has the frame's index and the columns id, status (`clean`, `question`,
    `question_and_answer`, `unchecked`), share, file, record, match, before and after.

    >>> frame = pd.DataFrame({"prompt": ["Which river crosses Zorvia?"], "answer": ["The Ouse"]})
    >>> contamination(frame, ["Quiz night. WHICH RIVER CROSSES ZORVIA?"])["status"].tolist()
    ['question']
    """
    config = MatchConfig.checked(text_field=text_field, threshold=threshold)
    items = as_items(frame, fields, answer_is=answer_is)
    if locations := _locations(corpus):
        shards = list_shards(locations, Path.cwd())
        verdicts = scan_shards(items, shards, config, scheduler=scheduler).verdicts
    else:
        verdicts = scan_texts(items, _records(corpus), config)
    return verdicts.to_pandas().astype({"record": "Int64"}).set_axis(frame.index)


def _locations(corpus: Any) -> list[str]:
    """The files that `corpus` names, or none if it is text. A misspelt path is never text."""
    if isinstance(corpus, str | PathLike):
        return [fspath(corpus)]
    if isinstance(corpus, list | tuple | set | pd.Series) and all(map(is_location, corpus)):
        return [fspath(each) for each in corpus]
    return []


def _records(corpus: Any) -> Iterable[Any]:
    if isinstance(corpus, Mapping):
        corpus = [corpus]
    for record in corpus.to_dict("records") if isinstance(corpus, pd.DataFrame) else corpus:
        if is_location(record) and (not isinstance(record, str) or isfile(record)):  # noqa: PTH113
            raise InputError("Give the corpus's paths as a list, with no texts among them.")
        yield record
