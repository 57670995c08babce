"""Reading data/annotations, for the audit stage and for `check`."""

from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pyarrow as pa

from evalstrata.audit.label_tables import ALIASES, unfold
from evalstrata.audit.labels import Labels, code_labels
from evalstrata.core.columns import Column
from evalstrata.core.config.audit import LabelsFile
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Project
from evalstrata.files.folders import files_in
from evalstrata.files.raw import file_stem
from evalstrata.files.tables import naming, read_table

# Guidelines, licences and a tool's configuration may sit beside the labels.
_DOCUMENTS = (".md", ".xml", ".pdf", ".docx", ".html")
_NOTICES = ("readme", "license", "licence")


@dataclass(frozen=True)
class LoadedLabels:
    # None when no file holds a label.
    labels: Labels | None
    # What was left out of each file, and why.
    notes: list[str]
    digests: dict[Path, str]


def load_labels(project: Project, pool_ids: Column) -> LoadedLabels:
    """Read and code every labels file. Raises InputError on one that cannot be understood."""
    config = project.params.audit.agreement
    files = {
        path.relative_to(project.annotations).as_posix(): path
        for path in files_in(project.annotations)
        if path.suffix.lower() not in _DOCUMENTS and not path.name.lower().startswith(_NOTICES)
    }
    for pattern in config.files:
        if not any(_matches(name, pattern) for name in files):
            raise InputError(
                f"no file in data/annotations matches {pattern!r}. {suggest(pattern, files)}",
                file="params.yaml",
                field="audit.agreement.files",
            )
    tables, notes, digests = [], [], {}
    stems = Counter(map(file_stem, files.values()))
    for name, path in files.items():
        matching = (hints for pattern, hints in config.files.items() if _matches(name, pattern))
        hints, shown = next(matching, LabelsFile()), project.relative(path)
        expect = [alias for aliases in ALIASES.values() for alias in aliases]
        expect += [*hints.fields.values(), *hints.questions, *hints.annotators]
        raw = read_table(path, expect=expect, encoding=hints.encoding, name=shown)
        with naming(shown):
            table, said = unfold(raw, hints, config, _person(name, stems))
        tables.append(table.append_column("file", pa.repeat(shown, len(table))))
        notes += [f"{shown}: {note}" for note in said]
        digests[path] = raw.digest
    if not any(tables):
        return LoadedLabels(None, notes, digests)
    return LoadedLabels(code_labels(pa.concat_tables(tables), pool_ids, config), notes, digests)


def _person(name: str, stems: Counter[str]) -> str:
    """Whose labels a file holds, if it does not say. `ann/x.csv` and `bo/x.csv` differ."""
    stem = file_stem(Path(name))
    return Path(name).with_name(stem).as_posix() if stems[stem] > 1 else stem


def _matches(name: str, pattern: str) -> bool:
    pattern = pattern.removeprefix("data/annotations/")
    return name == pattern or fnmatchcase(name, pattern)
