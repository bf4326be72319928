"""The two clients, and DiffMem's library interface."""

import asyncio
import json
import subprocess
import sys
import tarfile
from datetime import date
from pathlib import Path

import pytest

from diffmem import AsyncClient, Client, DiffMemError, DiffMemory, create_memory_interface
from diffmem.api import onboard_new_user
from diffmem.conformance import check_conformance
from diffmem.ontology import load_ontology

VOLUME = Path(__file__).parents[2] / "tests/integration/support/diffmem/personal.tar.gz"


def contents(reply):
    return [fact["content"] for fact in reply["facts"]]


def test_a_memory_from_its_first_word_to_its_erasure(serve):
    memory = Client("auth0|a b", serve(API_KEY="key"), "key")
    assert memory.recall("kayak")["text"] == ""
    job = memory.record_session("s", "User: I live in Bath.", date=date(2024, 3, 1), wait=False)
    assert memory.job(job["job_id"])["job"]["job_id"] == job["job_id"]
    bath = memory.remember("Lives in Bath", quote="I live in Bath", session_id="s")
    york = memory.remember("Lives in York", replaces=bath["fact"]["id"])
    assert memory.diff(bath["commit"])["changed"][0]["new"]["content"] == "Lives in York"
    assert [fact["status"] for fact in memory.explain(york["fact"]["id"])["history"]] == [
        "superseded",
        "current",
    ]
    memory.undo(commit=memory.history(limit=1)["commits"][0]["commit"])
    assert contents(memory.facts(as_of=date(2024, 3, 2))) == ["Lives in Bath"]
    memory.add_turns("t", [{"role": "user", "content": "My kayak is orange."}])
    assert "orange" in memory.recall([{"role": "user", "content": "My kayak?"}])["text"]
    memory.forget(text="kayak")
    assert memory.explore("grep -ri kayak .")["exit_code"] == 1
    bundle = memory.export()["bundle"]
    memory.delete_user()
    memory.import_bundle(bundle)
    assert memory.retract(bath["fact"]["id"])["fact"]["status"] == "retracted"
    assert (memory.reflect()["findings"], memory.consolidate()["consolidate"]["commits"]) == ([], [])


def test_errors_name_their_cause(serve):
    url = serve(API_KEY="key")
    for memory, code, why in [
        (Client("ada", url), "unauthorized", "Authorization"),
        (Client("ada", url, "key"), "invalid_request", "content"),
    ]:
        with pytest.raises(DiffMemError, match=why) as raised:
            memory.remember("")
        assert raised.value.code == code
    with pytest.raises(ValueError, match="cannot be an id"):
        Client("ada", url, "key").retract("..")
    with pytest.raises(DiffMemError, match="PORT"):
        Client.local("ada", settings={"PORT": "many"})


def test_processes_share_a_local_folder(tmp_path):
    async def remember_many():
        async with AsyncClient.local("ada", tmp_path) as memory:
            await asyncio.gather(*(memory.remember(f"Owns {count} hats") for count in range(8)))
            other = "import diffmem, sys; diffmem.Client.local('ada', sys.argv[1]).remember('Rows')"
            subprocess.run([sys.executable, "-c", other, tmp_path], check=True)

    asyncio.run(remember_many())
    listed = subprocess.check_output(
        [sys.executable, "-m", "diffmem", "facts", "-u", "ada", "--data-dir", tmp_path, "--json"]
    )
    assert len(json.loads(listed)["facts"]) == 9


def test_diffmemory_on_a_new_folder(tmp_path, model, monkeypatch):
    folder = tmp_path / "memory"
    with pytest.raises(FileNotFoundError):
        DiffMemory(folder, "ada", None)
    with pytest.raises(ValueError, match="DEFAULT_MODEL"):
        DiffMemory(folder, "ada", "a-key", auto_onboard=True)
    assert onboard_new_user(folder, "ada", "Ada draws maps.")["success"]
    monkeypatch.setenv("LLM_BASE_URL", model.url)
    with pytest.raises(ValueError, match="has not been onboarded"):
        create_memory_interface(folder, "bo", model="scripted").get_user_entity()
    memory = DiffMemory(str(folder), "ada", None, "scripted")
    assert memory.is_onboarded() and memory.validate_setup()["valid"]
    assert memory.onboard_user("Again")["success"] is False

    edit = {"operation": "append", "replacement_text": "Has an orange kayak", "quote": "kayak is orange"}
    model.will(json.dumps({"entities_to_create": [], "profile": True}), json.dumps({"updates": [edit]}))
    assert memory.process_session("User: My kayak is orange.", "s") is None
    assert memory.commit_session("s") is None
    assert "Has an orange kayak" in (memory.user_path / "ada.md").read_text()
    assert (
        "orange"
        in memory.get_context([{"role": "user", "content": "Hi"}], baseline_only=True)["user_entity"][
            "content"
        ]
    )
    assert "orange" in memory.get_recent_timeline(days_back=2)[0]["content"]
    assert memory.process_commit_and_consolidate("User: My kayak is orange.", "s")["status"] == "ok"
    with pytest.raises(ValueError, match="Unknown consolidator tool"):
        memory.consolidate(tools=["polish"])


def test_diffmemory_on_a_worktree_or_a_clone_that_diffmem_left(tmp_path):
    with tarfile.open(VOLUME) as volume:
        volume.extractall(tmp_path)
    subprocess.run(["git", "clone", "-qb", "user/marit", "data/storage", "clone"], check=True)
    with pytest.warns(UserWarning, match="goes on in"):
        cloned = DiffMemory("clone", "marit", None)
    in_place = DiffMemory("data/worktrees/marit", "marit", None)
    assert in_place.user_path == tmp_path / "data/worktrees/marit"
    assert in_place.get_user_entity() == cloned.get_user_entity()


def test_conformance_is_checked_with_no_store(tmp_path):
    ontology = load_ontology("corporate")
    (tmp_path / "entities/people").mkdir(parents=True)
    (tmp_path / "entities/people/jo.md").write_text("---\ntype: ship\n---\n")
    assert [(it["path"], it["violation"]) for it in check_conformance(tmp_path, ontology)] == [
        ("entities/people/jo.md", "TYPE_MISMATCH")
    ]
    with pytest.raises(ValueError, match="neither personal"):
        load_ontology("nautical")


def test_the_folders_env_file_is_read_only_when_it_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("DATA_DIR")
    (tmp_path / ".env").write_text("DATA_DIR=named\n")
    with pytest.warns(UserWarning, match=r"\.env is not read"):
        Client.local("ada").remember("Keeps bees")
    assert not (tmp_path / "named").exists()
    Client.local("ada", env_file=".env").remember("Rows")
    assert (tmp_path / "named/worktrees/ada/ada.md").exists()
