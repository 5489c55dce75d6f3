"""Adds imports and members to a class of tests. Every byte of an existing file stays."""

import posixpath
import re
from collections.abc import Sequence

from testcarve.languages.jvm.syntax import child, parse, text_of
from testcarve.model.errors import UsageError


def class_name(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def blank_class(path: str, package: str, is_public: bool) -> bytes:
    is_java = path.endswith(".java")
    head = f"package {package.replace('/', '.')}{';' * is_java}\n\n" * bool(package)
    return f"{head}{'public ' * (is_public and is_java)}class {class_name(path)} {{\n}}\n".encode()


def holder(path: str, content: bytes) -> tuple[str, int]:
    """The class that gets new tests, and the place of its closing brace: the one named as the file is, or the last."""
    classes = [node for node in parse(path, content).children if node.type == "class_declaration"]
    bodies = {
        text_of(name, content): body
        for node in classes
        if (name := child(node, "identifier")) and (body := child(node, "class_body"))
    }
    if not bodies:
        raise UsageError(f"{path} has no class with a body, to which tests could be added")
    own = class_name(path) if class_name(path) in bodies else list(bodies)[-1]
    return own, bodies[own].end_byte - 1


def with_members(
    path: str, content: bytes, imports: Sequence[str], members: Sequence[str], fields: Sequence[str] = ()
) -> bytes:
    """Members go to the end of the class, and `fields` to its start. Each is indented already."""
    newline = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"

    def inserted(text: bytes, at: int, added: str) -> bytes:
        return text[:at] + added.encode().replace(b"\n", newline) + text[at:]

    end = holder(path, content)[1]
    starts_line = not content[content.rfind(b"\n", 0, end) + 1 : end].strip()
    is_empty = content[:end].rstrip().endswith(b"{")
    blocks = [*fields, *members] if is_empty or not fields else [*members, *fields]
    if blocks:
        at = content.rfind(b"\n", 0, end) + 1 if starts_line else end
        content = inserted(content, at, "\n" * (not starts_line) + "\n" * (not is_empty) + "\n\n".join(blocks) + "\n")
    for line in imports:
        content = inserted(content, *_place_for(path, content, line))
    return content


def _place_for(path: str, content: bytes, line: str) -> tuple[int, str]:
    """In order, among those of its kind: static, or not."""
    top, is_static = parse(path, content).children, line.startswith("import static ")

    def after(end: int) -> int:
        return content.find(b"\n", end - 1) + 1

    there = [node for node in top if node.type in ("import", "import_declaration")]
    alike = [node for node in there if bool(re.match(r"import\s+static\s", text_of(node, content))) == is_static]
    earlier = [node for node in alike if text_of(node, content).rstrip(";") < line.rstrip(";")]
    if earlier or (there and not alike and not is_static):
        return after((earlier or there)[-1].end_byte), "\n" * (not earlier) + f"{line}\n"
    if there:
        return (alike or there)[0].start_byte, f"{line}\n" + "\n" * (not alike)
    package = next((node for node in top if node.type in ("package_declaration", "package_header")), None)
    return (
        (after(package.named_children[-1].end_byte), f"\n{line}\n") if package else (top[0].start_byte, f"{line}\n\n")
    )
