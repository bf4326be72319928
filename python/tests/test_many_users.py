"""The client on a server with many users and agents."""

import asyncio
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import agent_framework as af
import pytest
from langchain_core.messages import AIMessage, HumanMessage
from openai.types.chat import ChatCompletionMessage

from diffmem import AsyncClient, Client, DiffMemError


def test_one_connection_serves_many_users(serve):
    url = serve()
    with Client(url=url) as server:
        with server.for_user("ada") as ada:
            ada.remember("Rows")
        assert server.for_user("bo").create_user()["created"]
        assert server.for_user("bo").facts()["facts"] == []
        assert server.users()["users"] == ["ada", "bo"]
        with pytest.raises(ValueError, match="no user"):
            server.facts()
        with pytest.raises(ValueError, match="cannot be an id"):
            server.for_user("..")
        with pytest.raises(TypeError, match="must be a string"):
            server.for_user(42)
    assert "Rows" in asyncio.run(AsyncClient("bo", url).for_user("ada").recall("rows"))["text"]


def test_a_newcomers_token_reads_a_shared_memory_until_it_is_revoked(serve):
    url = serve(API_KEY="key")
    server = Client(url=url, api_key="key")
    server.for_user("team").remember("The van key is in the red box")
    issued = server.issue_token("ada", reads=["team"], expires_at=date(2999, 1, 1))
    ada = Client("ada", url, issued["token"])
    assert "red box" in ada.recall("van key", shared=["team"])["text"]
    assert ada.whoami()["token"]["user_id"] == "ada"
    assert [token["id"] for token in server.tokens("ada")["tokens"]] == [issued["id"]]
    server.revoke_token(issued["id"])
    with pytest.raises(DiffMemError) as raised:
        ada.facts()
    assert raised.value.code == "unauthorized"


def test_metadata_filters_and_expiry(memory):
    memory.remember("Buys tea on Fridays", agent_id="shop", metadata={"topic": ["food"]})
    memory.remember("Has a coupon for Fridays", agent_id="shop", expires_at=date(2020, 1, 1))
    memory.record_session("hour", "User: I see a therapist on Fridays.", app_id="clinic")
    said = [{"role": "user", "content": "Deliver on Fridays."}]
    memory.add_turns("order", said, agent_id="shop", run_id="7")

    text = memory.recall("Fridays", filters={"agent_id": "shop"})["text"]
    assert [word in text for word in ("tea", "Deliver", "coupon", "therapist")] == [True, True, False, False]
    assert "Deliver" not in memory.recall(said, in_prompt=True)["text"]
    assert [it["content"] for it in memory.facts(filters={"topic": "food"})["facts"]] == [
        "Buys tea on Fridays"
    ]
    assert [it["session_id"] for it in memory.sessions(app_id="clinic")["sessions"]] == ["hour"]
    assert [it["session_id"] for it in memory.sessions(filters={"run_id": "7"})["sessions"]] == ["order-1"]


def test_sessions_are_archived_and_searched(memory):
    memory.archive_sessions([{"session_id": f"s{n}", "memory_input": f"I own {n} kayaks."} for n in (2, 3)])
    memory.record_session("call", "Ines: I row.\nRaj: I sail.\nInes: Good.", user_name="Ines")
    assert {line["session_id"] for line in memory.search("kayaks")["lines"]} == {"s2", "s3"}
    assert memory.session("s2")["session"]["transcript"] == "I own 2 kayaks."
    assert "User: I row.\nRaj: I sail." in memory.recall("row")["text"]


def test_history_is_narrowed_and_read_at_a_commit(memory):
    first = memory.remember_many([{"content": "Rows"}, {"content": "Sails", "date": date(2024, 1, 2)}])
    memory.remember("Swims")
    memory.record_session("s", "User: Hello.")
    assert {fact["content"] for fact in memory.facts(at=first["commit"])["facts"]} == {"Rows", "Sails"}
    assert {commit["session_id"] for commit in memory.history(session_id="s")["commits"]} == {"s"}
    assert memory.history(until=date(2000, 1, 1))["commits"] == []


def test_a_user_sees_what_is_held_and_spent(serve, model):
    memory = Client("ada", serve(LLM_BASE_URL=model.url, DEFAULT_MODEL="scripted", PROXY_MODELS="*"))
    model.will("Hello.")
    said = [{"role": "user", "content": "I row."}]
    memory.request("POST", "v1/chat/completions", {"model": "scripted", "messages": said})
    assert [day["step"] for day in memory.usage(since=date(2000, 1, 1))["usage"]] == ["proxy"]
    assert memory.usage(until=date(2000, 1, 1))["usage"] == []
    assert memory.status()["repo_status"]["pending_sessions"] == 1
    with ZipFile(BytesIO(memory.export_markdown()["zip"])) as files:
        assert any(b"I row." in files.read(name) for name in files.namelist())


def test_a_frameworks_messages_are_sent_as_they_are(memory):
    said = [HumanMessage("One"), AIMessage("Two"), af.Message("user", ["Three"])]
    memory.add_turns("chat", [*said, ChatCompletionMessage(role="assistant", content="Four")])
    stored = [(it["role"], it["content"]) for it in memory.thread("chat")["messages"]]
    assert stored == [("user", "One"), ("assistant", "Two"), ("user", "Three"), ("assistant", "Four")]


def test_tasks_are_listed_and_changed(serve):
    memory = Client("ada", serve(DIFFMEM_ONTOLOGY="corporate"))
    memory.remember("Send the quote", entity="Apollo", type="project", section="Open Items")
    [task] = memory.tasks(status="open")["tasks"]
    dated = memory.update_task(task["id"], due=date(2030, 5, 1))["task"]
    assert dated["due"] == "2030-05-01"
    done = memory.update_task(dated["id"], status="done", due=None)["task"]
    assert (done["status"], done.get("due")) == ("done", None)
