"""What a form shows, read from its HTML as a browser would read it."""

from html.parser import HTMLParser

Values = dict[str, list[str]]
"""Each field's values. A set of tick boxes has one for each tick."""


class ShownFields(HTMLParser):
    """The fields that a person can change, so neither hidden nor disabled ones."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.values: Values = {}
        self._wording: dict[tuple[str, str], str] = {}
        self._select = ""
        self._textarea: str | None = None
        self._choice: tuple[str, str] | None = None
        self.feed(html)

    def in_words(self, name: str) -> str:
        """A field's value, with a choice named as its list or tick box names it."""
        shown = (self._wording.get((name, value), value) for value in self.values[name])
        return ", ".join(", ".join(shown).splitlines())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        name, value = given.get("name") or "", given.get("value") or ""
        if "disabled" in given or given.get("type") == "hidden":
            name = ""
        if tag == "select":
            self._select = name
        elif tag == "option" and self._select:
            self._choice = (self._select, value)
            if "selected" in given or self._select not in self.values:
                self.values[self._select] = [value]
        elif tag == "textarea" and name:
            self._textarea, self.values[name] = name, [""]
        elif tag == "input" and name:
            is_tick = given.get("type") in ("checkbox", "radio")
            self._choice = (name, value) if is_tick else None
            posted = [value] if not is_tick or "checked" in given else []
            self.values.setdefault(name, []).extend(posted)

    def handle_data(self, data: str) -> None:
        if self._textarea:
            self.values[self._textarea][0] += data
        elif self._choice:
            self._wording[self._choice], self._choice = data.strip(), None

    def handle_endtag(self, tag: str) -> None:
        self._textarea = self._choice = None
        if tag == "select":
            self._select = ""
