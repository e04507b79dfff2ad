"""A page's forms, kept open and posted as a browser would."""

import html
import re
from dataclasses import dataclass

from app.core.web.shown import ShownFields

FORM = re.compile(r'<form method="post" action="([^"]+)".*?</form>', re.DOTALL)
HIDDEN = re.compile(r'<input type="hidden" name="([^"]+)" value="([^"]*)"')


@dataclass
class OpenForm:
    browser: object
    action: str
    html: str

    @property
    def shown(self):
        return ShownFields(self.html).values

    @property
    def hidden(self):
        return {name: html.unescape(value) for name, value in HIDDEN.findall(self.html)}

    @property
    def button(self):
        return re.search(r"<button(?! disabled| type)[^>]*>([^<]*)", self.html)[1]

    def post(self, **typed):
        return self.browser.submit(self.action, **self.hidden | self.shown | typed)


def forms_in(browser, page):
    return {each[1]: OpenForm(browser, each[1], each[0]) for each in FORM.finditer(page.text)}


def open_form(browser, path, action=None):
    return forms_in(browser, browser.get(path))[action or path]


def words_in(page):
    """What a person reads, but for what is marked as code."""
    prose = re.sub(r"<(head|code|textarea)\b.*?</\1>", " ", page.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", prose)).split())
