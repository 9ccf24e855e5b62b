"""The model file, as the exporter writes it."""

import csv
import io
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

Row = dict[str, str]
HEADERS = [
    f"name,grad_bytes,{work}{dtype}\n"
    for work in ("compute", "time_us,forward_us")
    for dtype in (",dtype", "")
]


def csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    columns = sorted({name: None for row in rows for name in row}, key=lambda name: name == "dtype")
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        # A spreadsheet would run such a name, and overlap-bench would take # for a comment.
        guard = "'" if row["name"].lstrip().startswith(tuple("=+-@#")) else ""
        writer.writerow(row | {"name": guard + row["name"]})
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
