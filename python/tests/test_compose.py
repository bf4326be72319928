"""The compose files, as `docker-compose` reads them. It needs no Docker engine."""

import json
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_cluster_takes_its_token_from_the_checkouts_env_file_or_the_shell(tmp_path, monkeypatch):
    def tokens():
        command = ["docker-compose", "-f", "config/compose.cluster.yml", "config", "--format", "json"]
        services = json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]
        return {services[name]["environment"]["CLUSTER_REMOTE_TOKEN"] for name in ("node", "worker", "git")}

    shutil.copytree(ROOT / "config", tmp_path / "config", ignore=shutil.ignore_patterns(".env"))
    (tmp_path / ".env").write_text("CLUSTER_REMOTE_TOKEN=from-the-file\n")
    assert tokens() == {"from-the-file"}
    monkeypatch.setenv("CLUSTER_REMOTE_TOKEN", "from-the-shell")
    assert tokens() == {"from-the-shell"}
