"""What the web page's tests share: a browser, an invented user, and ways to find things by role.

With SCREENSHOTS set to a folder, each audited state is saved there.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from diffmem import Client

AXE = Path(__file__).parents[2] / ".ci/page/node_modules/axe-core/axe.min.js"
PHONE = {"width": 390, "height": 760}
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


def tell_story(memory):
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


def report(state, aspect, faults):
    assert not faults, f"{state}, {aspect}: {faults}"


class Site:
    """A server with a key, Ada's memory on it, and a page."""

    def __init__(self, page, url):
        self.page, self.url, self.memory = page, url, Client("ada", url, "key")

    def address(self, view, **details):
        return f"{self.url}/ui#{urlencode({'user': 'ada', 'view': view, **details})}"

    def open(self, view="files", key="key", **details):
        self.page.goto(self.address(view, **details))
        self.sign_in(key)
        expect(self.link("Overview")).to_be_visible()

    def sign_in(self, key="key"):
        self.page.get_by_label("Admin key").fill(key)
        self.page.keyboard.press("Enter")

    def token(self, user="ada", **rights):
        grant, admin = {"user_id": user, **rights}, {"Authorization": "Bearer key"}
        return httpx.post(f"{self.url}/server/tokens", json=grant, headers=admin).json()["token"]

    def call(self, method, path, **options):
        address, admin = f"{self.url}/memory/ada/{path}", {"Authorization": "Bearer key"}
        return httpx.request(method, address, headers=admin, timeout=60, **options).raise_for_status()

    def state(self, *facts):
        return self.call("POST", "facts", json={"facts": facts}).json()

    def facts(self, **query):
        return {fact["content"]: fact for fact in self.call("GET", "facts", params=query).json()["facts"]}

    def commits(self):
        return self.call("GET", "history").json()["commits"]

    def profile(self):
        return self.call("GET", "files/ada.md").text

    def edit_profile(self, old, new):
        self.call("PUT", "files/ada.md", content=self.profile().replace(old, new))

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def show_evidence(self, fact):
        self.page.get_by_label(f"Evidence for: {fact}").click()
        expect(self.evidence).to_contain_text(fact)

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def title(self):
        return self.page.get_by_role("heading", level=1)

    @property
    def article(self):
        return self.page.get_by_role("article")

    @property
    def evidence(self):
        return self.page.get_by_role("complementary", name="Evidence")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def notice(self):
        return self.page.get_by_role("status")

    @contextmanager
    def holding(self, pattern, method="GET"):
        """Keeps such requests from the server until the block ends, as a slow network would."""
        held, is_holding = [], True

        def hold(route):
            if is_holding and route.request.method == method:
                held.append(route)
            else:
                route.fallback()

        self.page.route(pattern, hold)
        yield
        is_holding = False
        for route in held:
            route.fallback()

    def audit(self, name):
        """axe-core finds nothing serious in either theme, and nothing is wider than the screen."""
        assert AXE.exists(), "Run .ci/page/check first: it installs axe-core."
        expect(self.page.get_by_text("Waiting for the server")).to_have_count(0)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        for theme in ("dark", "light"):
            self.page.emulate_media(color_scheme=theme)
            expect(self.page.locator("html")).to_have_attribute("data-theme", theme)
            found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then((it) => it.violations)")
            serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
            report(name, theme, [(it["id"], it["nodes"][0]) for it in serious])
            if folder := os.environ.get("SCREENSHOTS"):
                self.page.screenshot(path=f"{folder}/{name}-{self.page.viewport_size['width']}-{theme}.png")
        panes = self.page.locator("html, main, article, aside, dialog")
        wide = "all => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.localName)"
        report(name, "too wide", panes.evaluate_all(wide))


@pytest.fixture(scope="module", name="browser")
def browser_fixture():
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        expect.set_options(timeout=10000)
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(name="page")
def page_fixture(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1") or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(name="empty")
def empty_fixture(page, serve):
    return Site(page, serve(API_KEY="key"))


@pytest.fixture(name="site")
def site_fixture(empty):
    tell_story(empty.memory)
    return empty
