"""Builds a Hugging Face model from its config, with no weights and no remote code."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .torch_import import torch

HUB_NAME = re.compile(r"[\w.-]+(/[\w.-]+)?")


def import_transformers() -> Any:
    try:
        import transformers  # type: ignore[import-not-found, unused-ignore]
    except ModuleNotFoundError as error:
        raise ValueError(
            "a Hugging Face model needs transformers: run `pip install transformers`, or name "
            "your job's interpreter with --python"
        ) from error
    return transformers


def read_config(source: str) -> Any:
    transformers = import_transformers()
    file = Path(source, "config.json") if Path(source).is_dir() else Path(source)
    if not file.is_file():
        if file.suffix == ".json" or not HUB_NAME.fullmatch(source):
            raise ValueError(f"there is no file {file}")
        return transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    try:
        values = json.loads(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is not JSON: {error}") from error
    kind = values.get("model_type") if isinstance(values, dict) else None
    if not isinstance(kind, str):
        raise ValueError(f"{file} has no model_type, so it is not a model's config.json")
    if kind not in transformers.CONFIG_MAPPING:
        raise ValueError(
            f"transformers {transformers.__version__} has no model of the type '{kind}', and a "
            "model's own code is never run. Upgrade it, or export the model as MODULE:FUNCTION"
        )
    return transformers.CONFIG_MAPPING[kind].from_dict(values)


def evenly_routed(tokens: Any, weights: Any, **_: Any) -> Any:
    """A grouped product in which every expert has as many rows, since meta has no routing."""
    rows, busier = divmod(len(tokens), len(weights))
    if busier == 0:
        return torch.bmm(tokens.unflatten(0, (len(weights), rows)), weights).flatten(0, 1)
    experts = [busier, len(weights) - busier]
    parts = tokens.split([busier * (rows + 1), experts[1] * rows])
    return torch.cat(list(map(evenly_routed, parts, weights.split(experts))))


def build(
    source: str, batch: int, seq: int, dtype: Any, checkpointing: bool
) -> tuple[Any, Any, list[str]]:
    """The model on the meta device, a micro-batch for it, and notes."""
    transformers = import_transformers()
    whole = read_config(source)
    config = whole.get_text_config()
    notes = []
    if config is not whole:
        notes.append(
            "only its text model is replayed, and modules have the names that they have there"
        )
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise ValueError(
            f"a model of the type '{config.model_type}' is no causal language model. "
            "Export it as MODULE:FUNCTION"
        )
    if getattr(whole, "quantization_config", None):
        notes.append("its quantization is ignored, and every weight is taken to be trained")
    config.use_cache = False
    if moe := getattr(transformers.integrations, "moe", None):
        moe._grouped_mm = evenly_routed
    model = transformers.AutoModelForCausalLM.from_config(
        config, dtype=dtype, trust_remote_code=False
    )
    with suppress(AttributeError, ValueError):  # a model without experts, or an old transformers
        model.set_experts_implementation("grouped_mm")
    if checkpointing:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    tokens = torch.zeros(batch, seq, dtype=torch.long)
    return model, {"input_ids": tokens, "labels": tokens}, notes


def block_classes(model: Any) -> list[str]:
    """Those that the Trainer wraps."""
    present = {type(each).__name__ for each in model.modules()}
    return sorted(present & set(model._no_split_modules or []))


def trainer_units(model: Any) -> dict[int, str]:
    """By each parameter's id, the unit that accelerate makes for it outside the blocks."""
    norms = [each for each in model.base_model.children() if "Norm" in type(each).__name__]
    parts = [("embedding", model.get_input_embeddings()), ("head", model.get_output_embeddings())]
    parts += [("head", each) for each in norms[-1:]]
    return {id(each): unit for unit, module in parts for each in module.parameters()}
