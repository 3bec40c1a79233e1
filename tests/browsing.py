"""What tests do in the page."""

import shutil

import pytest
from playwright.sync_api import expect

CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on the path")


def card(page, name):
    return page.locator(f'.node[data-name="{name}"]')


def name_of(page, name):
    """Click a variable's name, which selects it."""
    card(page, name).locator(".face .outline").click(position={"x": 70, "y": 12})


def click(page, name, state=0):
    card(page, name).locator(".states .row").nth(state).click()


def chance(page, name):
    return expect(card(page, name).locator(".value").first)
