"""Headless Chromium walks the web page. With SCREENSHOTS set to a folder, each step is saved there."""

import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from diffmem import Client

MARKUP = "<script>document.title = 'taken'</script><img src=x onerror=alert(1)>"

# An invented user: each session's date, its turns, and its facts as (entity, section, fact, quote).
STORY = {
    "first-chat": (
        "2026-01-12",
        [
            "I'm Ada, a cartographer at the Harbour Survey. I live in Bath.",
            "Good to meet you. What are you working on?",
            "Redrawing the estuary charts with Jo Park. I'm allergic to walnuts, by the way.",
        ],
        [
            (None, "Work", "Is a cartographer at the Harbour Survey", "a cartographer at the Harbour Survey"),
            (
                None,
                "Work",
                "Is redrawing the estuary charts with Jo Park",
                "Redrawing the estuary charts with Jo Park",
            ),
            (None, "Home", "Lives in Bath", "I live in Bath"),
            (None, "Health", "Is allergic to walnuts", "I'm allergic to walnuts"),
            ("Jo Park", "Work", "Works at the Harbour Survey", "with Jo Park"),
            ("Harbour Survey", "About", "Charts the estuary", "estuary charts"),
        ],
    ),
    "weekend-plans": (
        "2026-06-03",
        [
            "Big news: we finally moved to York last week.",
            "Congratulations! How is the new place?",
            "Right by the river, so I bought an orange kayak. My brother Rolf Tennick is teaching me.",
            "You surely love white water.",
        ],
        [
            (None, "Home", "Lives in York, by the river", "we finally moved to York last week"),
            (None, "Pastimes", "Has an orange kayak", "I bought an orange kayak"),
            (
                None,
                "Pastimes",
                "Is learning to paddle from her brother, Rolf Tennick",
                "My brother Rolf Tennick is teaching me",
            ),
            (None, "Pastimes", "Loves white water", "You surely love white water"),
            ("Rolf Tennick", "Essentials", "Is Ada's brother", "My brother Rolf Tennick"),
        ],
    ),
}


@pytest.fixture
def url(serve):
    url = serve(API_KEY="key")
    memory = Client("ada", url, "key")
    for session, (day, turns, told) in STORY.items():
        said = [{"role": ("user", "assistant")[at % 2], "content": words} for at, words in enumerate(turns)]
        memory.record_session(session, said, date=day)
        homes = [fact["id"] for fact in memory.facts()["facts"] if fact["content"] == "Lives in Bath"]
        facts = [
            {"entity": entity, "section": section, "content": fact, "quote": quote}
            | ({"replaces": homes[0]} if homes and section == "Home" else {})
            | ({"type": "contexts"} if entity == "Harbour Survey" else {})
            for entity, section, fact, quote in told
        ]
        memory.request("POST", "facts", {"facts": facts, "completes": session})
    memory.consolidate()
    return url


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=found).new_page(
            viewport={"width": 1280, "height": 640}
        )
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1") or faults.append(sent.url))
        yield page
        assert faults == []


