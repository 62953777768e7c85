#!/usr/bin/env python3
"""Checks that each relative link in a folder's Markdown pages leads to a file there, and to a heading of it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!https?://)([^)#\s]*)(?:#([^)\s]+))?\)")


def prose(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The headings as links spell them: in lower case, without punctuation, and with hyphens for spaces."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in HEADING.findall(prose(page))}


def dead_links(root: Path) -> Iterator[str]:
    for page in sorted(root.rglob("*.md")):
        for path, anchor in RELATIVE_LINK.findall(prose(page)):
            target = (page.parent / path).resolve() if path else page
            if not (target.exists() and target.is_relative_to(root)):
                yield f"{page.relative_to(root)}: there is no {path}"
            elif anchor and anchor not in anchors(target):
                yield f"{page.relative_to(root)}: {target.name} has no heading #{anchor}"


if __name__ == "__main__":
    sys.exit("\n".join(dead_links(Path(sys.argv[1]).resolve())) or 0)
