"""Ontologies: the kinds of entity that a memory has, and their folders."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import _local


@dataclass(frozen=True)
class Ontology:
    name: str
    entity_types: list[dict[str, str]]
    """Each has `name`, `folder` and `index_type`."""
    contexts_folder: str
    followups_enabled: bool
    source: str
    """A built-in ontology's name, or a folder."""


def load_ontology(name_or_path: str | os.PathLike[str] | None = None) -> Ontology:
    """The default is `DIFFMEM_ONTOLOGY`, or else `personal`. One that is not sound raises `ValueError`."""
    source = os.fspath(name_or_path or os.environ.get("DIFFMEM_ONTOLOGY") or "personal")
    if source.lower() not in ("personal", "corporate"):
        source = str(Path(source).expanduser().resolve())
    found = _local.run("ontology", source)
    return Ontology(
        found["name"], found["entity_types"], found["contexts_folder"], found["followups_enabled"], source
    )
