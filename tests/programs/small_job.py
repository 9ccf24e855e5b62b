"""A model file as the exporter writes it for a Hugging Face model, with one matrix in a block."""

import csv
from pathlib import Path


def write_model(blocks, hidden, vocabulary, tokens=16, activation_bytes=0, path="m.csv"):
    parameters = [("embed", (vocabulary, hidden), "", "embedding")]
    parameters += [(f"layers.{i}.w", (hidden, hidden), f"layers.{i}", "") for i in range(blocks)]
    parameters += [("norm", (hidden,), "", "head"), ("head", (vocabulary, hidden), "", "head")]
    rows = []
    for position, (name, shape, unit, trainer_unit) in enumerate(parameters):
        is_product = len(shape) == 2 and name != "embed"
        gemm = [f"gemm:{tokens}x{shape[0]}x{hidden}:bf16"] * is_product
        row = {"name": name, "grad_bytes": 4 * shape[0] * (hidden if len(shape) == 2 else 1)}
        row |= {"compute": "+".join(2 * gemm), "forward_compute": "+".join(gemm), "dtype": "fp32"}
        row |= {"shape": "x".join(map(str, shape)), "unit": unit, "position": position}
        row |= {"activation_bytes": activation_bytes, "trainer_unit": trainer_unit}
        rows.insert(0, row | {"forward_modules": position, "backward_modules": position})
    with Path(path).open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
