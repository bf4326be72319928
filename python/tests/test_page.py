"""Headless Chromium walks the web page: starting, signing in, reading, finding, and the graph."""

import json
import re
import subprocess
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx
from browsing import MARKUP, Site, browser_fixture, empty_fixture, page_fixture, site_fixture  # noqa: F401
from playwright.sync_api import expect

NOTHING_NEW = json.dumps({"summary": "A greeting.", "updates": []})


def test_every_file_of_the_page_is_in_the_binary(serve):
    url, folder = serve(), Path(__file__).parents[2] / "src/edges/ui"
    for file in folder.iterdir():
        reply = httpx.get(f"{url}/ui" if file.name == "index.html" else f"{url}/ui/{file.name}")
        assert reply.content == file.read_bytes(), file.name
        assert "default-src 'none'; script-src 'self'" in reply.headers["content-security-policy"]


def test_a_first_fact_is_stored_from_the_page_of_a_server_with_no_key(page, serve):
    site = Site(page, serve())
    page.goto(f"{site.url}/ui")
    expect(site.title).to_have_text("No memories yet")
    site.field("Whose memory").fill("ada")
    site.field("Text").fill("Keeps bees")
    site.button("Store it").click()
    expect(site.article).to_contain_text("Keeps bees")
    expect(site.button("Sign out")).to_have_count(0)
    assert list(site.facts()) == ["Keeps bees"]


def test_a_first_conversation_is_stored_and_seen_to_be_pending(empty, page):
    page.goto(f"{empty.url}/ui")
    empty.sign_in("wrong")
    expect(empty.main).to_contain_text("That key was refused")
    empty.sign_in()
    empty.field("Whose memory").fill("ada")
    page.get_by_role("radio", name="A conversation").check()
    empty.field("Text").fill("User: I keep bees.")
    empty.button("Store it").click()
    expect(empty.main).to_contain_text("once the server has a model")
    empty.link("Overview").click()
    expect(empty.main).to_contain_text("1 conversation, 1 pending")
    for part in ("Model", "Embedder", "Backup"):
        expect(page.get_by_role("region", name=part)).to_contain_text("off")
    empty.button("Add a conversation").click()
    empty.field("What was said").fill("User: The hives swarmed.")
    empty.button("Store it").click()
    expect(empty.main.get_by_role("listitem")).to_have_text("User: The hives swarmed.")


def test_a_token_leads_to_its_user_and_signs_out(site, page):
    page.goto(f"{site.url}/ui")
    site.sign_in(site.token())
    expect(site.article).to_contain_text("Lives in York")
    expect(site.link("Edit")).to_be_visible()
    page.goto(f"{site.url}/ui#user=bob")
    site.link("Go to the start").click()
    expect(site.article).to_contain_text("Lives in York")
    with page.expect_event("load"):
        site.button("Sign out").click()
    expect(site.title).to_have_text("This server needs a key")
    assert page.evaluate("sessionStorage.length") == 0
    site.sign_in(site.token("bob"))
    expect(site.title).to_have_text("bob has no memory yet")
    site.field("Text").fill("Plays the oboe")
    site.button("Store it").click()
    expect(site.article).to_contain_text("Plays the oboe")


def test_a_read_only_token_is_offered_nothing_that_it_cannot_do(site, page):
    site.state({"content": "**[open]** Renew the passport", "section": "Open Items"})
    site.open(key=site.token(read_only=True), path="ada.md", edit="yes")
    expect(page.get_by_role("banner")).to_contain_text("read-only")
    site.show_evidence("Has an orange kayak")
    expect(site.link("Edit").or_(site.main.get_by_role("button"))).to_have_count(0)
    for link, title, buttons in [
        ("weekend-plans", "weekend-plans", []),
        ("Overview", "Overview", []),
        ("Facts", "Facts", ["Show"]),
        ("Tasks", "Tasks", []),
        ("History", "Remember | ada", []),
        ("Reflection", "Reflection", []),
        ("Data", "Export", ["Download the Markdown", "Download the bundle"]),
    ]:
        site.link(link).click()
        expect(site.title).to_have_text(title)
        expect(site.main.get_by_role("button")).to_have_text(buttons)
        expect(site.main).not_to_contain_text("Checking for undo")


def test_a_failed_conversation_shows_its_error_and_is_retried(page, serve, model):
    settings = {"LLM_BASE_URL": model.url, "DEFAULT_MODEL": "scripted", "DISTIL_PENDING": "false"}
    site = Site(page, serve(API_KEY="key", **settings))
    site.state({"content": "Keeps bees"})
    model.will(*["This is no JSON."] * 20)
    site.open("overview")
    site.button("Add a conversation").click()
    site.field("What was said").fill("User: Hello there.")
    site.button("Store it").click()
    expect(site.main.get_by_role("listitem")).to_have_text("User: Hello there.")
    [session] = site.call("GET", "sessions").json()["sessions"]
    site.link("Overview").click()
    expect(site.main.get_by_role("listitem")).to_contain_text(session["error"])
    site.audit("failed")
    model.will(*[NOTHING_NEW] * 20)
    site.button(f"Retry {session['session_id']}").click()
    expect(site.main).to_contain_text("1 conversation, none pending")
    expect(page.get_by_role("region", name="Model")).to_contain_text("ok")


