"""Layers side by side: each of n things has weights of its own, and all run as one batch."""

import torch
from torch import Tensor, nn


class StackedLinear(nn.Module):
    """n linear layers, on values (n, rows, inputs)."""

    def __init__(self, count: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(count, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)
