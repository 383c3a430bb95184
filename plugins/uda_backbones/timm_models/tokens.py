"""Cheaper ways through a vision transformer whose answer is its class token."""

from typing import Any

import torch
from timm.layers import Attention
from timm.models import VisionTransformer
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional as F


def reads_class_token(model: Any) -> bool:
    """Whether the model is a plain ViT, for which `class_token_output` is exact."""
    if type(model) is not VisionTransformer or model.global_pool != "token":
        return False
    block = model.blocks[-1]
    if type(block) is not Block or type(attention := block.attn) is not Attention:
        return False
    extras = (attention.q_norm, attention.k_norm, attention.norm)
    return (
        isinstance(block.norm1, nn.LayerNorm)
        and attention.qkv.bias is not None
        and getattr(attention, "gate", None) is None
        and all(isinstance(extra, nn.Identity) for extra in extras)
    )


def class_token_output(block: Any, tokens: Tensor) -> Tensor:
    """`block(tokens)[:, :1]`, for about a hundredth of the work.

    With one query, the key and value projections need not be applied to every token: the query
    goes back through the first, and the tokens are averaged before the second.
    """
    norm, attention = block.norm1, block.attn
    plain = F.layer_norm(tokens, norm.normalized_shape, eps=norm.eps)
    weight = attention.qkv.weight.view(3, attention.num_heads, attention.head_dim, -1)
    bias = attention.qkv.bias.view(3, attention.num_heads, attention.head_dim)
    (to_query, to_key, to_value), (query_bias, _, value_bias) = weight.unbind(), bias.unbind()
    query = torch.einsum("bc,hdc->bhd", plain[:, 0] * norm.weight + norm.bias, to_query)
    probe = torch.einsum("bhd,hdc->bhc", query + query_bias, to_key) * norm.weight
    # The keys' biases add the same to every score, which softmax ignores.
    pooled = (attention.scale * probe @ plain.mT).softmax(2) @ plain
    values = torch.einsum("bhc,hdc->bhd", pooled * norm.weight + norm.bias, to_value) + value_bias
    token = tokens[:, :1] + block.ls1(attention.proj(values.flatten(1)[:, None]))
    return token + block.ls2(block.mlp(block.norm2(token)))


def drop_patches(tokens: Tensor, share: float, leading: int) -> Tensor:
    """Each image keeps its `leading` tokens, and a random choice of the rest."""
    count, length, width = tokens.shape
    draws = F.pad(torch.rand(count, length - leading, device=tokens.device), (leading, 0), value=-1)
    kept = draws.argsort(1)[:, : length - int(share * (length - leading))]
    kept = kept + length * torch.arange(count, device=tokens.device)[:, None]
    return tokens.flatten(0, 1).index_select(0, kept.flatten()).view(count, -1, width)
