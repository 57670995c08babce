"""What a command says of the results that it has just collected."""

from typing import Any

import pandas as pd
import pyarrow as pa

from evalstrata.core.names import OUTCOMES
from evalstrata.evidence.judging import verdict_differences
from evalstrata.evidence.tying import column_at


def summarise(responses: pd.DataFrame, items: pa.Table) -> list[dict[str, Any]]:
    """Per model and language: each outcome's count, cut-off replies and disputed verdicts."""
    tallies = pd.DataFrame({name: responses["outcome"] == name for name in OUTCOMES}).assign(
        cut_off=responses["cut_off"], verdicts_differ=verdict_differences(responses)
    )
    language = column_at(items, "language", responses["item"]).rename("language")
    return tallies.groupby([responses["model"], language]).sum().reset_index().to_dict("records")
