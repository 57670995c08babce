"""The ingest stage: every source's rows, as validated items or as rejections with a reason."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import counts
from evalstrata.core.console import progress, say, warn
from evalstrata.core.digests import file_digest, json_digest
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project
from evalstrata.core.threads import in_threads
from evalstrata.files.atomic import write_text
from evalstrata.ingest.sources import SOURCES, Source, read_raw, read_source, source_files
from evalstrata.release.errata import apply_errata, read_errata
from evalstrata.stages.build import Build
from evalstrata.stages.dvc_file import stage_definitions
from evalstrata.stages.params import code_digest

_SHOWN_REJECTIONS = 5
_BUILT_FROM = "built_from.txt"


class Pool(NamedTuple):
    items: pa.Table
    """Sorted by id, with errata applied."""
    rejected: pa.Table
    sources: dict[str, dict[str, int]]
    digests: dict[str, str]
    warnings: list[str]

    @property
    def counts(self) -> dict[str, int]:
        return _counts(len(self.items), len(self.rejected))


def run(build: Build) -> None:
    pool = read_pool(build.project)
    for file, digest in pool.digests.items():
        build.note_input(build.project.root / file, digest)
    (build.folder / _BUILT_FROM).unlink(missing_ok=True)
    build.write(pool.items)
    build.write(pool.rejected, "rejected")
    write_text(build.folder / _BUILT_FROM, _fingerprint(build.project, pool.digests))
    flags = counts(pc.list_flatten(pool.items["flags"]))
    build.finish(
        counts=pool.counts,
        sources=pool.sources,
        flags=flags,
        languages=counts(pool.items["language"]),
        scorers=counts(pool.items["scorer"]),
    )
    for line in [*pool.warnings, *describe_rejections(pool.rejected)]:
        warn(line)
    summary = "ingest: {rows_read:,} rows read, {kept:,} kept, {rejected:,} rejected"
    doubts = ", ".join(f"{count:,} {flag}" for flag, count in flags.items())
    where = " (data/build/ingest/rejected.parquet)" if len(pool.rejected) else ""
    say(f"{summary.format(**pool.counts)}{where}{f'; flagged: {doubts}' if doubts else ''}")


def current_items(project: Project) -> pa.Table:
    """The pool as the sources now stand: the built table if it is fresh, else read anew."""
    return project.table("ingest") if _is_fresh(project) else read_pool(project).items


def read_pool(project: Project) -> Pool:
    files = _files(project)
    sources: dict[str, Source] = {}
    with progress("Reading sources", len(files)) as advance:
        for name, config in project.params.sources.items():
            sources[name] = read_source(name, config, read_raw(files[name], config))
            advance(1)
    rejected = pa.concat_tables(source.rejected for source in sources.values())
    warnings = [line for source in sources.values() for line in source.warnings]
    digests = {file: digest for each in sources.values() for file, digest in each.digests.items()}
    tally = {
        name: _counts(len(source.items), len(source.rejected))
        | {"files": len(source.digests), "title_rows": source.title_rows}
        for name, source in sources.items()
    }
    items = pa.concat_tables(source.items for source in sources.values())
    if not len(items):
        lines = ["No source holds a usable item.", *warnings, *describe_rejections(rejected)]
        raise InputError("\n".join(lines))
    sources.clear()
    if project.errata.is_file():
        digests[project.relative(project.errata)] = file_digest(project.errata)
    items = apply_errata(_sorted_by_id(items), read_errata(project.errata))
    return Pool(items, rejected, tally, digests, warnings)


def describe_rejections(rejected: pa.Table) -> list[str]:
    lines = [
        "Rejected {file}, row {row}: {reason}".format(**entry)
        for entry in rejected.slice(0, _SHOWN_REJECTIONS).to_pylist()
    ]
    more = len(rejected) - len(lines)
    return lines + [f"Rejected {more:,} more."] * (more > 0)


def _sorted_by_id(items: pa.Table) -> pa.Table:
    order = pc.sort_indices(items["id"])
    columns = in_threads(lambda column: column.take(order), items.columns)
    return pa.table(columns, schema=items.schema)


def _counts(kept: int, rejected: int) -> dict[str, int]:
    return {"rows_read": kept + rejected, "kept": kept, "rejected": rejected}


def _files(project: Project) -> dict[str, dict[str, Path]]:
    if not project.params.sources:
        raise InputError(
            "there are none yet. Add one, such as `mine: {path: data/sources/mine.jsonl}`, or let "
            "`evalstrata init . --from FILE` propose it.",
            file="params.yaml",
            field="sources",
        )
    found = {
        name: source_files(project.root, name, config)
        for name, config in project.params.sources.items()
    }
    for name, files in found.items():
        _check_declared(project, name, files)
    return found


def _check_declared(project: Project, source: str, files: Iterable[str]) -> None:
    """DVC would miss a change to a file that is no dependency, and serve a stale build."""
    outside = [file for file in files if not Path(file).is_relative_to(SOURCES)]
    if not outside or not (project.root / "dvc.yaml").is_file():
        return
    deps = stage_definitions(project).get("ingest", {}).get("deps", [])
    for file in outside:
        if not any(Path(file).is_relative_to(str(dep)) for dep in deps):
            raise InputError(
                f"DVC would not notice a change to {file}. Move it into {SOURCES}, or add it to "
                "the deps of the ingest stage in dvc.yaml.",
                file="params.yaml",
                field=f"sources.{source}.path",
            )


def _fingerprint(project: Project, digests: dict[str, str]) -> str:
    return json_digest([code_digest(), project.params.of_stage("ingest"), digests])


def _is_fresh(project: Project) -> bool:
    # Not judged by the manifest, which a Git checkout changes while the table stays.
    record = project.build("ingest") / _BUILT_FROM
    if not record.is_file():
        return False
    paths = [path for files in _files(project).values() for path in files.values()]
    paths += [project.errata] * project.errata.is_file()
    digests = {project.relative(path): file_digest(path) for path in paths}
    return record.read_text() == _fingerprint(project, digests)
