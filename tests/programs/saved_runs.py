"""Result folders with fixed figures, made from the format sample."""

import csv
import json
import shutil
from pathlib import Path

from harness import ROOT, rows

SAMPLE = ROOT / "tests/samples/format-1"
HOSTILE = """=</script><script>console.error("ran")</script>|'x'&"""


def saved_run(name, *, manifest=None, cases=None, sample=SAMPLE):
    """A copy of the sample. `manifest` and `cases` edit its parsed manifest and summary rows."""
    folder = Path(name)
    shutil.copytree(sample, folder)
    if manifest:
        parsed = json.loads((folder / "manifest.json").read_text())
        manifest(parsed)
        (folder / "manifest.json").write_text(json.dumps(parsed))
    if cases:
        summary = rows(folder / "summary.csv")
        cases(summary)
        with (folder / "summary.csv").open("w") as file:
            writer = csv.DictWriter(file, summary[0].keys(), lineterminator="\n")
            writer.writeheader()
            writer.writerows(summary)
    return folder


def hostile_manifest(manifest):
    manifest["command"] = HOSTILE
    manifest["notes"] = [HOSTILE]
    for rank in manifest["machine"]:
        rank["environment"]["NCCL_ALGO"] = HOSTILE
        rank["cpu"]["model"] = HOSTILE
