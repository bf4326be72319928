"""The web page: correcting one fact, tasks, the file editor, and reviewing what Reflection finds."""

import re

from browsing import browser_fixture, empty_fixture, page_fixture, site_fixture  # noqa: F401
from playwright.sync_api import expect

STALE = {"content": "Is currently training for a marathon", "date": "2024-01-01", "entity": "Jo Park"}


def edit(site):
    site.link("Edit").click()
    area = site.field("The text of ada.md")
    expect(area).to_be_focused()
    return area


def finding(site, text):
    return site.main.get_by_role("listitem").filter(has_text=text).filter(has=site.button("Reject"))


def test_a_fact_is_added_reworded_and_retired_with_its_reason(site, page):
    site.state({"content": "Rents a mooring", "agent_id": "shop", "expires_at": "2999-01-01"})
    site.open(path="memories/people/jo_park.md")
    site.button("Add a fact").click()
    page.get_by_role("textbox", name="Fact").fill("Plays the oboe")
    site.field("Under the heading (optional)").fill("Music")
    site.button("Add it").click()
    expect(site.evidence).to_contain_text("written by hand")
    assert site.facts()["Plays the oboe"]["entity"] == "Jo Park"

    site.link("Memory").click()
    site.show_evidence("Rents a mooring")
    site.button("Reword").click()
    page.get_by_role("textbox", name="Fact").fill("Rents two moorings")
    page.get_by_role("radio", name="It has changed").check()
    site.button("Save").click()
    expect(site.article).to_contain_text("Rents two moorings")
    new = site.facts()["Rents two moorings"]
    assert (new["metadata"], new["expires_at"][:10]) == ({"agent_id": "shop"}, "2999-01-01")

    site.show_evidence("Has an orange kayak")
    site.button("Reword").click()
    page.get_by_role("textbox", name="Fact").fill("Owns an orange kayak")
    site.button("Save").click()
    expect(site.article).to_contain_text("Owns an orange kayak")
    expect(site.evidence.get_by_role("mark")).to_have_text("I bought an orange kayak")
    site.button("Retire").click()
    page.get_by_role("radio", name="It was never true").check()
    site.button("Retire it").click()
    expect(site.article).not_to_contain_text("kayak")

    site.link("Facts").click()
    site.link("Retired").click()
    for fact, reason in [("Owns an orange kayak", "never true"), ("Rents a mooring", "changed")]:
        expect(site.main.get_by_role("listitem").filter(has_text=fact)).to_contain_text(f"retired: {reason}")


def test_tasks_are_listed_and_change_their_status(site, page):
    site.state({"content": "**[open]** Renew the passport — due 2030-06-01", "section": "Open Items"})
    site.open("facts")
    site.link("Tasks").click()
    site.button("Change: Renew the passport").click()
    page.get_by_role("combobox", name="Status").select_option("done")
    site.button("Save").click()
    expect(site.main.get_by_role("listitem")).to_contain_text(re.compile("done.*Renew.*due 2030-06-01"))


def test_typing_at_once_loses_nothing_and_spares_the_frontmatter(site, page):
    before = site.profile()
    site.open()
    with site.holding("**/graph?*"):
        site.link("Edit").click()
        page.keyboard.type("- Keeps")
    expect(site.field("The text of ada.md")).to_be_focused()
    page.keyboard.type(" bees")
    page.keyboard.press("Control+Enter")
    expect(site.notice).to_contain_text("Saved")
    assert site.profile().replace("- Keeps bees\n", "").split() == before.split()
    assert "Keeps bees" in site.facts()


def test_broken_frontmatter_is_not_saved(site, page):
    site.open()
    edit(site)
    page.get_by_text("Frontmatter and index").click()
    site.field("Frontmatter").fill("---\ntype: human\n")
    site.button("Save").click()
    expect(page.get_by_role("alert")).to_contain_text("three hyphens")


def test_what_is_typed_during_a_slow_save_stays(site, page):
    site.open()
    area = edit(site)
    page.keyboard.type("- Keeps bees\n")
    with site.holding("**/files/ada.md", "PUT"):
        with page.expect_request(lambda sent: sent.method == "PUT"):
            page.keyboard.press("Control+Enter")
        page.keyboard.type("- Sells honey\n")
    expect(site.article).to_contain_text("not saved yet")
    expect(area).to_have_value(re.compile("Keeps bees\n- Sells honey"))
    site.button("Save").click()
    expect(site.link("Edit")).to_be_visible()
    assert (site.profile().count("Keeps bees"), site.profile().count("Sells honey")) == (1, 1)


def test_a_draft_comes_back_on_top_of_the_present_file_until_it_is_discarded(site, page):
    site.open()
    area = edit(site)
    page.keyboard.type("- Keeps bees\n")
    page.keyboard.press("Escape")
    site.edit_profile("walnuts", "pecans")
    site.link("Edit (unsaved text)").click()
    expect(area).to_have_value(re.compile("pecans.*Keeps bees", re.S))
    site.button("Cancel").click()
    site.button("Discard it").click()
    expect(edit(site)).not_to_have_value(re.compile("bees"))


def test_anothers_change_is_kept_or_shown_side_by_side(site, page):
    site.open()
    area = edit(site)
    area.fill(area.input_value().replace("an orange", "a yellow"))
    site.state({"content": "Keeps bees", "section": "Pastimes"})
    site.button("Save").click()
    expect(site.notice).to_contain_text("together with a change")
    assert {"Keeps bees", "Has a yellow kayak"} <= set(site.facts())

    edit(site).fill(area.input_value().replace("walnuts", "pecans"))
    site.edit_profile("walnuts", "almonds")
    site.button("Save").click()
    expect(page.get_by_role("cell")).to_have_text(["- Is allergic to pecans", "- Is allergic to almonds"])
    site.audit("clash")
    assert "pecans" not in site.profile()
    site.button("Save").click()
    expect(site.link("Edit")).to_be_visible()
    assert {"Is allergic to pecans", "Is allergic to almonds"} <= set(site.facts())


