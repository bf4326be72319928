"""The web page while a form is open: the memory changes, or the reader does something else."""

import re

from browsing import browser_fixture, empty_fixture, page_fixture, site_fixture  # noqa: F401
from playwright.sync_api import expect

PEOPLE = "memories/people"


def test_a_fact_is_added_to_the_file_that_is_shown_or_not_at_all(site, page):
    for stem in ("jo_a", "jo_b"):
        site.call("PUT", f"files/{PEOPLE}/{stem}.md", content=f"# Jo\n\n- Is {stem}\n")
    site.open(path=f"{PEOPLE}/jo_b.md")
    site.button("Add a fact").click()
    page.get_by_role("textbox", name="Fact").fill("Plays the oboe")
    site.button("Add it").click()
    expect(site.article).to_contain_text("oboe")
    assert site.facts()["Plays the oboe"]["path"] == f"{PEOPLE}/jo_b.md"

    site.button("Add a fact").click()
    page.get_by_role("textbox", name="Fact").fill("Plays the harp")
    site.call("DELETE", f"files/{PEOPLE}/jo_b.md")
    site.button("Add it").click()
    expect(site.dialog.get_by_role("alert")).to_contain_text("jo_b.md")
    assert "Plays the harp" not in site.facts()


def test_a_fact_that_was_replaced_is_not_reported_as_retired(site):
    site.open()
    site.show_evidence("Has an orange kayak")
    site.button("Retire").click()
    site.state({"content": "Has a red kayak", "replaces": site.facts()["Has an orange kayak"]["id"]})
    before = site.commits()
    site.button("Retire it").click()
    expect(site.dialog).to_contain_text("changed or retired meanwhile")
    assert site.commits() == before


def test_a_new_due_date_keeps_the_status_that_an_agent_gave(site):
    site.state({"content": "**[open]** Renew the passport", "section": "Open Items"})
    site.open("tasks")
    site.button("Change: Renew the passport").click()
    [task] = site.call("GET", "tasks").json()["tasks"]
    site.call("PATCH", f"tasks/{task['id']}", json={"status": "blocked"})
    site.field("Due").fill("2030-06-01")
    site.button("Save").click()
    expect(site.main.get_by_role("listitem")).to_contain_text(re.compile("blocked.*due 2030-06-01"))


def type_in(site, path, line):
    site.open(path=path)
    site.link("Edit").click()
    area = site.field(f"The text of {path}")
    expect(area).to_be_focused()
    site.page.keyboard.type(line)
    return area


def test_a_draft_does_not_bring_back_an_erased_file(site):
    site.state({"entity": "Una", "content": "Has lupus"})
    area = type_in(site, f"{PEOPLE}/una.md", "- Sings\n")
    site.call("POST", "forget", json={"text": "lupus"})
    site.button("Save").click()
    expect(site.main).to_contain_text("removed meanwhile")
    expect(area).to_have_value("- Sings\n")
    site.button("Save").click()
    expect(site.article).to_contain_text("Sings")
    assert "Has lupus" not in site.facts(status="all")


def test_drafts_go_with_their_user(site, page):
    type_in(site, "ada.md", "- Sings\n")
    site.link("Data").click()
    site.button("Delete this user").click()
    site.field("Type ada to confirm").fill("ada")
    site.button("Delete for good").click()
    expect(site.notice).to_contain_text("ada was deleted")
    site.state({"content": "Is another Ada"})
    page.goto(site.address("files"))
    expect(site.link("Edit")).to_be_visible()


def test_a_save_that_clashes_after_the_reader_has_left_says_so(site, page):
    area = type_in(site, "ada.md", "")
    area.fill(area.input_value().replace("walnuts", "pecans"))
    site.edit_profile("walnuts", "almonds")
    with site.holding("**/files/ada.md"):
        site.button("Save").click()
        site.link("Data").click()
        expect(site.button("Delete this user")).to_be_visible()
    expect(site.notice).to_contain_text("ada.md was not saved")
    site.link("Memory").click()
    site.link("Edit (unsaved text)").click()
    expect(page.get_by_role("cell")).to_have_text(["- Is allergic to pecans", "- Is allergic to almonds"])


def test_an_erasure_too_large_to_list_is_counted_whole(site):
    site.state(*({"content": f"Saw heron number {number}"} for number in range(1005)))
    site.open("data")
    site.field("Text to forget").fill("heron")
    site.button("Preview").click()
    expect(site.dialog).to_contain_text(re.compile("1,?005 facts will go"), timeout=60000)


def test_an_erasure_counts_undone_facts_and_takes_the_drafts_along(site, page):
    site.call("POST", "undo", json={"commits": [site.state({"content": "Sells walnuts"})["commit"]]})
    area = type_in(site, "ada.md", "")
    area.fill(area.input_value().replace("walnuts", "walnuts, since May"))
    site.link("Data").click()
    site.field("Text to forget").fill("walnuts")
    site.button("Preview").click()
    expect(site.dialog).to_contain_text(re.compile("unsaved text.*2 facts will go.*Not listed: 1 fact"))
    site.button("Erase for good").click()
    expect(site.notice).to_contain_text("Erased, with 2 facts")
    site.link("Memory").click()
    site.link("Edit").click()
    expect(area).not_to_have_value(re.compile("walnuts"))


def test_signing_out_asks_about_a_draft_and_leaves_none(site, page):
    type_in(site, "ada.md", "- Sings\n")
    site.button("Sign out").click()
    with page.expect_event("load"):
        site.button("Discard it").click()
    site.sign_in(site.token())
    expect(site.link("Edit")).to_be_visible()


def test_a_dialogs_text_outlasts_escape_but_not_sending_it(site, page):
    site.open()
    text = page.get_by_role("textbox", name="Fact")
    site.button("Add a fact").click()
    text.fill("The wifi password is hunter2abc!")
    page.keyboard.press("Escape")
    site.button("Add a fact").click()
    site.button("Add it").click()
    expect(site.notice).to_contain_text("masked")
    expect(site.article).to_contain_text("The wifi password is «secret»")
    site.button("Add a fact").click()
    expect(text).to_have_value("")