class Metered(BaseHTTPRequestHandler):
    """A model that learns nothing, and says what that cost."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"role": "assistant", "content": NOTHING_NEW}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 4000, "completion_tokens": 200}})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def test_tokens_are_charted_and_the_backup_is_shown(page, serve, model, tmp_path):
    remote = tmp_path / "backup.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    settings = {"LLM_BASE_URL": model.url, "DEFAULT_MODEL": "scripted", "GITHUB_REPO_URL": remote.as_uri()}
    site = Site(page, serve(API_KEY="key", **settings))
    site.state({"content": "Keeps bees"})
    model.RequestHandlerClass = Metered
    site.call("POST", "process-and-commit", json={"session_id": "s", "memory_input": "User: I sold a hive."})
    site.call("POST", "webhook/post-commit")
    site.open("overview")
    expect(page.get_by_role("img", name=re.compile(r"Tokens by day\. [\d-]+: 4,200 tokens"))).to_be_visible()
    expect(page.get_by_role("region", name="Backup")).to_contain_text("Last made")
    site.audit("spent")


def test_looking_at_history_and_previews_commits_no_staged_session(page, serve, model):
    site = Site(page, serve(API_KEY="key", LLM_BASE_URL=model.url, DEFAULT_MODEL="scripted"))
    model.RequestHandlerClass = Metered
    commit = site.state({"content": "Keeps bees"})["commit"]
    site.call("POST", "process-session", json={"session_id": "s", "memory_input": "User: I sold a hive."})
    before = site.commits()
    site.open("history", commit=commit)
    site.button("Undo this change").click()
    expect(site.dialog).to_contain_text("Keeps bees")
    page.goto(site.address("overview"))
    expect(site.title).to_have_text("Overview")
    expect(site.main.get_by_role("listitem")).to_contain_text("staged")
    assert site.commits() == before


def test_a_fact_shows_its_evidence_and_its_past(site, page):
    page.goto(f"{site.url}/ui")
    site.sign_in()
    site.link("ada").click()
    page.get_by_text("Lives in York").click()
    expect(site.evidence.get_by_role("mark")).to_have_text("we finally moved to York last week")
    site.link("Lives in Bath").click()
    expect(site.evidence).to_contain_text("retired: changed")


def test_each_quote_of_a_long_turn_is_marked_and_in_view(empty):
    filler, quotes = "The tide came in and went out. ", ["I keep bees", "I sell their honey"]
    for session, times in [("long", 200), ("middling", 55)]:
        turn = f"{filler * times}{quotes[0]}. {filler * times}{quotes[1]}. {filler * 9}"
        empty.memory.record_session(session, f"Assistant: {filler * 100}\nUser: {turn}")
        empty.state({"content": f"Is a {session} beekeeper", "quote": quotes, "session_id": session})
    empty.open()
    for session in ("long", "middling"):
        empty.show_evidence(f"Is a {session} beekeeper")
        expect(empty.evidence.get_by_role("mark")).to_have_text(quotes)
        for mark in empty.evidence.get_by_role("mark").all():
            expect(mark).to_be_in_viewport(ratio=1)


def test_numbers_code_and_names_are_shown_as_they_are(empty, page):
    empty.state(*({"entity": f"Person {number}", "content": "Rows"} for number in (10, 2, 1)))
    note = "# Bread\n\n3. Knead with `care`\n4. Bake\n\n```sh\noven --on\n```\n"
    empty.call("PUT", "files/memories/contexts/bread.md", content=note)
    empty.open(path="memories/contexts/bread.md")
    steps = empty.article.locator("ol > li")
    assert steps.evaluate_all("steps => steps.map((step) => step.value)") == [3, 4]
    expect(empty.article.locator("pre")).to_contain_text("oven --on")
    expect(empty.article).not_to_contain_text("`")
    expect(page.get_by_role("link", name="Person")).to_have_text(["Person 1", "Person 2", "Person 10"])


def test_find_lands_on_the_marked_words(site, page):
    talk = "\n".join(f"User: Line {number}." for number in range(200))
    site.memory.record_session("long", f"{talk}\nUser: I took the Kayak to Zürich.\n{talk}")
    site.open("search")
    site.field("Words").fill("kayak")
    page.keyboard.press("Enter")
    site.link("Has an orange kayak").click()
    expect(site.article.get_by_role("mark")).to_have_text("kayak")
    page.go_back()
    site.field("Words").fill("kayak zurich")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="I took the").click()
    expect(site.title).to_have_text("long")
    expect(page.get_by_role("mark")).to_have_text(["Kayak", "Zürich"])
    expect(page.get_by_role("mark").first).to_be_in_viewport()


def test_recall_shows_what_matched_and_takes_filters(site, page):
    site.state({"content": "Wants a kayak paddle", "agent_id": "shop"})
    site.open("recall", query="Which kayak?")
    found = site.main.get_by_role("listitem").filter(has_text="Has an orange kayak")
    expect(found.get_by_role("mark")).to_have_text("kayak")
    expect(found).to_contain_text(re.compile(r"score [01]\.\d\d"))
    page.get_by_text("Filters").click()
    site.field("Labels").fill("agent_id=shop")
    site.button("Recall").click()
    expect(site.main.get_by_role("listitem")).to_have_text([re.compile("Wants a kayak paddle")])
    site.field("Labels").fill("")
    page.get_by_role("combobox", name="Only").select_option("Talk")
    site.field("Said from").fill("2026-06-01")
    site.button("Recall").click()
    site.main.get_by_role("listitem").filter(has_text="I bought").get_by_role("link").click()
    expect(site.title).to_have_text("weekend-plans")
    expect(page.get_by_role("mark")).to_contain_text("Right by the river")
    assert "river" not in page.url


def test_a_sharp_s_is_marked_for_its_two_letters(site, page):
    site.state({"content": "Lives on the Seestraße"})
    site.open("search", text="seestrasse")
    expect(page.get_by_role("mark")).to_have_text("Seestraße")


def test_a_refusing_slow_or_absent_server_leaves_the_form_with_a_reason_and_a_retry(site, page):
    site.open("recall", query="kayak", shared="nobody")
    expect(page.get_by_role("alert")).to_contain_text("nobody")
    site.field("Shared memories").fill("")
    page.route("**/retrieve", lambda route: route.abort(), times=1)
    site.button("Recall").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    expect(site.field("Question")).to_have_value("kayak")
    with site.holding("**/retrieve", "POST"):
        site.button("Try again").click()
        expect(site.main.get_by_text("Waiting for the server")).to_be_visible()
    expect(site.main).to_contain_text("Has an orange kayak")
    with site.holding("**/graph?*"):
        site.link("Memory").click()
        expect(page.get_by_text("Waiting for the server")).to_be_visible()
    expect(site.article).to_be_visible()
    page.route("**/history?*", lambda route: route.abort(), times=1)
    site.link("History").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    site.button("Try again").click()
    expect(site.title).to_contain_text("Session weekend-plans")


def test_a_small_graph_is_whole_and_leads_to_neighbours(site, page):
    site.memory.consolidate()
    site.open("graph")
    expect(page.get_by_role("group", name="Links between entities").get_by_role("link")).to_have_count(4)
    page.get_by_role("link", name="Jo Park").locator("circle").click()
    expect(site.main).to_contain_text("2 neighbours")
    site.link("Open its file").click()
    expect(site.article).to_contain_text("Works at the Harbour Survey")


def test_a_large_graph_can_be_read_searched_and_zoomed(empty, page):
    knows = "Knows [[memories/people/person_0]]"
    empty.state(*({"entity": f"Person {number}", "content": knows} for number in range(300)))
    empty.open("graph")
    expect(empty.main).to_contain_text("1 to 24 of 299 neighbours")
    name = page.get_by_role("link", name="Person 1:").locator("text")
    height = name.bounding_box()["height"]
    assert height >= 14
    empty.button("Zoom in").dblclick()
    assert name.bounding_box()["height"] > 1.4 * height
    empty.link("Next").click()
    expect(empty.main).to_contain_text("25 to 48 of 299")
    empty.field("Find an entity").fill("son 217")
    page.keyboard.press("Enter")
    expect(empty.title).to_have_text("Person 217")
    expect(page.get_by_role("link", name="Person 0:")).to_be_visible()


def test_markup_in_a_memory_is_shown_as_text_everywhere(site, page):
    site.memory.record_session("<b>s", f"User: {MARKUP}")
    wrote = f"Wrote {MARKUP} [[javascript:alert(1)|here]]"
    site.memory.remember(wrote, entity="<i>Eve", quote=MARKUP, session_id="<b>s")
    site.open()
    site.link("<i>Eve").click()
    page.get_by_label("Evidence for: Wrote").click()
    expect(site.evidence.get_by_role("mark")).to_contain_text("document.title = 'taken'</script>")
    site.button("Forget").click()
    expect(site.dialog).to_contain_text(MARKUP)
    for view, details, shown in [
        ("history", {}, MARKUP),
        ("graph", {}, "<i>Eve"),
        ("overview", {}, "<b>s"),
        ("facts", {}, MARKUP),
        ("search", {"text": "onerror"}, MARKUP),
        ("conversation", {"session": "<b>s"}, MARKUP),
        ("recall", {"query": "Eve wrote"}, MARKUP),
    ]:
        assert page.locator(":is(main, dialog) :is(script, img, [href^=javascript])").count() == 0
        page.goto(site.address(view, **details))
        expect(page).to_have_title(re.compile(f"^{view.replace('search', 'find')} · ada", re.I))
        expect(site.main).to_contain_text(shown)
    assert page.locator("main :is(script, img, [href^=javascript])").count() == 0