def test_a_clash_in_the_frontmatter_or_index_keeps_their_other_changes(site, page):
    def file(fields, index):
        return f"---\ntype: human\n{fields}\n---\n# Jo Park\n\n- Rows\n\n## SEMANTIC INDEX\n{{{index}}}\n"

    path = "memories/people/jo_park.md"
    base = file("role: friend\ntown: Bath\nboat: red\npet: cat", '"name":"Jo Park","job":"a","age":1')
    theirs = file("role: rival\ntown: York\nhat: blue\npet: cat", '"name":"Jo Park","job":"b","age":2')
    site.call("PUT", f"files/{path}", content=base)
    site.open(path=path, edit="yes")
    page.get_by_text("Frontmatter and index").click()
    head, index = site.field("Frontmatter"), site.field("Semantic index")
    head.fill(head.input_value().replace("friend", "boss").replace("cat", "dog"))
    index.fill(index.input_value().replace('"a"', '"c"'))
    site.call("PUT", f"files/{path}", content=theirs)
    site.button("Save").click()
    expect(page.get_by_role("alert")).to_contain_text("role: rival")
    site.button("Save").click()
    expect(site.notice).to_contain_text("Saved")
    joined = file("role: boss\ntown: York\npet: dog\nhat: blue", '"name":"Jo Park","job":"c","age":2')
    assert site.call("GET", f"files/{path}").text == joined


def test_merging_keeps_what_either_side_wrote(empty, page):
    page.goto(f"{empty.url}/ui")
    for base, mine, theirs, merged, clashes in [
        ("abc", "Abc", "abC", "AbC", 0),
        ("abc", "aBc", "aBc", "aBc", 0),
        ("abc", "abcx", "abcy", "abcyx", 0),
        ("abc", "ac", "abxc", "axc", 0),
        ("abc", "aXc", "ac", "aXc", 1),
        ("abc", "aXc", "aYc", "aYXc", 1),
        ("abcde", "xabde", "abcdEy", "xabdEy", 0),
    ]:
        sides = ["\n".join(side) for side in (base, mine, theirs)]
        got = page.evaluate("async (sides) => (await import('/ui/merge.js')).merge(...sides)", sides)
        assert (got["text"], len(got["clashes"])) == ("\n".join(merged), clashes)


def test_what_was_accepted_is_what_changes(site, page):
    site.state(STALE)
    site.open("reflect")
    site.button("Check now").click()
    expect(finding(site, "marathon")).to_contain_text("Jo Park")
    expect(finding(site, "Loves white water")).to_contain_text("Assistant: You surely love white water.")
    site.link("Loves white water").click()
    expect(site.evidence).to_be_visible()
    page.go_back()
    site.memory.record_session("later", "User: Hello.\nAssistant: You surely own a parrot.")
    site.state({"content": "Owns a parrot", "quote": "You surely own a parrot", "session_id": "later"})
    before = set(site.facts())
    site.button("Accept the 2 proposed repairs").click()
    expect(site.main).to_contain_text("Dealt with earlier")
    assert before - set(site.facts()) == {"Loves white water"}

    site.link("History").click()
    expect(site.article).to_contain_text("marked: staleness")


def test_findings_are_settled_alone_and_do_not_come_back(site, page):
    site.state(STALE)
    site.open("reflect")
    site.button("Check now").click()
    finding(site, "white water").get_by_role("button", name="Accept: retire it").dblclick()
    expect(page.get_by_role("heading", name="1 finding")).to_be_visible()
    assert "Loves white water" not in site.facts() and "review" not in site.facts()[STALE["content"]]
    site.button("Undo").click()
    site.button("Undo it").click()
    expect(site.notice).to_contain_text("Undone")
    site.button("Reject").click()
    expect(site.notice).to_contain_text("Rejected")
    with page.expect_response("**/reflect") as checked:
        site.button("Check again").click()
    assert checked.value.json()["findings"] == checked.value.json().get("waiting", []) == []
    assert {"Loves white water", STALE["content"]} <= set(site.facts())


def test_a_repair_that_only_marks_is_shown_as_a_change(site):
    site.state(STALE)
    site.open("reflect")
    site.button("Check now").click()
    site.button("Accept: mark it").click()
    expect(site.notice).to_contain_text("The repair was made")
    site.link("History").click()
    expect(site.article.get_by_role("listitem")).to_contain_text("marathon marked: staleness")


def test_a_finding_that_no_longer_fits_changes_nothing(site):
    site.open("reflect")
    site.button("Check now").click()
    expect(site.button("Reject")).to_be_visible()
    site.call("DELETE", f"facts/{site.facts()['Loves white water']['id']}")
    site.button("Accept: retire it").click()
    expect(site.main).to_contain_text("no longer fits")


def test_consolidation_is_previewed_and_shown_again_if_the_memory_has_changed(site, page):
    site.open("reflect")
    site.button("Preview consolidation").click()
    expect(site.dialog).to_contain_text("|Jo Park]]")
    site.state({"content": "Sails with Rolf Tennick", "entity": "Jo Park"})
    site.button("Consolidate").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    assert "[[" not in site.profile()
    site.button("Consolidate").click()
    expect(site.notice).to_contain_text("Consolidated")
    assert "|Jo Park]]" in site.profile()
    site.button("Undo").click()
    site.button("Undo it").click()
    expect(site.notice).to_contain_text("Undone")
    assert "[[" not in site.profile()
