"""The web page: the past, undo, erasure and export."""

import subprocess
import zipfile

from browsing import browser_fixture, empty_fixture, page_fixture, site_fixture  # noqa: F401
from playwright.sync_api import expect

from diffmem import Client


def commit_of(site, message):
    return next(it["commit"] for it in site.commits() if it["message"].startswith(message))


def found(site, text):
    reply = site.call("GET", "search", params={"text": text}).json()
    return reply["facts"] + reply["lines"]


def test_the_memory_is_shown_at_a_commit_and_on_a_day(site, page):
    site.open("history", commit=commit_of(site, "Session first-chat"))
    site.link("The memory then").click()
    expect(page.get_by_role("region", name="The past")).to_contain_text("2026-01-12")
    expect(site.article).to_contain_text("Lives in Bath")
    expect(site.link("Edit").or_(site.link("Rolf Tennick"))).to_have_count(0)
    site.link("Jo Park").click()
    expect(site.title).to_have_text("Jo Park")
    site.link("Back to the present").click()
    expect(site.link("Rolf Tennick")).to_be_visible()

    site.link("Facts").click()
    site.field("On the day").fill("2026-03-01")
    site.button("Show").click()
    expect(site.link("Lives in Bath")).to_be_visible()
    expect(site.main).not_to_contain_text("York")
    expect(site.main).not_to_contain_text("retired")


def test_history_is_searched_by_session_and_date(site, page):
    commits = page.get_by_role("navigation", name="Commits").get_by_role("listitem")
    site.open("history")
    page.get_by_text("Search by session or date").click()
    site.field("Session").fill("first-chat")
    site.button("Search").click()
    expect(site.title).to_contain_text("Session first-chat")
    expect(commits).to_have_count(2)
    site.field("Session").fill("")
    site.field("From").fill("2026-06-01")
    site.field("To").fill("2026-06-30")
    site.button("Search").click()
    expect(commits).to_contain_text(["Session weekend-plans", "Transcript weekend-plans"])
    site.link("Older").click()
    expect(site.title).to_have_text("Transcript weekend-plans")
    expect(commits).to_have_count(2)


def test_a_double_click_undoes_once(site):
    site.open("history")
    before = len(site.commits())
    site.button("Undo this session").dblclick()
    expect(site.dialog).to_contain_text("Has an orange kayak")
    assert len(site.commits()) == before
    site.button("Undo it").dblclick()
    expect(site.title).to_have_text("Undo session weekend-plans")
    expect(site.dialog).to_have_count(0)
    assert len(site.commits()) == before + 1
    assert "Lives in Bath" in site.facts()


def test_undo_shows_all_that_will_change_from_a_file_and_from_a_transcript(site, page):
    site.open(path="memories/people/rolf_tennick.md")
    site.link("Changes").click()
    expect(site.title).to_contain_text("Session weekend-plans")
    expect(site.article).not_to_contain_text("kayak")
    for address in (page.url, site.address("history", commit=commit_of(site, "Transcript weekend-plans"))):
        page.goto(address)
        expect(site.dialog).to_have_count(0)
        expect(site.title).to_contain_text("Transcript" if "commit" in address else "Session")
        site.button("Undo this session").click()
        for text in (
            "loses Has an orange kayak",
            "Lives in Bath",
            "Is Ada's brother",
            "recalled: weekend-plans",
        ):
            expect(site.dialog).to_contain_text(text)


def test_an_undo_that_would_be_refused_is_not_offered(site, page):
    undo = site.call("POST", "undo", json={"session_id": "weekend-plans"}).json()["commit"]
    site.open("history", commit=undo)
    site.button("Undo this change").click()
    expect(site.dialog).to_contain_text("recalled again: weekend-plans")
    site.state({"content": "Keeps bees"})
    page.reload()
    expect(site.article).to_contain_text("its files have changed since")
    expect(site.article.get_by_role("button")).to_have_count(0)
    site.call("POST", "forget", json={"text": "walnuts"})
    site.link("History").click()
    expect(site.article).to_contain_text("it changed no fact itself")
    expect(site.article.get_by_role("button")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("not in this history")


def test_undo_is_not_offered_for_the_user_before(site, page):
    Client("bob", site.url, "key").remember("Plays the oboe")
    site.open("facts")
    site.button("Add a fact").click()
    page.get_by_role("textbox", name="Fact").fill("Keeps bees")
    site.button("Add it").click()
    expect(site.button("Undo")).to_be_visible()
    page.get_by_role("banner").get_by_role("link", name="ada").click()
    site.link("bob").click()
    expect(site.article).to_contain_text("Plays the oboe")
    expect(site.button("Undo")).to_have_count(0)


def test_a_link_to_a_commit_outlasts_the_first_page(site, page):
    site.open("history", commit=commit_of(site, "Session first-chat"))
    for number in range(101):
        site.memory.remember(f"Has chart {number}")
    page.reload()
    expect(site.title).to_contain_text("Session first-chat")
    site.link("Newest").click()
    expect(site.article).to_contain_text("Has chart 100")


def test_a_text_is_forgotten_after_a_preview_and_a_warning(site, page):
    site.state({"content": "Goes kayaking"})
    site.open("data")
    site.field("Text to forget").fill("zebra")
    site.button("Preview").click()
    expect(site.dialog).to_contain_text("holds nothing of it")
    expect(site.button("Erase for good")).to_be_disabled()
    page.keyboard.press("Escape")
    site.field("Text to forget").fill("kayak")
    site.button("Preview").click()
    for text in ("This cannot be undone", "Has an orange kayak", "Right by the river", "stay: kayaking"):
        expect(site.dialog).to_contain_text(text)
    assert found(site, "orange kayak")
    site.button("Erase for good").click()
    expect(site.notice).to_contain_text("Erased, with 1 fact")
    expect(site.button("Undo")).to_have_count(0)
    assert [it["content"] for it in found(site, "kayak")] == ["Goes kayaking"]
    assert "kayak" not in page.url


def test_a_fact_and_a_conversation_are_forgotten(site):
    site.open()
    site.show_evidence("Is allergic to walnuts")
    site.button("Forget").click()
    expect(site.dialog).to_contain_text("1 fact will go")
    site.button("Erase for good").click()
    expect(site.article).not_to_contain_text("walnuts")
    site.link("Overview").click()
    site.link("weekend-plans").click()
    site.button("Forget").click()
    expect(site.dialog).to_contain_text("Is Ada's brother")
    site.button("Erase for good").click()
    expect(site.main).to_contain_text("1 conversation,")
    assert found(site, "walnuts") == found(site, "kayak") == []


def test_a_user_takes_their_memory_away_and_deletes_it(site, page, tmp_path):
    site.open("data", key=site.token())
    for label in ("Download the Markdown", "Download the bundle"):
        with page.expect_download() as download:
            site.button(label).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    with zipfile.ZipFile(tmp_path / "ada.zip") as archive:
        assert any(b"Lives in York" in archive.read(name) for name in archive.namelist())
    subprocess.run(["git", "clone", "-q", "--bare", tmp_path / "ada.bundle", tmp_path / "clone"], check=True)

    site.button("Delete this user").click()
    expect(site.dialog).to_contain_text("This cannot be undone. 11 facts, 2 conversations")
    site.field("Type ada to confirm").fill("bob")
    site.button("Delete for good").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was deleted")
    site.field("Type ada to confirm").fill("ada")
    site.button("Delete for good").click()
    expect(site.notice).to_contain_text("ada was deleted")
    site.sign_in()
    expect(site.title).to_have_text("No memories yet")
