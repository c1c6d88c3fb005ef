"""What a report says on all its pages, without a browser."""

import json
import re
from html.parser import HTMLParser

BEFORE = {"h2": "\n## ", "h3": "\n### ", "tr": "\n|", "td": " ", "th": " ", "p": "\n", "summary": "\n"}
AFTER = {"td": " |", "th": " |", "h2": "\n", "h3": "\n"}


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.parts, self.is_hidden = [], False

    def handle_starttag(self, tag, attributes):
        self.is_hidden |= tag in ("style", "script", "svg") or ("class", "legend") in attributes
        self.parts.append(BEFORE.get(tag, ""))

    def handle_endtag(self, tag):
        self.is_hidden &= tag not in ("style", "script", "svg", "div")
        self.parts.append(AFTER.get(tag, ""))

    def handle_data(self, text):
        if not self.is_hidden and text != "\n":
            self.parts.append(text)


def report_text(store):
    """Of the report beside a store, with headings and tables as in Markdown."""
    reader = Reader()
    reader.feed(store.with_suffix(".html").read_text())
    return "".join(reader.parts)


def report_data(store, kind="report"):
    """The JSON of each script element of that class: "report" has pages and functions, "cells" a picture."""
    page = store.with_suffix(".html").read_text()
    return [json.loads(text)
            for text in re.findall(f'<script type="application/json" class="{kind}">(.*?)</script>', page)]


def listed_functions(store, run="r0"):
    """The figures of each function's row and page, by its name and then by their heading."""
    index = report_data(store)[0]["index"]
    headings = [heading for heading, _ in index["header"]]
    return {index["functions"][number][0]: {heading: cell for heading, cell in zip(headings, cells) if cell}
            for number, cells in index["runs"][run]["figures"]}


def pages(store):
    return [page["id"] for page in report_data(store)[0]["pages"]]
