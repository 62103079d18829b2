"""Markdown as GitHub shows it."""

import html
import re
import subprocess


def rendered(markdown: str) -> str:
    command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough"]
    return subprocess.check_output(command, input=markdown, encoding="utf-8")


def table_after(heading: str, markdown: str) -> list[dict[str, str]]:
    """The rows of the first table under the heading, as the text of each column."""
    table = rendered(markdown).split(f">{heading}</h", 1)[1].split("</table>")[0]
    header, *rows = (
        [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<t[dh].*?>(.*)</t", row)]
        for row in table.split("<tr>")[1:]
    )
    return [dict(zip(header, row, strict=True)) for row in rows]
