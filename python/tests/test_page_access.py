"""The web page by keyboard alone, on a phone, and under axe-core in both themes."""

import pytest
from browsing import PHONE, browser_fixture, empty_fixture, page_fixture, site_fixture  # noqa: F401
from playwright.sync_api import expect

SIZES = pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, PHONE], ids=["desktop", "phone"])


def tab_to(page, target, most, key="Tab"):
    expect(target).to_be_attached()
    for _ in range(most):
        if target.evaluate("it => it === document.activeElement"):
            break
        page.keyboard.press(key)
    expect(target).to_be_focused()


def test_a_fact_is_checked_retired_and_brought_back_by_keyboard_alone(site, page):
    keys = page.keyboard
    page.goto(f"{site.url}/ui")
    expect(page.get_by_label("Admin key")).to_be_focused()
    keys.type(f"{site.token()}\n")
    expect(site.article).to_be_focused()
    why = site.field("Why? Evidence for: Has an orange kayak")
    tab_to(page, why, 10)
    keys.press("Enter")
    expect(site.evidence).to_be_focused()
    keys.press("Escape")
    expect(site.evidence).to_have_count(0)
    expect(why).to_be_focused()
    keys.press("Enter")
    tab_to(page, site.button("Retire"), 3)
    keys.press("Enter")
    keys.press("Escape")
    expect(site.button("Retire")).to_be_focused()
    keys.press("Enter")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(site.evidence).to_contain_text("retired: never true")
    tab_to(page, site.button("Undo"), 4)
    keys.press("Enter")
    expect(site.button("Undo it")).to_be_enabled()
    tab_to(page, site.button("Undo it"), 5)
    keys.press("Enter")
    expect(site.article).to_contain_text("Has an orange kayak")

    tab_to(page, site.link("Reflection"), 25, "Shift+Tab")
    keys.press("Enter")
    tab_to(page, site.button("Check now"), 1)
    keys.press("Enter")
    tab_to(page, site.button("Reject"), 3)
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Nothing is left to review")).to_be_focused()
    tab_to(page, site.button("Dark theme"), 2, "Shift+Tab")
    keys.press("Enter")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 26)")


def test_long_lists_are_one_stop_and_the_content_scrolls(empty, page):
    for number in range(100):
        empty.memory.remember(f"Has chart {number}")
    empty.state(*({"entity": f"Person {number}", "content": "Rows"} for number in range(300)))
    empty.open("overview")
    page.goto(empty.address("files"))
    expect(empty.article).to_be_focused()
    page.keyboard.press("End")
    expect(empty.article.get_by_text("Has chart 99")).to_be_in_viewport()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(empty.title).to_have_text("Person 0")
    tab_to(page, empty.article, 1)

    empty.link("History").press("Enter")
    expect(empty.title).to_contain_text("Remember")
    expect(empty.article).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(empty.article).not_to_have_js_property("scrollTop", 0)
    tab_to(page, page.get_by_text("Search by session or date"), 3, "Shift+Tab")
    empty.button("Skip to the content").press("Enter")
    expect(empty.article).to_be_focused()


def test_evidence_and_the_editor_fit_a_phone(site, page):
    page.set_viewport_size(PHONE)
    site.open()
    site.show_evidence("Has an orange kayak")
    box = site.evidence.bounding_box()
    assert box["width"] == PHONE["width"] and box["height"] > 0.75 * PHONE["height"]
    expect(site.evidence.get_by_role("mark")).to_be_in_viewport(ratio=1)
    site.link("Close").click()
    site.link("Edit").click()
    expect(site.button("Save")).to_be_in_viewport(ratio=1)
    expect(site.field("The text of ada.md")).to_be_in_viewport(ratio=1)


@SIZES
def test_an_empty_server_and_an_empty_memory_pass_axe(empty, page, size):
    page.set_viewport_size(size)
    page.goto(f"{empty.url}/ui")
    expect(empty.title).to_have_text("This server needs a key")
    empty.audit("sign-in")
    empty.sign_in()
    expect(empty.title).to_have_text("No memories yet")
    empty.audit("start")
    empty.call("PUT", "../ada")
    for view, title in [("files", "ada"), ("overview", "Overview"), ("facts", "Facts"), ("tasks", "Tasks")]:
        page.goto(empty.address(view))
        expect(empty.title).to_have_text(title)
        empty.audit(f"empty-{view}")


@SIZES
def test_every_view_and_dialog_passes_axe(site, page, size):
    site.state({"content": "**[open]** Renew the passport — due 2030-06-01", "section": "Open Items"})
    site.state({"content": "Is currently training for a marathon", "date": "2024-01-01"})
    session = next(it["commit"] for it in site.commits() if it["message"].startswith("Session weekend"))
    fact = site.facts()["Lives in York, by the river"]["id"]
    page.set_viewport_size(size)
    site.open()

    def visit(name, view, shown, **details):
        page.goto(site.address(view, **details))
        expect(site.main).to_contain_text(shown)
        site.audit(name)

    def press(label, shown):
        site.button(label).click()
        expect(site.dialog).to_contain_text(shown)
        site.audit(label.lower().replace(" ", "-"))
        page.keyboard.press("Escape")

    visit("memory", "files", "Click a fact")
    visit("evidence", "files", "Over time", fact=fact)
    press("Reword", "Why?")
    press("Forget", "will go")
    visit("editor", "files", "Ctrl+Enter", path="ada.md", edit="yes")
    visit("past", "files", "Click a fact", at=session)
    visit("overview", "overview", "No model was asked")
    visit("conversation", "conversation", "Big news", session="weekend-plans", text="kayak")
    visit("retired", "facts", "1 retired fact", status="retired")
    visit("tasks", "tasks", "Renew")
    visit("find", "search", "of conversations", text="river")
    visit("history", "history", "Undo this session", commit=session, since="2026-01-01")
    press("Undo this session", "loses")
    visit("recall", "recall", "score", query="Where does she live?", since="2026-01-01")
    visit("data", "data", "Delete everything")
    press("Delete this user", "cannot be undone")
    site.link("Reflection").click()
    site.button("Check now").click()
    visit("review", "reflect", "2 findings")
    press("Preview consolidation", "Added")
    site.memory.consolidate()
    visit("graph", "graph", "4 files", whole="yes")
    visit("neighbours", "graph", "neighbours", path="ada.md")
    visit("error", "history", "That did not work", commit="0123abcd")
