"""Reads the README and the pages of docs/."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Command:
    text: str
    shown: list[str] = field(default_factory=list)


def prose(page):
    return BLOCK.sub("", page.read_text())


def commands_in(language, block):
    commands = []
    for line in re.sub(r" *\\\n *", " ", block).splitlines():
        if language == "sh" or (language == "console" and line.startswith("$ ")):
            commands.append(Command(re.sub(r" +# .*", "", line.removeprefix("$ "))))
        elif language == "console":
            commands[-1].shown.append(line)
    return commands


def commands(page):
    """Those of its blocks, in order, and then those in its text that have no placeholder in capitals."""
    found = [command for block in BLOCK.findall(page.read_text()) for command in commands_in(*block)]
    spans = re.findall(r"`(tracedec [^`]*)`", prose(page))
    return found + [Command(span) for span in spans if not re.search("[A-Z]{3}", span) and " -" in span]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each as the file and the anchor in it."""
    targets = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]
