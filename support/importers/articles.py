"""Help articles from Markdown and HTML files, or from a table. All become Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from bs4 import BeautifulSoup
from django.utils.text import slugify
from markdownify import MarkdownConverter

from support.importers import cells, table
from support.importers.cells import Row
from support.importers.errors import BadFile, BadValue
from support.importers.table import Layout
from support.models.articles import Audience

MAX_BYTES = 1024 * 1024
MARKDOWN, HTML = (".md", ".markdown"), (".html", ".htm")
ARTICLES = Layout(
    "a list of articles",
    {
        "title": ["title", "question"],
        "body": ["body", "answer", "content", "text"],
        "slug": ["slug"],
        "audience": ["audience"],
    },
    required=["title", "body"],
)

_AUDIENCES = {value: value for value in Audience.values} | {v[:-1]: v for v in Audience.values}
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"#[ \t]+(.+?)[ \t#]*(?:\n|$)|(.+)\n=+[ \t]*(?:\n|$)")
_IS_HTML = re.compile(r"\s*<(!doctype|html|p|div|h[1-6]|[ou]l|section|article)[\s>]", re.IGNORECASE)
_NOT_CONTENT = ["script", "style", "nav", "iframe", "form", "noscript", "template", "svg", "head"]


@dataclass(frozen=True)
class ArticleRecord:
    """`audience` is blank where the source does not say."""

    source: str
    slug: str
    title: str
    body: str
    audience: str


def read(path: Path, *, encoding: str = "") -> list[ArticleRecord]:
    if path.is_dir():
        found = [_from_file(file, file.relative_to(path), encoding) for file in _files_in(path)]
    elif path.suffix.lower() in MARKDOWN + HTML:
        found = [_from_file(path, Path(path.name), encoding)]
    else:
        found = list(_from_table(path, encoding))
    if not found:
        raise BadFile(f"{path} holds no articles. A folder needs .md or .html files.")
    by_slug: dict[str, ArticleRecord] = {}
    for article in found:
        if not article.slug or not article.body:
            raise BadFile(f"{article.source} has no {'text' if article.slug else 'usable name'}.")
        if (other := by_slug.setdefault(article.slug, article)) is not article:
            raise BadFile(f"{other.source} and {article.source} would both be {article.slug!r}.")
    return found


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and file.suffix.lower() in MARKDOWN + HTML
        if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )


def _from_file(file: Path, name: Path, encoding: str) -> ArticleRecord:
    if file.stat().st_size > MAX_BYTES:
        raise BadFile(f"{name} is larger than 1 MiB.")
    try:
        text = file.read_text(encoding or "utf-8").removeprefix("\ufeff").strip()
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise BadFile(
            f"{name} is not {encoding or 'utf-8'} text. Name its encoding with --encoding."
        ) from None
    except LookupError:
        raise BadFile(f"There is no text encoding named {encoding!r}.") from None
    details, body = _html(text, name) if file.suffix.lower() in HTML else _markdown(text, name)
    title = " ".join(details.get("title", "").split()) or re.sub("[-_]+", " ", name.stem)
    try:
        audience = cells.choice(details["audience"], _AUDIENCES) if "audience" in details else ""
        title = cells.text(title, 300)
    except BadValue as cause:
        raise BadFile(f"{name}: its title or audience {cause}.") from None
    slug = _slug(details.get("slug") or " ".join(name.with_suffix("").parts))
    return ArticleRecord(str(name), slug, title, body, audience)


def _markdown(text: str, name: Path) -> tuple[dict[str, str], str]:
    details = {}
    if front := _FRONT_MATTER.match(text):
        try:
            given = yaml.load(front[1], yaml.BaseLoader)  # noqa: S506 - it makes only text
        except yaml.YAMLError as error:
            raise BadFile(f"{name}: its front matter is not valid YAML: {error}") from None
        if isinstance(given, dict):
            details = {str(key).lower(): str(value) for key, value in given.items()}
            text = text[front.end() :].strip()
    if heading := _HEADING.match(text):
        title = (heading[1] or heading[2]).strip()
        if details.setdefault("title", title) == title:
            text = text[heading.end() :]
    return details, text.strip()


def _html(text: str, name: object) -> tuple[dict[str, str], str]:
    page = BeautifulSoup(text, "html.parser")
    content = page.find("main") or page.find("body") or page
    heading = content.find("h1") or page.find("title")
    details = {"title": heading.extract().get_text()} if heading else {}
    for tag in content.find_all([*_NOT_CONTENT, "title"]):
        tag.extract()
    try:
        return details, MarkdownConverter(heading_style="atx").convert(str(content)).strip()
    except RecursionError:
        raise BadFile(f"{name} has tags nested too deeply. Some may not be closed.") from None


def _from_table(path: Path, encoding: str) -> Iterator[ArticleRecord]:
    with path.open("rb") as file:
        sheet = table.read(file, [ARTICLES], encoding=encoding)
        for number, filled in sheet.rows:
            row = Row(sheet, number, filled)
            title = " ".join(row.read("title", lambda cell: cells.text(cell, 300)).split())
            body = "\n".join(
                row.read("body", lambda cell: cells.text(cell, MAX_BYTES)).splitlines()
            )
            yield ArticleRecord(
                source=f"Row {number}",
                slug=_slug(row.text("slug", 200) or title),
                title=title,
                body=_html(body, f"Row {number}")[1] if _IS_HTML.match(body) else body,
                audience=row.choice("audience", _AUDIENCES) if "audience" in filled else "",
            )


def _slug(name: str) -> str:
    return slugify(name, allow_unicode=True)[:200]
