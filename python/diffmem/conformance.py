"""Checking a folder of entity files against an ontology."""

import os
from typing import Any

from . import _local
from .ontology import Ontology


def check_conformance(repo_root: str | os.PathLike[str], ontology: Ontology) -> list[dict[str, Any]]:
    """`{path, folder_type, index_type, frontmatter_type, violation}` for each file that does not conform."""
    violations: list[dict[str, Any]] = _local.run(
        "ontology", ontology.source, f"--check={os.fspath(repo_root)}"
    )["violations"]
    return violations
