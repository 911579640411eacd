"""Converts SmolLM2 (Llama layout, BF16 safetensors) to GGUF v3 with the standard library alone.

Usage: safetensors_to_gguf.py MODEL_DIR OUT.gguf
"""

import json
import struct
import sys
from pathlib import Path
from typing import Any

ALIGNMENT = 32
F32, BF16 = 0, 30
RENAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o": "attn_output",
    "self_attn.": "attn_",
    "mlp.": "ffn_",
    "_proj": "",
}


def string(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack("<Q", len(encoded)) + encoded


def tagged(value: Any) -> bytes:
    """A GGUF type tag, then the value."""
    match value:
        case bool():
            return struct.pack("<I?", 7, value)
        case int():
            return struct.pack("<II", 4, value)
        case float():
            return struct.pack("<If", 6, value)
        case str():
            return struct.pack("<I", 8) + string(value)
        case [str(), *_]:
            return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(string, value))
    return struct.pack(f"<IIQ{len(value)}i", 9, 5, len(value), *value)


def metadata(folder: Path) -> dict[str, Any]:
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    return {
        "general.architecture": "llama",
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": config["hidden_size"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.block_count": config["num_hidden_layers"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "llama.rope.freq_base": float(config["rope_theta"]),
        "llama.rope.dimension_count": config["hidden_size"] // config["num_attention_heads"],
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token in special else 1 for token in tokens],
        "tokenizer.ggml.merges": [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]],
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.chat_template": chat["chat_template"],
    }


def convert(name: str, shape: list[int], data: bytes, head: int) -> tuple[int, bytes]:
    if len(shape) == 1:  # Norm vectors must be F32, of which BF16 is the top half.
        return F32, b"".join(b"\0\0" + data[i : i + 2] for i in range(0, len(data), 2))
    if ".attn_q." in name or ".attn_k." in name:  # GGUF wants rotary pairs side by side.
        width = shape[1] * 2
        rows = (h + i + half for h in range(0, shape[0], head) for i in range(head // 2) for half in (0, head // 2))
        return BF16, b"".join(data[row * width : (row + 1) * width] for row in rows)
    return BF16, data


def main(folder: Path, out: Path) -> None:
    meta = metadata(folder)
    blob = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(blob[:8], "little")
    index = json.loads(blob[8:start])
    index.pop("__metadata__", None)

    headers, bodies, offset = [], [], 0
    for name, tensor in index.items():
        for old, new in RENAMES.items():
            name = name.replace(old, new)
        shape, (first, last) = tensor["shape"], tensor["data_offsets"]
        kind, body = convert(name, shape, blob[start + first : start + last], meta["llama.rope.dimension_count"])
        if tensor["dtype"] != "BF16" or len(body) % ALIGNMENT:
            sys.exit(f"{name} is not an aligned BF16 tensor")
        headers.append(string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], kind, offset))
        bodies.append(body)
        offset += len(body)

    with out.open("wb") as file:
        file.write(b"GGUF" + struct.pack("<IQQ", 3, len(headers), len(meta)))
        file.writelines([string(key) + tagged(value) for key, value in meta.items()] + headers)
        file.write(b"\0" * (-file.tell() % ALIGNMENT))
        file.writelines(bodies)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
