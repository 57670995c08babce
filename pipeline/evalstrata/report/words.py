"""The report's wording in one language. words.toml holds it, English beside Chinese."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

from markupsafe import Markup, escape

LANGUAGES = ("en", "zh")
_NAMED = 4
_LONGEST_VALUE = 160


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"


@cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads((files("evalstrata.report") / "words.toml").read_text(encoding="utf-8"))


class Words(Formatter):
    """In an entry, `code` stands in backticks and `{n:item|items}` agrees with a number.

    Whole numbers get thousands separators, and a list is cut short and joined.
    """

    def __init__(self, language: str) -> None:
        self.language = language
        self._column = LANGUAGES.index(language)

    def __call__(self, key: str, /, **values: Any) -> Markup:
        """An entry as HTML. The values are never read as markup, backticks or fields."""
        parts = [escape(self.format(part, **values)) for part in self._entry(key).split("`")]
        parts[1::2] = [Markup("<code>%s</code>") % part for part in parts[1::2]]
        return Markup().join(parts)

    def plain(self, key: str, /, **values: Any) -> str:
        return self.format(self._entry(key).replace("`", ""), **values)

    def term(self, group: str, code: str) -> str:
        """What a stage's code means, or the code itself if it has no entry."""
        return self.plain(f"{group}.{code}") if code in catalogue()[group] else code

    def name(self, value: str) -> str:
        """A level, domain or other name of the user's. Only our reserved ones are translated."""
        return clipped(self.term("name", value), _LONGEST_VALUE)

    def phrases(self, text: str) -> str:
        """Translate the sentences that a stage stored in English. Others stay as they are."""
        if self.language == "en":
            return text
        pattern, translations = _phrasebook(self._column)

        def translate(match: re.Match[str]) -> str:
            _, *values = (group for group in match.groups() if group is not None)
            return translations[str(match.lastgroup)].format(*values)

        return pattern.sub(translate, text)

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            return format_spec.split("|")[value != 1]
        if isinstance(value, list):
            joined = self._entry("list.separator").join(map(self.name, value[:_NAMED]))
            more = len(value) - _NAMED
            return joined + (self.plain("list.more", n=more, total=len(value)) if more > 0 else "")
        if isinstance(value, int) and not format_spec:
            return f"{value:,}"
        return format(value, format_spec)

    def _entry(self, key: str) -> str:
        group, name = key.split(".", 1)
        return catalogue()[group][name][self._column]


@cache
def _phrasebook(column: int) -> tuple[re.Pattern[str], dict[str, str]]:
    """One pattern for all phrases, so that an answer quoted in one is not read as another."""
    patterns, translations = [], {}
    for number, entry in enumerate(catalogue()["stored"]["phrases"]):
        pattern = re.escape(entry[0]).replace(r"\{n\}", r"(\d[\d,.]*%?)")
        pattern = pattern.replace(r"\{\}", "(.+?)").replace(r"\$", "(?= |$)")
        patterns.append(f"(?P<phrase{number}>{pattern}) ?")
        translations[f"phrase{number}"] = entry[column]
    return re.compile("|".join(patterns), re.DOTALL), translations
