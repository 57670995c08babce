"""A release described in Croissant 1.0 (MLCommons), with a checksum for each data file."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from evalstrata.core.project import Manifest
from evalstrata.release.card import summary
from evalstrata.release.items import MAP_COLUMNS, RELEASE_SCHEMA, STORED_SCHEMA
from evalstrata.release.manifest import ITEMS_JSONL, ITEMS_PARQUET

_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex "
    "repeated replace samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPES = {pa.int64(): "sc:Integer", pa.float64(): "sc:Float"}


def croissant(manifest: Manifest, checksums: Mapping[str, str]) -> dict[str, Any]:
    files = (ITEMS_PARQUET, ITEMS_JSONL, *manifest["level_files"].values())
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest["name"],
        "description": f"{summary(manifest)} {manifest['canary']}",
        "version": manifest["version"],
        "datePublished": manifest["date"],
        "identifier": f"sha256:{manifest['digest']}",
        "license": list(manifest["distributions"]["license"]),
        "inLanguage": list(manifest["distributions"]["language"]),
        "citeAs": f"{manifest['name']} {manifest['version']}, digest {manifest['digest']}",
        "distribution": [_file(name, checksums[name]) for name in files],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "items",
                "name": "items",
                "key": {"@id": "items/id"},
                "field": [_field(field) for field in STORED_SCHEMA],
            }
        ],
    }


def _file(name: str, checksum: str) -> dict[str, str]:
    kind = "application/jsonlines" if name == ITEMS_JSONL else "application/x-parquet"
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "encodingFormat": kind,
        "sha256": checksum,
    }


def _field(field: pa.Field) -> dict[str, Any]:
    doc = RELEASE_SCHEMA.field(field.name).metadata[b"doc"].decode()
    return {
        "@type": "cr:Field",
        "@id": f"items/{field.name}",
        "name": field.name,
        "description": doc + (" A JSON object." if field.name in MAP_COLUMNS else ""),
        "dataType": _TYPES.get(field.type, "sc:Text"),
        **({"repeated": True} if pa.types.is_list(field.type) else {}),
        "source": {"fileObject": {"@id": ITEMS_PARQUET}, "extract": {"column": field.name}},
    }
