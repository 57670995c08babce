"""One run of one stage: what it read and wrote, and the manifest that says so."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.dag import STAGES
from evalstrata.core.digests import table_digest
from evalstrata.core.errors import InputError
from evalstrata.core.project import Manifest, Project
from evalstrata.files.atomic import replacing, write_json

MANIFEST_FORMAT = 1
_DIGEST_KEY = b"evalstrata.digest"
# Small enough that one item can be looked up without reading a whole pool.
_ROW_GROUP = 65_536


class Build:
    """A stage reads and writes through this, so that its manifest misses nothing."""

    def __init__(self, project: Project, stage: str) -> None:
        self.project = project
        self.params = project.params
        self.stage = stage
        self.folder = project.build(stage)
        self._inputs: dict[str, str] = {}
        self._outputs: dict[str, str] = {}

    def table(self, stage: str, columns: list[str] | None = None, name: str = "items") -> pa.Table:
        """Read an earlier stage's table."""
        assert stage in STAGES[self.stage].after, f"DVC would not rerun {self.stage} after {stage}"
        path = self.project.table_path(stage, name)
        file = pq.ParquetFile(path)
        self.note_input(path, file.metadata.metadata[_DIGEST_KEY].decode())
        return file.read(columns).replace_schema_metadata()

    def pool(self, **columns_by_stage: list[str]) -> pa.Table:
        """Set several stages' columns side by side. `"status as leak"` renames a column."""
        columns: dict[str, pa.ChunkedArray] = {}
        for stage, wanted in columns_by_stage.items():
            names = [entry.split(" as ") for entry in wanted]
            table = self.table(stage, list(dict.fromkeys(["id", *(name[0] for name in names)])))
            if not table["id"].equals(columns.setdefault("id", table["id"])):
                raise InputError(f"The {stage} stage was built from other items. Run: dvc repro")
            columns |= {name[-1]: table[name[0]] for name in names}
        return pa.table(columns)

    def note_input(self, path: Path, digest: str) -> None:
        """Record the digest of the bytes that were actually read."""
        self._inputs[self.project.relative(path)] = digest

    def note_output(self, path: Path, digest: str) -> None:
        self._outputs[self.project.relative(path)] = digest

    def write(self, table: pa.Table, name: str = "items") -> None:
        path, table = self.folder / f"{name}.parquet", table.replace_schema_metadata()
        with (
            ThreadPoolExecutor(1) as thread,
            replacing(path) as partial,
            # A small limit gives up early on dictionaries of unique prompts.
            pq.ParquetWriter(partial, table.schema, dictionary_pagesize_limit=65_536) as writer,
        ):
            digest = thread.submit(table_digest, table)
            writer.write_table(table, row_group_size=_ROW_GROUP)
            writer.add_key_value_metadata({_DIGEST_KEY: digest.result()})
        self.note_output(path, digest.result())

    def finish(self, **facts: Any) -> Manifest:
        """Write the manifest. `facts` are counts, seeds and rules, in a stable order."""
        manifest = {
            "format": MANIFEST_FORMAT,
            "stage": self.stage,
            **facts,
            "params": self.params.of_stage(self.stage),
            "inputs": dict(sorted(self._inputs.items())),
            "outputs": dict(sorted(self._outputs.items())),
        }
        write_json(self.project.manifest_path(self.stage), manifest)
        return manifest


def run_stage(project: Project, stage: str) -> None:
    import_module(f"evalstrata.stages.{stage}").run(Build(project, stage))
