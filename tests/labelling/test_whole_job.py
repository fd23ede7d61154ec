"""From `handful label` with no file to a two-month report, in the browser alone."""

import zipfile

import openpyxl
import pytest
from playwright.sync_api import expect

import handful
from handful.labelling.desk import projects_folder
from tests.browser import button, download, go, press, shown, visit
from tests.labelling.helpers import LABELS, number_of, truth, write_pool
from tests.processes import server
from tests.tiny import SUBJECTS, TEXTS

pytestmark = pytest.mark.slow
JANUARY = [f"{start}{text}" for start in ("", "today ") for text in TEXTS]
FEBRUARY = [f"{text} {n}" for text in TEXTS for n in range(9 if truth(text) == "weather" else 1)]


def follow(page, action):
    page.locator("#advice").get_by_role("link", name=action, exact=True).click()


def label(page, n):
    return [press(page, str(number_of(shown(page)))) for _ in range(n)]


def drop_january(page):
    book = openpyxl.Workbook()
    book.active.append(["Survey export"])
    book.active.append(["Comment", "Advice"])
    for n, text in enumerate(JANUARY):
        book.active.append([f"nothing to say here {n}", text])
    book.save("january.xlsx")
    page.locator("[type=file]").set_input_files("january.xlsx")
    button(page, "Advice").click()
    expect(page.locator("main").get_by_role("status")).to_contain_text(
        "72 rows with a text in “Advice”"
    )
    button(page, "Start the project").click()


def write_codebook(page):
    theme = page.locator(".theme").first
    theme.get_by_role("textbox").fill("a draft")
    button(theme, "Make it a label").click()
    expect(theme).to_contain_text("Now the label “a draft”")
    go(page, "codebook/themes"), page.reload()
    theme.get_by_role("link", name="Define it").click()
    button(page, "Delete").click()
    button(page.locator("dialog"), "Delete").click()
    expect(button(theme, "Make it a label")).to_be_visible()
    for name in LABELS:
        page.get_by_label("A new label").press_sequentially(f"{name}\n")
        expect(page.get_by_label("Name", exact=True)).to_have_value(name)
        page.keyboard.type(" ".join(SUBJECTS[name]))
    match = page.locator(".matches li").first
    assert truth(match.locator(".text").inner_text()) == "weather"
    button(page, "Save and go on").click()


def test_a_workbook_becomes_a_coded_sheet_and_a_two_month_report(project, browser, tiny, read_csv):
    flags = ["--recipe=fast", f"--set=encoder={tiny(pretrained=True)}"]
    with server("label", *flags) as (_, address), visit(browser, address) as page:
        drop_january(page)
        write_codebook(page)
        own = label(page, 48)
        expect(page.locator(".guess")).to_be_empty()
        follow(page, "Train")
        button(page, "Train on 48 texts").dblclick()
        expect(page.locator(".figure")).to_contain_text("From 48 texts")
        go(page, "audit")
        own += label(page, 12)

        go(page, "report")
        sheet = read_csv(download(page, "january.xlsx, coded, as CSV"))
        coded = [(row["Advice"], row["prediction"]) for row in sheet]
        zipfile.ZipFile(download(page, "Model as zip")).extractall()
        predicted = dict(zip(JANUARY, handful.load("model").predict(JANUARY), strict=True))
        assert coded == list((predicted | {text: truth(text) for text in own}).items())

        page.locator("#home").click()
        write_pool("Advice", *FEBRUARY, name="february.csv")
        page.locator("[type=file]").set_input_files("february.csv")
        button(page, "Add to the project").click()
        expect(page.get_by_role("heading", name="New to the model")).to_be_visible()
        go(page, "report")
        expect(page.get_by_text("until it has an audit: february.csv")).to_be_visible()
        go(page, "audit")
        label(page, 40)
        go(page, "report")
        expect(page.locator(".changes")).to_contain_text("weather")
        assert b"february.csv" in download(page, "Download the report").read_bytes()
        page.get_by_title("Read the texts of food in february.csv").click()
        expect(page.locator("tbody tr").first).to_contain_text("food")
        expect(page.locator("#notice")).to_be_hidden()
    assert not any(path.stat().st_mode & 0o077 for path in projects_folder().rglob("*"))
