"""Builds the text tower from the backbone's own files, with the optional library Transformers."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from methods.core.errors import SetupError
from methods.vit.text import TextTower
from methods.weights.checkpoints import read_vit
from methods.weights.hub import repository_and_revision
from methods.weights.loading import naming
from methods.weights.sources import WeightFiles


def require_text_tower(name: str, config: dict[str, Any] | None) -> None:
    """`config` is None while it is not known."""
    if config is not None and config.get("model_type") not in ("clip", "siglip"):
        whole = f"open_clip:timm/{name}" if "_clip_" in name and "/" not in name else "openai/clip-vit-base-patch16"
        raise SetupError(
            f"this method reads class names, and the backbone {name} has no text tower. "
            f"Give CLIP or SigLIP as --backbone, such as {whole} or google/siglip-base-patch16-224"
        )
    if not find_spec("transformers"):
        raise SetupError("a text tower needs Transformers: pip install 'cil-harness[language]', or -e '.[language]'")


def empty_model(config: dict[str, Any]) -> Any:
    """Build a CLIP or a SigLIP without its vision tower, on the meta device."""
    import transformers

    # It would warn about its own defaults for two tokens that SigLIP never reads.
    logging.getLogger("transformers.configuration_utils").setLevel(logging.ERROR)
    kind = transformers.CLIPModel if config["model_type"] == "clip" else transformers.SiglipModel
    try:
        with torch.device("meta"):
            model = kind(kind.config_class(**config))
    # Its checks of a config raise errors of several libraries.
    except Exception as error:
        raise SetupError(f"Transformers cannot build the text tower that its config describes: {error}") from error
    del model.vision_model
    # It is not saved, so nothing would fill it, and the tower passes positions of its own.
    model.text_model.embeddings.position_ids = None
    return model.float()


def load_text_tower(files: WeightFiles, with_weights: bool = True) -> TextTower:
    """Without its weights it is quick to load, and can only tokenize."""
    require_text_tower(files.name, files.config)
    with naming(files):
        model = empty_model(files.config)
        if with_weights:
            _fill(model, files)
        tokenizer = _tokenizer(files, model.config.text_config.vocab_size)
    return TextTower(model, lambda prompt: tokenizer.encode(prompt.lower(), verbose=False), tokenizer.pad_token_id)


def _fill(model: Any, files: WeightFiles) -> None:
    tensors = {name: tensor.float() for name, tensor in read_vit(files).text_side.items()}
    try:
        model.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        raise SetupError(f"its text tower does not fit its config: {' '.join(str(error).split())[:300]}") from error


def _tokenizer(files: WeightFiles, vocabulary: int) -> Any:
    from transformers import AutoTokenizer, CLIPTokenizer

    kind = CLIPTokenizer if files.config["model_type"] == "clip" else AutoTokenizer
    is_local = Path(files.name).is_absolute()
    place, revision = (str(files.checkpoint.parent), None) if is_local else repository_and_revision(files.name)
    advice = "Put its tokenizer's files beside the weights; CLIP's are those of openai/clip-vit-base-patch16"
    try:
        tokenizer = kind.from_pretrained(place, revision=revision, trust_remote_code=False)
    # Transformers passes on the errors of the hub's client and of several tokenizer libraries.
    except Exception as error:
        raise SetupError(f"its tokenizer does not load ({' '.join(str(error).split())[:300]}). {advice}") from error
    # Where the files are absent, Transformers makes a tokenizer that knows no word.
    if not len(tokenizer.all_special_tokens) < len(tokenizer) <= vocabulary:
        raise SetupError(f"its tokenizer has {len(tokenizer):,} tokens, and its text tower {vocabulary:,}. {advice}")
    return tokenizer
