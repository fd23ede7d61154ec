"""Headless Chromium, found on the PATH, and steps on the labelling page.

With HANDFUL_FIREFOX set to the path of an ordinary Firefox, the tests run in that. Firefox ESR 153
needs Playwright 1.60, since later ones send it a command that it lacks.
"""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

_TIMEOUT_MS = int(os.environ.get("HANDFUL_BROWSER_TIMEOUT_MS", "180000"))
expect.set_options(timeout=_TIMEOUT_MS)

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def browser_context(**options):
    with sync_playwright() as playwright:
        if firefox := os.environ.get("HANDFUL_FIREFOX"):
            browser = playwright.firefox.launch(executable_path=firefox, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        try:
            context = browser.new_context(**options)
            context.set_default_timeout(_TIMEOUT_MS)
            yield context
        finally:
            browser.close()


@contextmanager
def visit(context, address):
    """A tab with its first screen. It may neither throw an error nor ask another server."""
    page, problems, origin = context.new_page(), [], address.partition("?")[0]
    page.on("pageerror", lambda error: "not running" in error.message or problems.append(error))
    page.on("request", lambda request: origin in request.url or problems.append(request.url))
    with page:
        page.goto(address)
        expect(page.locator("main h1")).to_be_attached()
        yield page
    assert not problems, problems


def shown(page):
    return page.locator(".current .text").first.inner_text()


def press(page, key):
    """Presses a key and waits for another text. Returns the text that it was pressed on."""
    text = shown(page)
    page.keyboard.press(key)
    expect(page.locator(".current .text").first).not_to_have_text(text)
    return text


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def go(page, place):
    page.goto(f"{page.url.partition('#')[0]}#{place}")


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    path = started.value.path()
    return path if path.exists() else path.with_name(started.value.suggested_filename)  # Firefox's
