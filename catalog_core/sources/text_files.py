"""Files that people write: text as editors save it, and YAML as plain values that remember their lines."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from catalog_core.errors import InvalidInputError, TooLargeError

MAX_YAML_BYTES = 4 * 2**20
_MAX_VALUES = 500_000
"""With every alias expanded."""
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node] | None"

    def walk(self) -> Iterator["Node"]:
        yield self
        children = self.value.values() if isinstance(self.value, dict) else self.value
        if isinstance(children, str | None):
            return
        for child in children:
            yield from child.walk()


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, or UTF-16 with its mark. Raises InvalidInputError, which names the file and the line."""
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"{name}:{line}: The text is neither UTF-8 nor UTF-16. Save it as UTF-8.") from error


def read_yaml(data: bytes, name: str) -> list[Node]:
    """Each document of a file. Scalars stay text, so `no` and `2024` are read as they are meant.

    Raises InvalidInputError, which names the file and the line.
    """
    if len(data) > MAX_YAML_BYTES:
        raise TooLargeError(f"{name} is over {MAX_YAML_BYTES // 2**20} MB. Split it, and apply each part.")
    text = decode_text(data, name).rstrip("\x1a")
    reader = _Reader(name)
    try:
        return [reader.read(document, 0) for document in yaml.compose_all(text, yaml.SafeLoader)]
    except yaml.MarkedYAMLError as error:
        # Its own message quotes the line, which may hold a password.
        mark = error.problem_mark or error.context_mark
        cause = "Indent with spaces, not tabs" if "'\\t'" in str(error.problem) else f"Not valid YAML: {error.problem}"
        raise InvalidInputError(f"{name}:{mark.line + 1 if mark else 1}: {cause}.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidInputError(f"{name}:{line}: YAML does not allow the character U+{error.character:04X}.") from None
    except (RecursionError, ValueError):
        raise InvalidInputError(
            f"{name}:1: The YAML is nested too deeply, or holds an escape that is no character."
        ) from None


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._room = _MAX_VALUES

    def read(self, node: Any, depth: int, line: int | None = None) -> Node:
        line = line or node.start_mark.line + 1
        self._room -= 1
        if self._room < 0 or depth > _MAX_DEPTH:
            raise TooLargeError(f"{self._name}:{line}: The YAML is nested too deeply, or its aliases expand too far.")
        if isinstance(node, yaml.SequenceNode):
            return Node(line, [self.read(item, depth + 1) for item in node.value])
        if isinstance(node, yaml.MappingNode):
            return Node(line, self._mapping(node, depth + 1))
        return Node(line, None if node.tag.endswith(":null") else node.value.encode(errors="replace").decode())

    def _mapping(self, node: Any, depth: int) -> dict[str, Node]:
        inherited: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode) or key.value in own:
                cause = f"The key {key.value!r} is given twice" if isinstance(key.value, str) else "A key must be text"
                raise InvalidInputError(f"{self._name}:{line}: {cause}.")
            child = self.read(value, depth, line)
            if key.tag.endswith(":merge"):
                for base in child.value if isinstance(child.value, list) else [child]:
                    inherited = (base.value if isinstance(base.value, dict) else {}) | inherited
            else:
                own[key.value] = child
        return inherited | own
