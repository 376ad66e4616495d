"""Messages that hold the options they name as data, so that each entry point can write them in its own way."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from string import Formatter


@dataclass(frozen=True)
class Option:
    """An option that a message names, such as `keep_order`."""

    # A field's name, or a JSON Pointer into one.
    field: str
    # A value to suggest for it.
    value: str = ""

    @property
    def name(self) -> str:
        return self.field.removeprefix("/").partition("/")[0]


# Writes an option as a caller would: as a flag, a keyword or a parameter of a URL.
Spelling = Callable[[Option], str]


@dataclass(frozen=True)
class Message:
    """Text and options. Join messages to text with `+`, since an f-string would turn the options into text."""

    parts: tuple[str | Option, ...]

    def __add__(self, other: "Text") -> "Message":
        return Message(self.parts + as_message(other).parts)

    def __radd__(self, other: str) -> "Message":
        return Message((other, *self.parts))

    def __str__(self) -> str:
        return spelled(self)

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]


Text = str | Message


def as_message(text: Text) -> Message:
    return text if isinstance(text, Message) else Message((text,))


def option(field: str, value: str = "") -> Message:
    """A message that holds only that option, to be joined to text."""
    return Message((Option(field, value),))


def advice(template: str) -> Message:
    """Each {name} or {name:value} is an option. The template must be a constant, and hold no user's text."""
    parts: list[str | Option] = []
    for text, name, value, _ in Formatter().parse(template):
        parts += [text] if name is None else [text, Option(name, value or "")]
    return Message(tuple(parts))


def advising_only(text: Text, fields: Collection[str]) -> Message:
    """The text, cut before the first sentence that names an option outside `fields`.

    It serves an entry point that lacks some options, and so must not advise them.
    """
    parts = as_message(text).parts
    end = next((at for at, part in enumerate(parts) if isinstance(part, Option) and part.name not in fields), None)
    if end is None:
        return Message(parts)
    last = max(at for at, part in enumerate(parts[:end]) if isinstance(part, str) and ". " in part)
    return Message((*parts[:last], str(parts[last]).rpartition(". ")[0] + ". "))


def as_field(option: Option) -> str:
    """The spelling of the JSON routes."""
    return option.field


def spelled(text: Text, spelling: Spelling = as_field) -> str:
    """The text as a plain string, with each option written in that spelling."""
    return "".join(part if isinstance(part, str) else spelling(part) for part in as_message(text).parts)
