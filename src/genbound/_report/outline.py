"""What a report says, apart from how a terminal or a page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    name: str
    value: str
    kind: str = ""  # an Interval's status, or the like; pages style the value by it
    meaning: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry] = ()
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Outline:
    title: str
    headline: str
    subject: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()