def shoot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def sign_in(page, url, key="key"):
    page.goto(f"{url}/ui")
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def open_view(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_the_main_paths(page, url):
    sign_in(page, url)
    expect(page.get_by_text("Whose memory?")).to_be_visible()
    shoot(page, "users")
    open_view(page, "ada")
    page.get_by_text("Lives in York").click()
    expect(page.locator("aside mark")).to_have_text("we finally moved to York last week")
    expect(page.locator(".versions .superseded")).to_contain_text("Lives in Bath")
    shoot(page, "evidence")

    open_view(page, "History")
    page.get_by_role("link", name="Session weekend-plans").click()
    expect(page.locator(".changes del")).to_have_text("Lives in Bath")
    colours = [
        page.locator(f".patch {tag}").first.evaluate("line => getComputedStyle(line).backgroundColor")
        for tag in ("ins", "del")
    ]
    assert colours[0] != colours[1]
    shoot(page, "history")
    open_view(page, "Older")
    expect(page.locator("h1")).to_have_text("Transcript weekend-plans")

    open_view(page, "Graph")
    expect(page.locator(".graph circle")).to_have_count(4)
    expect(page.locator(".graph line")).to_have_count(4)
    shoot(page, "graph")
    page.get_by_role("link", name="Jo Park").locator("circle").click()
    expect(page.locator("h1")).to_have_text("Jo Park")

    open_view(page, "Recall")
    page.get_by_label("Question").fill("Where does she live?")
    page.keyboard.press("Enter")
    expect(page.locator(".recalled")).to_contain_text("Lives in York")
    shoot(page, "recall")

    open_view(page, "Reflection")
    page.get_by_role("button", name="Check now").click()
    expect(page.locator(".finding").first).to_contain_text("Loves white water")
    shoot(page, "reflection")
    page.get_by_role("button", name="Make these repairs").click()
    expect(page.get_by_text("Dealt with earlier")).to_be_visible()

    open_view(page, "Memory")
    open_view(page, "Edit")
    page.locator("textarea").fill(page.locator("textarea").input_value().replace("walnuts", "pecans"))
    open_view(page, "History")
    page.go_back()
    assert "pecans" in page.locator("textarea").input_value()
    shoot(page, "edit")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".markdown")).to_contain_text("pecans")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator(".markdown")).to_contain_text("walnuts")

    open_view(page, "History")
    page.get_by_role("link", name="Session weekend-plans").first.click()
    page.get_by_role("button", name="Undo this session").click()
    expect(page.locator("h1")).to_have_text("Undo session weekend-plans")
    open_view(page, "Memory")
    expect(page.locator(".markdown")).to_contain_text("Lives in Bath")


def test_markup_in_a_memory_is_shown_as_text_everywhere(page, url):
    memory = Client("ada", url, "key")
    memory.record_session("<b>s", f"User: {MARKUP}")
    memory.remember(
        f"Wrote {MARKUP} [[javascript:alert(1)|here]]", entity="<i>Eve", quote=MARKUP, session_id="<b>s"
    )
    assert (
        "default-src 'none'; script-src 'self'" in httpx.get(f"{url}/ui").headers["content-security-policy"]
    )
    sign_in(page, url)
    open_view(page, "ada")
    open_view(page, "<i>Eve")
    page.get_by_text("Wrote").click()
    expect(page.locator("aside mark")).to_contain_text("document.title = 'taken'</script>")
    for view, shown in [("History", MARKUP), ("Graph", "<i>Eve"), ("Recall", MARKUP)]:
        open_view(page, view)
        if view == "Recall":
            page.get_by_label("Question").fill("Eve wrote")
            page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(shown)
        assert page.locator("main :is(script, img, [href^=javascript])").count() == 0
    assert page.title() == "Recall · ada · diffmem"


def test_by_keyboard_alone_in_the_dark_with_a_users_token(page, url):
    issued = httpx.post(
        f"{url}/server/tokens",
        json={"user_id": "ada", "read_only": True},
        headers={"Authorization": "Bearer key"},
    )
    page.emulate_media(color_scheme="dark")
    sign_in(page, url, issued.json()["token"])
    expect(page.get_by_label("The user that")).to_be_focused()
    page.keyboard.type("ada\n")
    wanted = page.get_by_label("Evidence for: Has an orange kayak")
    expect(wanted).to_be_attached()
    for _ in range(60):
        if not wanted.evaluate("link => link === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("aside mark")).to_have_text("I bought an orange kayak")
    expect(wanted).to_be_focused()
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 26)")
    shoot(page, "dark")
    page.set_viewport_size({"width": 390, "height": 760})
    shoot(page, "phone")
    page.get_by_role("button", name="Retract").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("read-only")
    page.get_by_role("button", name="Light theme").press("Enter")
    expect(page.locator("body")).to_have_css("background-color", "rgb(253, 253, 251)")
