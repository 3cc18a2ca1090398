"""Results as plain text for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterable

from genbound._report.outline import Outline, Section

_WIDTH = 96


def render(outline: Outline) -> str:
    lines = [*_wrap(outline.headline), *_wrap(outline.subject)]
    for section in outline.sections:
        if section.entries or section.remarks:
            lines += ["", *section_lines(section)]
    if outline.notes:
        lines += ["", "Notes", *_paragraphs(outline.notes, "  - ")]
    return "\n".join(lines)


def section_lines(section: Section) -> list[str]:
    lines, entries = [printable(section.title)], section.entries[: section.brief]
    column = min(max((len(printable(entry.name)) for entry in entries), default=0), 40) + 4
    for entry in entries:
        lines += _wrap(entry.value, f"  {printable(entry.name)}  ".ljust(column))
        lines += _wrap(entry.meaning, " " * column)
    return lines + _paragraphs(section.remarks, "  ")


def printable(text: str) -> str:
    """Spell out control characters, so that a name in a file cannot drive the terminal."""
    return "".join(
        ascii(c)[1:-1] if c != "\n" and unicodedata.category(c) in ("Cc", "Cf") else c for c in text
    )


def shortened(value: object, most: int = 20) -> str:
    text = printable(" ".join(str(value).split()))
    return text if len(text) <= most else text[: most - 1] + "…"


def _paragraphs(texts: Iterable[str], lead: str) -> list[str]:
    return [line for text in texts for line in _wrap(text, lead)]


def _wrap(text: str, lead: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )
