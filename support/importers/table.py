"""A CSV or xlsx file as rows under the column names that we know."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import IO, Any

from support.importers.errors import BadFile

HEADER_WITHIN_ROWS = 30
MAX_UNZIPPED_BYTES = 1024**3
_DELIMITERS = ",;\t"

# Text, or from a workbook also a number, a truth value or a date.
Cell = Any
Cells = dict[str, Cell]


def plain(header: Cell) -> str:
    return re.sub(r"[\W_]+", "", str(header or "")).casefold()


@dataclass(frozen=True)
class Layout:
    """`columns` gives each of our names the headers that it may have, the preferred first."""

    name: str
    columns: Mapping[str, Sequence[str]]
    required: Sequence[str]

    def find(self, headers: Sequence[Cell]) -> dict[str, int]:
        spelled = [plain(header) for header in headers]
        found = {}
        for name, choices in self.columns.items():
            if places := [spelled.index(c) for c in map(plain, choices) if c in spelled]:
                found[name] = places[0]
        return found


@dataclass
class Table:
    """`headers` are as the file spells them. A row has its number and its filled cells."""

    layout: Layout
    headers: dict[str, str]
    rows: Iterator[tuple[int, Cells]] = field(repr=False)

    @cached_property
    def names(self) -> dict[str, str]:
        """What to call each column in a message, those that the file lacks too."""
        return {name: choices[0] for name, choices in self.layout.columns.items()} | self.headers


def read(file: IO[bytes], layouts: Sequence[Layout], *, encoding: str = "") -> Table:
    """The layout is whichever knows most of the headers."""
    is_workbook = zipfile.is_zipfile(file)
    file.seek(0)
    rows = _sheet(file, layouts) if is_workbook else _csv(file, layouts, encoding or "utf-8")
    top = list(islice(rows, HEADER_WITHIN_ROWS))
    if not any(any(map(plain, row)) for row in top):
        raise BadFile("The file is empty.")
    _, position, layout = _best_header(top, layouts)
    header, places = top[position], layout.find(top[position])
    if missing := [layout.columns[name][0] for name in layout.required if name not in places]:
        raise BadFile(
            f"Read as {layout.name}, the file lacks the column{'s' * (len(missing) > 1)} "
            + ", ".join(f'"{name}"' for name in missing)
            + "."
        )
    for place in places.values():
        if list(map(plain, header)).count(plain(header[place])) > 1:
            raise BadFile(f'Row {position + 1}: two columns are named "{header[place]}".')
    body = enumerate(chain(top[position + 1 :], rows), start=position + 2)
    headers = {name: str(header[place]).strip() for name, place in places.items()}
    return Table(layout, headers, _filled(body, header, places, is_workbook=is_workbook))


def _best_header(
    rows: Sequence[Sequence[Cell]], layouts: Sequence[Layout]
) -> tuple[int, int, Layout]:
    scored = [
        (len(layout.find(row)), position, layout)
        for position, row in enumerate(rows or [[]])
        for layout in layouts
    ]
    return max(scored, key=lambda candidate: candidate[0])


def _filled(
    rows: Iterable[tuple[int, Sequence[Cell]]],
    header: Sequence[Cell],
    places: Mapping[str, int],
    *,
    is_workbook: bool,
) -> Iterator[tuple[int, Cells]]:
    for number, row in rows:
        if not is_workbook and any(cell.strip() for cell in row[len(header) :]):
            raise BadFile(
                f"Row {number} has more cells than the header. "
                "A value that holds the separator needs quotes around it."
            )
        cells = {}
        for name, place in places.items():
            cell = row[place] if place < len(row) else None
            cell = cell.strip() if isinstance(cell, str) else cell
            if cell is not None and cell != "":
                cells[name] = cell
        # Files that were joined end to end repeat their header.
        if cells and any(cell != str(header[places[n]]).strip() for n, cell in cells.items()):
            yield number, cells


def _csv(file: IO[bytes], layouts: Sequence[Layout], encoding: str) -> Iterator[Sequence[Cell]]:
    csv.field_size_limit(1024 * 1024)
    number = 0
    try:
        text = io.TextIOWrapper(file, encoding=encoding, newline="")
        top = [line.removeprefix("\ufeff") for line in islice(text, HEADER_WITHIN_ROWS)]

        def headers_known(delimiter: str) -> int:
            rows = [next(csv.reader([line], delimiter=delimiter), []) for line in top]
            return _best_header(rows, layouts)[0]

        delimiter = max(_DELIMITERS, key=headers_known)
        lines = _without_nul(chain(top, text))
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            yield row
    except UnicodeError:
        raise BadFile(
            f"The file is not {encoding} text. Save it as UTF-8 or xlsx, or name its encoding "
            "with --encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise BadFile(f"There is no text encoding named {encoding!r}.") from None
    except csv.Error as error:
        raise BadFile(f"Row {number + 1} is not valid CSV ({error}). Check its quotes.") from None


def _without_nul(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line:
            raise UnicodeError  # No text has NUL, but UTF-16 read as anything else is full of it.
        yield line


def _sheet(file: IO[bytes], layouts: Sequence[Layout]) -> Iterator[Sequence[Cell]]:
    import openpyxl  # Slow to import.

    try:
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNZIPPED_BYTES:
            raise BadFile("The workbook holds more than 1 GiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # About styles, which we do not read.
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        fits = {}
        for sheet in sheets:
            sheet.reset_dimensions()  # Many programs get them wrong.
            top = list(sheet.iter_rows(max_row=HEADER_WITHIN_ROWS, values_only=True))
            fits[sheet] = _best_header(top, layouts)[0]
        best = [sheet for sheet in sheets if fits[sheet] == max(fits.values())]
        if len(best) > 1 and fits[best[0]]:
            names = " and ".join(f'"{sheet.title}"' for sheet in best)
            raise BadFile(f"The sheets {names} look alike. Save each as a file of its own.")
        for row in best[0].iter_rows():
            yield [_as_shown(cell) for cell in row]
    except BadFile:
        raise
    except Exception as error:  # A damaged workbook can fail in zip, in XML or in openpyxl.
        raise BadFile(f"The file is not a readable xlsx workbook ({error}).") from error


def _as_shown(cell: Any) -> Cell:
    """A number formatted as 00000 is a code with leading zeros."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
