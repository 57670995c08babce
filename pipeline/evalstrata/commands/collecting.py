"""What `pilot run` and `label` share: the built pool, and asking without ever asking twice."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from evalstrata.core.console import progress
from evalstrata.core.digests import json_digest
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project
from evalstrata.evidence.journal import Journal
from evalstrata.evidence.server import Reply, Request, Server, ask_all
from evalstrata.evidence.store import read_evidence
from evalstrata.files.atomic import locked

Rows = list[dict[str, Any]]


def built_pool(project: Project, **columns_by_stage: list[str]) -> pa.Table:
    """The ingested items with later stages' columns, which replace those of the same name."""
    items = project.table("ingest")
    columns = dict(zip(items.column_names, items.columns, strict=True))
    for stage, names in columns_by_stage.items():
        table = project.table(stage, ["id", *names])
        if not table["id"].equals(items["id"]):
            raise InputError(f"The {stage} stage was built from other items. Run: dvc repro")
        columns |= {name: table[name] for name in names}
    return pa.table(columns)


class Collection:
    """One model's replies under one way of asking, over however many sittings."""

    def __init__(
        self,
        project: Project,
        server: Server,
        kind: str,
        asking: Mapping[str, Any],
        name: str | None,
    ) -> None:
        """`asking` holds all that makes replies comparable; a change to it starts a new run."""
        self._project, self._server, self._kind, self._asking = project, server, kind, asking
        self.run = f"{name or 'pilot'} {json_digest(asking)[:8]}"
        self._lock = f"{kind}-{json_digest([server.model, self.run])[:16]}"
        self._folder = project.scratch / "journals"
        self._journal = Journal(self._folder / f"{self._lock}.jsonl", kind)
        self.files: list[str] = []
        self.failures: Counter[str] = Counter()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """A second command for the same run waits here, and then finds the work done."""
        with locked(self._folder, self._lock):
            yield

    def held(self) -> pd.DataFrame:
        """This run's rows so far: in the evidence, or in the journal that a kill left."""
        ours = [
            file.rows
            for file in read_evidence(self._project.evidence, self._kind)
            if (file.header["model"], file.header["run"]) == (self._server.model, self.run)
        ]
        return pd.concat([self._journal.rows(), *ours], ignore_index=True)

    def ask(
        self,
        requests: Iterable[Request],
        total: int,
        rows_of: Callable[[Request, Reply], Rows],
        **facts: Any,
    ) -> None:
        """Ask, journal each reply's rows, and add them to the evidence however it ends."""
        self._seal()
        if not total:
            return
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        header = {"model": self._server.model, "run": self.run, "backend": self._server.backend}
        self._journal.start({**header, "time": now, **self._asking, **facts})
        with progress(f"Asking {self._server.model}", total) as advance:

            def keep(request: Request, reply: Reply) -> None:
                self._journal.add(
                    [row | {"served": reply.served} for row in rows_of(request, reply)]
                )
                self.failures.update([reply.error] if reply.error else [])
                advance(1)

            try:
                ask_all(self._server, requests, keep)
            except InputError as error:
                raise InputError(
                    f"{error}\nReplies so far are kept. Run it again to go on."
                ) from None
            finally:
                self._seal()
        if self.failures.total() == total:
            raise InputError(
                f"All {total:,} request(s) failed: {self.failures.most_common(1)[0][0]}"
            )

    def _seal(self) -> None:
        if path := self._journal.seal(self._project.evidence):
            self.files.append(self._project.relative(path))
