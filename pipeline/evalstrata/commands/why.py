"""One item's story, from its source row to the release."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstrata.core.dag import STAGES
from evalstrata.core.ids import find_id
from evalstrata.core.project import Project

Row = dict[str, Any]

_ITEM_STAGES = ("ingest", "dedup", "contamination", "tag", "calibrate", "sample", "audit")


def item_story(project: Project, given: str) -> dict[str, Any]:
    """Each built stage's row for the item, the rule that rated it, and where it is released."""
    ids = project.table("ingest", ["id"])["id"]
    position = find_id(given, ids)
    item_id = ids[position].as_py()
    story: dict[str, Any] = {"id": item_id}
    for stage in _ITEM_STAGES:
        story[stage] = (
            _row(project, stage, position, item_id) if _is_current(project, stage) else None
        )
    story["rule"] = _rule(project, story["tag"]["rule"]) if story["tag"] else None
    story["replies"] = _replies(project, item_id) if story["calibrate"] else []
    story["draft"] = None
    if _is_current(project, "freeze"):
        draft = project.manifest("freeze")
        story["draft"] = {"version": draft["version"], "included": item_id in draft["items"]}
    story["published_in"] = [
        path.stem
        for path in sorted(project.release_manifests.glob("*.json"))
        if item_id in json.loads(path.read_bytes())["items"]
    ]
    return story


def _is_current(project: Project, stage: str) -> bool:
    """False for a stage that a stopped build left behind its inputs."""
    built = (stage, *STAGES[stage].after)
    paths = (project.manifest_path(name) for name in built)
    if not all(path.is_file() for path in (*paths, project.build(stage) / "items.parquet")):
        return False
    inputs = project.manifest(stage)["inputs"]
    outputs = (project.manifest(name)["outputs"].items() for name in STAGES[stage].after)
    return all(inputs.get(path, digest) == digest for each in outputs for path, digest in each)


def _row(project: Project, stage: str, position: int, item_id: str) -> Row | None:
    file = pq.ParquetFile(project.table_path(stage))
    for group in range(file.num_row_groups):
        size = file.metadata.row_group(group).num_rows
        if position < size:
            [row] = file.read_row_group(group).slice(position, 1).to_pylist(maps_as_pydicts="lossy")
            return row if row.pop("id") == item_id else None
        position -= size
    return None


def _rule(project: Project, name: str) -> dict[str, Any]:
    """The rule as it was when the item was tagged, which params.yaml may no longer be."""
    common = project.manifest("tag")["params"]["difficulty"]
    own = common["rules"].get(name, {})
    return {part: own.get(part) or common[part] for part in ("signals", "levels")}


def _replies(project: Project, item_id: str) -> list[Row]:
    replies = project.table("calibrate", ["id", "model", "outcome", "extracted"], "responses")
    own = replies.filter(pc.equal(replies["id"].cast(pa.string()), item_id))
    return own.drop_columns("id").to_pylist()
