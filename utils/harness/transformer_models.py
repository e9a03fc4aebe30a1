"""The wide set's pretrained transformers, with plain tensors for ports as the exporters need."""

from collections.abc import Callable
from typing import Any

import torch
import transformers


class _Ports(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._call = network, call

    def forward(self, *inputs: Any) -> Any:
        return self._call(self.network, *inputs)


def _logits(network: Any, signal: Any) -> Any:
    return network(signal).logits


def _states(network: Any, signal: Any) -> Any:
    return network(signal).last_hidden_state


def _detect(network: Any, image: Any) -> Any:
    found = network(image)
    return found.logits, found.pred_boxes


def _listen(network: Any, features: Any) -> Any:
    return _states(network.model.encoder, features)


def _transcribe(network: Any, tokens: Any, states: Any) -> Any:
    return network(encoder_outputs=(states,), decoder_input_ids=tokens, use_cache=False).logits


def _translate(network: Any, tokens: Any, mask: Any, answer: Any) -> Any:
    return network(tokens, attention_mask=mask, decoder_input_ids=answer, use_cache=False).logits


def _continue_text(network: Any, tokens: Any, mask: Any, positions: Any, *past: Any) -> Any:
    cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
    step = network(tokens, attention_mask=mask, position_ids=positions, past_key_values=cache)
    return step.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


# The checkpoint, the class that loads it, and the call that is exported.
_MODELS: dict[str, tuple[str, str, Callable[..., Any]]] = {
    "vit_base": ("google/vit-base-patch16-224", "AutoModelForImageClassification", _logits),
    "dinov2_small": ("facebook/dinov2-small", "AutoModel", _states),
    "detr": ("facebook/detr-resnet-50", "AutoModelForObjectDetection", _detect),
    "whisper_encoder": ("openai/whisper-tiny", "AutoModelForSpeechSeq2Seq", _listen),
    "whisper_decoder": ("openai/whisper-tiny", "AutoModelForSpeechSeq2Seq", _transcribe),
    "wav2vec2": ("facebook/wav2vec2-base-960h", "AutoModelForCTC", _logits),
    "t5_small": ("google-t5/t5-small", "AutoModelForSeq2SeqLM", _translate),
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM", _continue_text),
}


def load(name: str) -> Any:
    checkpoint, loader, call = _MODELS[name]
    return _Ports(getattr(transformers, loader).from_pretrained(checkpoint), call)
