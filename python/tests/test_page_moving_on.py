"""The web page on a slow server: the reader moves on before a reply has come."""

import pytest
from browsing import browser_fixture, empty_fixture, page_fixture, site_fixture, tell_story  # noqa: F401
from playwright.sync_api import expect


@pytest.fixture
def bob(site):
    """His memory is like Ada's, so a change that is meant for hers would fit it."""
    memory = site.memory.for_user("bob")
    tell_story(memory)
    return memory


def deleting(site):
    site.open("data")
    site.button("Delete this user").click()
    site.field("Type ada to confirm").fill("ada")
    return "Delete for good", "ada was deleted"


def forgetting(site):
    site.open("data")
    site.field("Text to forget").fill("walnuts")
    site.button("Preview").click()
    return "Erase for good", "Erased"


def consolidating(site):
    site.open("reflect")
    site.button("Preview consolidation").click()
    return "Consolidate", "Consolidated"


def undoing(site):
    site.state({"content": "Keeps bees"})
    site.open("history")
    site.button("Undo this change").click()
    return "Undo it", "Undone"


def confirm_and_move_to_bob(site, verb):
    with site.holding("**/ada/history?limit=1"):
        site.button(verb).click()
        site.page.goto(site.address("data", user="bob"))
        expect(site.main).to_contain_text("It removes bob")


@pytest.mark.parametrize("prepare", [deleting, forgetting, consolidating, undoing])
def test_a_change_goes_to_the_user_for_whom_it_was_shown(site, page, bob, prepare):
    before = bob.history()
    verb, done = prepare(site)
    expect(site.button(verb)).to_be_enabled()
    with page.expect_request(lambda sent: sent.method != "GET") as sent:
        confirm_and_move_to_bob(site, verb)
    assert "/memory/ada" in sent.value.url
    expect(site.notice).to_contain_text(done)
    assert (bob.history(), page.url) == (before, site.address("data", user="bob"))


def test_a_change_that_cannot_be_shown_again_is_not_made(site, bob):
    verb, _ = forgetting(site)
    expect(site.button(verb)).to_be_enabled()
    site.state({"content": "Grows walnuts"})
    before = site.commits(), bob.history()
    confirm_and_move_to_bob(site, verb)
    expect(site.notice).to_contain_text("Nothing was changed")
    assert (site.commits(), bob.history()) == before


def test_a_users_buttons_are_dead_while_anothers_view_loads(site, page, bob):
    site.open("data")
    box = site.button("Delete this user").bounding_box()
    with site.holding("**/bob/graph?*"):
        with page.expect_request("**/bob/graph?*"):
            page.goto(site.address("files", user="bob"))
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        assert site.dialog.count() == 0
    site.show_evidence("Has an orange kayak")


def test_a_dialog_outlasts_a_reply_in_the_background_but_not_a_new_address(site, page):
    site.open("overview")
    site.link("Reflection").click()
    with site.holding("**/reflect", "POST"):
        site.button("Check now").click()
        site.button("Preview consolidation").click()
    expect(page.locator("#findings")).to_be_attached()
    assert site.dialog.is_visible()
    page.go_back()
    expect(site.dialog).to_have_count(0)
