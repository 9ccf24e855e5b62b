"""The model file, as the exporter writes it."""

import csv
import io
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

Row = dict[str, str]
COLUMNS = [
    "name",
    "grad_bytes",
    "compute",
    "time_us",
    "forward_us",
    "dtype",
    "shape",
    "unit",
    "position",
]
COLUMNS += [
    "forward_compute",
    "activation_bytes",
    "trainer_unit",
    "forward_modules",
    "backward_modules",
]


def guarded(cell: str) -> str:
    """A spreadsheet would run such a name, and overlap-bench would take # for a comment."""
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@#")) else cell


def csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    columns = [name for name in COLUMNS if any(name in row for row in rows)]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {name: guarded(row[name]) for name in row.keys() & {"name", "unit"}})
    return text.getvalue()


def require_free(path: Path, text: str = "") -> None:
    """An edited model cannot be told from an exported one, so only the same text is replaced."""
    if path.is_symlink():
        raise ValueError(f"{path} is a link; remove it, or choose another name")
    if path.exists() and not (path.is_file() and path.read_bytes() in (b"", text.encode())):
        raise ValueError(
            f"{path} exists, and may have been edited; remove it, or choose another name"
        )


def write_model(path: Path, rows: Sequence[Row]) -> None:
    require_free(path, csv_text(rows))
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        draft = Path(drafts) / path.name
        draft.write_text(csv_text(rows), encoding="utf-8")
        os.replace(draft, path)
