"""SHA256SUMS: the bytes of every other file, in the form that `sha256sum --check` reads.

Parquet's bytes change with its writer, so they are kept out of the manifest, which a rebuild on
another machine must reproduce.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from evalstrata.core.digests import file_digest
from evalstrata.core.threads import in_threads
from evalstrata.files.atomic import write_text
from evalstrata.release.manifest import CHECKSUMS, is_release_file


def hash_files(folder: Path, names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    digests = in_threads(file_digest, (folder / name for name in names))
    return dict(zip(names, digests, strict=True))


def write_checksums(folder: Path, digests: Mapping[str, str]) -> None:
    write_text(folder / CHECKSUMS, _text(digests))


def read_checksums(folder: Path) -> dict[str, str] | None:
    """Each file's recorded digest, or None if the list is absent or not as it was written."""
    if not (folder / CHECKSUMS).is_file():
        return None
    text = (folder / CHECKSUMS).read_bytes().decode(errors="replace")
    digests = {name: digest for digest, _, name in (x.partition("  ") for x in text.splitlines())}
    return digests if all(map(is_release_file, digests)) and _text(digests) == text else None


def _text(digests: Mapping[str, str]) -> str:
    return "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
