"""The page in a real browser, against a real server: a key or click does what the person sees."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import button, go, press, shown, visit
from tests.labelling.helpers import (
    answer,
    answer_next,
    audit,
    counts,
    edit,
    keys_of,
    listed,
    opened,
    suggest,
    tally,
    write_pool,
)
from tests.tiny import TEXTS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The audit has no answer")]
MANY = [f"k{n}" for n in range(77)]
HORSES = [text for text in TEXTS if "horse" in text]


def used(api):
    return {name: count for name, count in counts(api).items() if count}


def rows(page):
    return page.locator("tbody tr")


def clicks(page, target, n):
    box = target.bounding_box()
    for _ in range(n):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(40)


def test_keys_label_skip_and_undo(start):
    api, page = start(labels=["0", "1", "2", "other"])
    first = press(page, "1")
    press(page, "ArrowLeft")
    assert shown(page) == first
    press(page, "0"), press(page, "3"), press(page, "ArrowRight")
    expect(page.locator("#totals")).to_contain_text("2 texts labelled")
    assert (used(api), len(listed(api, status="skipped"))) == ({"0": 1, "other": 1}, 1)


def test_a_double_click_gives_one_label_and_three_quick_undos_undo_three(start):
    api, page = start()
    clicks(page, button(page, "food"), 2)
    expect(page.locator("#totals")).to_contain_text("1 text labelled")
    first = press(page, "1")
    press(page, "1"), press(page, "1")
    clicks(page, button(page, "Undo"), 3)
    expect(page.locator(".current")).to_have_text(first)
    assert used(api) == {"food": 1}


def test_enter_confirms_the_ticks_whatever_was_clicked_before(start):
    api, page = start(multi_label=True)
    skipped = shown(page)
    button(page, "Skip").click()
    expect(page.locator(".current")).not_to_have_text(skipped)
    page.keyboard.type("132")
    button(page, "weather").click()
    both = press(page, "Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Choose a label first")
    button(page, "Undo").click()
    expect(page.locator(".ticked")).to_have_text("animal + food")
    page.keyboard.type("3")
    press(page, "Enter")
    neither = press(page, "0")
    assert [listed(api, label=n) for n in range(4)] == [[neither], [both], [both], [both]]
    assert listed(api, status="skipped") == [skipped]


def test_many_labels_are_typed_without_accents_wherever_the_focus_is(start):
    api, page = start(labels=[*MANY, "qualité"])
    expect(page.locator(".cue")).to_contain_text("more labels below")
    expect(page.locator(".cue")).to_be_in_viewport()
    page.locator(".current").click()
    page.keyboard.type("k")
    for _ in range(70):
        page.keyboard.press("ArrowDown")
    expect(button(page, "k70")).to_be_in_viewport(ratio=0.9)
    press(page, "Enter")
    button(page, "Dismiss this advice").click()
    page.keyboard.type("QUALITE")
    press(page, "Enter")
    assert used(api) == {"k70": 1, "qualité": 1}


def test_several_of_many_labels_are_typed(start):
    api, page = start(labels=MANY, multi_label=True)
    shown(page)
    page.keyboard.type("k10\nk7\nnothing like it\n")
    expect(page.locator(".ticked")).to_have_text("k7 + k10")
    page.keyboard.press("Escape")
    press(page, "Enter")
    assert used(api) == {"k7": 1, "k10": 1}


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_rare_labels_examples_are_answered_with_yes_no_or_there_are_none(start, multi_label):
    api, page = start(multi_label=multi_label)
    suggest(api, likely={2: keys_of(HORSES)})
    go(page, "label/2")
    expect(page.locator(".question")).to_contain_text("Is this “food”?")
    button(page, "Yes, “food”").click()
    expect(page.locator(".current")).to_have_text(HORSES[1])
    press(page, "ArrowRight"), press(page, "ArrowLeft")
    assert press(page, "ArrowRight") == HORSES[1]
    button(page, "There are no more").click()
    expect(page.locator(".question")).to_contain_text("Which label")
    assert (listed(api, label=2), listed(api, status="skipped")) == (HORSES[:1], [])

    go(page, "texts?status=likely&label=2")
    expect(rows(page)).to_have_count(1)
    button(page, "Yes, “food”").click()
    go(page, "report")
    expect(page.get_by_text("This needs a model")).to_be_visible()
    assert listed(api, label=2) == HORSES[::2]


def test_the_table_labels_a_row_by_key_or_several_at_once_and_keys_in_a_field_are_its_own(start):
    write_pool("text", *(f"Café number {n}" for n in range(120)), "tea 1")
    api, page = start()
    go(page, "texts")
    rows(page).first.click()
    page.get_by_label("Search").press_sequentially("cafe 1")
    expect(page.locator("p.count")).to_have_text("39 texts")
    expect(page.locator("mark").first).to_have_text("Café")
    page.get_by_label("Search").press("Backspace")
    expect(page.locator("p.count")).to_have_text("50 of 120 texts")
    button(page, "Show more").click()
    expect(rows(page)).to_have_count(100)
    assert used(api) == {}

    rows(page).first.click()
    page.keyboard.press("2")
    expect(rows(page).nth(1)).to_be_focused()
    page.keyboard.press(" ")
    rows(page).nth(4).get_by_role("checkbox").click(modifiers=["Shift"])
    page.keyboard.press("3")
    expect(page.locator("#toast")).to_have_text("Saved: “weather” for 4 texts")
    assert used(api) == {"food": 1, "weather": 4}
    page.keyboard.press("ArrowLeft")
    expect(rows(page).nth(1)).to_be_focused()
    assert used(api) == {"food": 1}
    edit(api, 2, name="meal")
    expect(rows(page).first).to_contain_text("meal")
    page.get_by_role("link", name="Audit").click()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("cafe ")


def test_the_codebook_saves_what_was_typed_or_says_that_it_did_not(start):
    api, page = start()
    page.get_by_role("link", name="Define it").click()
    expect(page.get_by_label("Definition")).to_be_focused()
    page.keyboard.type("It has 4 legs.")
    page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(page.get_by_label("Name")).to_have_value("food")
    page.keyboard.type("It is eaten.")
    page.get_by_label("Name").fill("weather")
    button(page, "Save and go on").click()
    expect(page.get_by_text("There is already a label")).to_be_in_viewport()
    page.get_by_label("Name").fill("meal")
    page.go_back()
    expect(page.locator(".labels").last).to_contain_text("meal")
    described = [(each["name"], each["description"]) for each in tally(api)["classes"]]
    assert described == [("animal", "It has 4 legs."), ("meal", "It is eaten."), ("weather", "")]
    go(page, "label")
    expect(button(page, "animal")).to_contain_text("It has 4 legs.")


def test_a_merge_says_how_many_texts_it_changes_and_is_done_or_not(start):
    api, page = start()
    answer_next(api, 3), audit(api, 2)
    go(page, "codebook/1")
    for key, n_labels in (("Escape", 3), ("Enter", 2)):
        button(page, "Merge").click()
        expect(page.locator("dialog")).to_contain_text("5 texts labelled “animal”")
        page.get_by_label("Into").select_option("weather")
        button(page.locator("dialog"), "Merge").press(key)
        expect(page.locator("dialog")).to_have_count(0)
        assert len(counts(api)) == n_labels
    assert used(api) == {"weather": 3}


def test_markup_is_text(start):
    markup = "<img src=x onerror=alert(1)>"
    write_pool("text,entity", *(f"{markup} {n},{markup}" for n in range(4)))
    _, page = start(
        labels={"labels": {"<b>": {"description": markup, "parent": markup}, markup: {}}}
    )
    expect(page.locator("mark")).to_have_text(markup)
    for place, part in (
        ("label", ".choices"),
        ("codebook", ".labels:not(.more)"),
        ("texts", "tbody"),
    ):
        go(page, place)
        expect(page.locator(part).first).to_contain_text(markup)
        assert page.locator("main img, .messages img").count() == 0


def test_neither_undo_nor_skip_erases_another_tabs_label(start):
    api, one, other = start(n_tabs=2)
    shown(other)
    text = press(one, "1")
    press(other, "1")
    one.keyboard.press("ArrowLeft")
    expect(one.locator("#toast")).to_contain_text("Not undone")
    press(other, "ArrowLeft")
    expect(other.get_by_text("Another tab made this “animal”")).to_be_visible()
    press(other, "ArrowRight")
    assert listed(api, label=1) == [text]


def test_undo_goes_on_past_a_merged_label(start):
    api, page = start()
    first = press(page, "1")
    answer(api, shown(page), 2)
    page.keyboard.press("3")
    expect(page.get_by_text("Another tab made this “food”")).to_be_visible()
    press(page, "3")
    api.post("classes/2/merge", json={"into": 1})
    expect(page.locator(".choices button")).to_have_count(2)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#toast")).to_contain_text("Not undone")
    press(page, "ArrowLeft")
    assert shown(page) == first


def test_a_long_pair_and_every_label_fit_the_window_and_keys_scroll(start):
    write_pool("text,text_pair", f"{'many words ' * 2500}end,the second text")
    _, page = start(labels=[f"label {letter}" for letter in "abcdefghi"])
    for width, height in ((1280, 720), (390, 700)):
        page.set_viewport_size({"width": width, "height": height})
        for part in (
            page.get_by_text("the second text"),
            button(page, "label i"),
            button(page, "Skip"),
        ):
            expect(part).to_be_in_viewport(ratio=0.95)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.keyboard.press("ArrowDown")
    assert page.locator(".current .text").first.evaluate("text => text.scrollTop") > 0


def test_an_old_tab_never_labels_another_file_and_an_address_needs_its_token(serve, browser):
    Path("other.csv").write_text("text\n" + "\n".join(TEXTS))
    with ExitStack() as tabs:
        with serve() as api:
            old = tabs.enter_context(visit(browser, api.address))
        expect(old.locator("#outage")).to_contain_text("not running")
        with serve("other.csv", port=api.port) as api:
            expect(old.locator("#outage")).to_contain_text("address that `handful label` printed")
            with visit(browser, api.address.partition("?")[0]) as bare:
                expect(bare.locator("h1")).to_have_text("This address lacks its token")
            with visit(browser, api.address):
                expect(old.locator("#pool")).to_have_text("other.csv")


def test_a_second_coder_sees_no_label_and_the_two_settle(start):
    api, page = start()
    answer_next(api, 2)
    go(page, "audit/coders")
    page.get_by_label("Your name").press_sequentially("Coder 2\n")
    expect(page.locator("h1")).to_have_text("Coder 2, as second coder")
    disputed = press(page, "2")
    page.keyboard.press("1")
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".figure")).to_contain_text("50%agreed, of 2 texts")
    page.get_by_role("link", name="Settle 1 dispute").click()
    button(page, "Settle on “food”").click()
    expect(rows(page)).to_contain_text("Saved")
    assert (listed(api, label=2), tally(api)["disputed"]) == ([disputed], 0)


def test_the_audited_figure_leads_with_one_count_and_a_precision_is_typed_whole(two_months, start):
    api, page = start("january.csv")
    before = tally(api)["audit"]
    edit(api, 1, name="beast")
    basis = "From 15 random rows that no model was trained on, which are 12 different texts."
    go(page, "train")
    expect(page.locator(".figure")).to_contain_text(basis)
    page.get_by_role("link", name="Review 2 doubted labels").click()
    expect(rows(page)).to_have_count(34)
    expect(page.get_by_role("button", name="Change to")).to_have_count(2)
    go(page, "report")
    expect(page.locator(".groups")).to_contain_text("108 rows, 15 audited")

    go(page, "audit")
    expect(page.locator("#audited")).to_have_text("15 of 100 rows")
    shown(page)
    page.get_by_role("link", name="Results").click()
    page.get_by_label("Precision in percent").click(click_count=3)
    page.keyboard.type("82\n")
    thresholds = page.locator("table", has_text="Why not")
    expect(thresholds).to_contain_text("beast")
    (n_more,) = re.findall(r"about (\d+) more audit rows", thresholds.inner_text())
    assert int(n_more) <= 108 - 15 - 34  # the rows that are neither audited nor trained on
    expect(page.get_by_label("Precision in percent")).to_have_value("82")
    assert tally(api)["audit"] == before


def test_an_old_model_predicts_unasked_and_is_shown_with_its_old_labels(released, start):
    api, page = start()
    api.post("classes/3/merge", json={"into": 1})
    go(page, "train")
    expect(page.locator(".figure")).to_contain_text("From 8 random rows")
    expect(page.locator("dl").first).to_contain_text("“weather” (now “animal”)")
    expect(page.get_by_text("Most confused")).to_be_hidden()
    go(page, "report")
    expect(page.get_by_text("merged, split or deleted")).to_be_visible()
    expect(button(page, "pool.csv, coded, as CSV")).to_be_visible()


def test_every_screen_passes_axe_in_the_light_and_in_a_dark_narrow_window(two_months, start):
    def check():
        for scheme, width in (("dark", 390), ("light", 1280)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            found = Axe().run(page)
            assert not found.violations_count, f"{page.url} {scheme} {found.generate_report()}"
            assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url

    with opened("january.csv") as earlier:
        edit(earlier, 1, description="It lives.", parent="nature")
    _, page = start(None)
    check()
    page.locator("[type=file]").set_input_files("february.csv")
    expect(page.locator(".preview")).to_be_visible()
    check()
    button(page, "Cancel").click()
    button(page, "Open january.csv").click()
    expect(page.locator("nav")).to_be_visible()
    screens = {
        "codebook/1": ".entry",
        "label": ".current .text",
        "train": ".figure",
        "audit": ".current .text",
        "audit/results": "table",
        "audit/coders": "form",
        "report": ".groups",
        "files": ".drop",
        "texts?status=doubted": "tbody tr",
    }
    for place, part in screens.items():
        go(page, place)
        page.locator(part).first.click(position={"x": 60, "y": 3})
        check()
