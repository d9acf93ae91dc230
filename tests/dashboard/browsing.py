"""What the tests in Chromium share."""

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


def press(page, name):
    """A button that leads to a new page, or to the same one afresh."""
    page.wait_for_load_state()  # or this page's own load would pass for the next one's
    with page.expect_event("load"):
        page.get_by_role("button", name=name, exact=True).click()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
