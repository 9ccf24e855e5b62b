"""The model file, as the exporter writes it."""

import csv
import io
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

Row = dict[str, str]
LAST_COLUMNS = ["dtype", "shape", "unit", "position"]
# The shorter ones are those of earlier releases.
HEADERS = [
    ",".join(["name,grad_bytes", work, *LAST_COLUMNS[:count]]) + "\n"
    for work in ("compute", "time_us,forward_us")
    for count in (0, 1, len(LAST_COLUMNS))
]


def guarded(cell: str) -> str:
    """A spreadsheet would run such a name, and overlap-bench would take # for a comment."""
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@#")) else cell


def csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    present = {name: None for row in rows for name in row}
    columns = [name for name in present if name not in LAST_COLUMNS]
    columns += [name for name in LAST_COLUMNS if name in present]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {name: guarded(row[name]) for name in row.keys() & {"name", "unit"}})
    return text.getvalue()


def is_exported(text: str) -> bool:
    """A model that someone wrote or edited is seldom spelt exactly as ours."""
    if not text.startswith(tuple(HEADERS)):
        return False
    rows = list(csv.DictReader(io.StringIO(text), restval=""))
    plain = all(None not in row and row["grad_bytes"].isdigit() for row in rows)
    return plain and csv_text(rows) == text


def require_replaceable(path: Path) -> None:
    if path.is_symlink():
        raise ValueError(f"{path} is a link; remove it, or choose another name")
    if not path.exists():
        return
    text = path.read_bytes().decode(errors="replace") if path.is_file() else None
    if text is None or (text and not is_exported(text)):
        raise ValueError(
            f"{path} exists, and is not an exported model; remove it, or choose another name"
        )


def write_model(path: Path, rows: Sequence[Row]) -> None:
    require_replaceable(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        draft = Path(drafts) / path.name
        draft.write_text(csv_text(rows), encoding="utf-8")
        os.replace(draft, path)
