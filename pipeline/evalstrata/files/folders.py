"""Listing input folders."""

from pathlib import Path

# Finder, Excel, Git and DVC leave these beside the files that users mean.
_LITTER_PREFIXES = (".", "~$", "__pycache__", "__MACOSX")
_LITTER_SUFFIXES = (".dvc", "Thumbs.db", "desktop.ini")


def is_litter(name: str) -> bool:
    return name.startswith(_LITTER_PREFIXES) or name.endswith(_LITTER_SUFFIXES)


def files_in(folder: Path) -> list[Path]:
    """Every file at or below a folder, in a fixed order, without hidden files and pointers."""
    found = (path for path in folder.rglob("*") if path.is_file())
    kept = (path for path in found if not any(map(is_litter, path.relative_to(folder).parts)))
    return sorted(kept, key=Path.as_posix)
