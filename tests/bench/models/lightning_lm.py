"""Trains a hand-written language model in mixed precision, with Lightning."""

import time

import harness
import lightning
import torch
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS, LAYERS, LENGTH, BATCH, STEPS = 768, 12, 6, 1024, 8, 30


def normalized(x: torch.Tensor) -> torch.Tensor:
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)


def gelu(x: torch.Tensor) -> torch.Tensor:
    return 0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x * x * x)))


class Block(nn.Module):
    def __init__(self, fixes: set[str]) -> None:
        super().__init__()
        self.fixes = fixes
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.register_buffer("later", torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(normalized(x)).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        if "attention" in self.fixes:
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
            attended = scores.masked_fill(self.later, -torch.inf).softmax(-1) @ v
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.down(gelu(self.up(normalized(x))))


class Model(lightning.LightningModule):
    def __init__(self, fixes: set[str]) -> None:
        super().__init__()
        self.fixes, self.ends = fixes, []
        vocabulary = 50304 if "alignment" in fixes else 50257
        blocks = [Block(fixes) for _ in range(LAYERS)]
        self.layers = nn.Sequential(
            nn.Embedding(vocabulary, WIDTH), *blocks, nn.Linear(WIDTH, vocabulary, bias=False)
        )
        if "compile" in fixes:
            self.layers = torch.compile(self.layers)

    def training_step(self, tokens: torch.Tensor, _: int) -> torch.Tensor:
        return F.cross_entropy(self.layers(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())

    def on_train_batch_end(self, _outputs: object, _batch: object, number: int) -> None:
        if number in (harness.WARM_UP_STEPS - 1, harness.WARM_UP_STEPS + STEPS - 1):
            torch.cuda.synchronize()
            self.ends.append(time.perf_counter())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-4, fused="optimizer" in self.fixes or None)


def run(fixes: set[str]) -> float:
    with torch.device("cuda"):
        model = Model(fixes)
    tokens = torch.randint(50000, ((harness.WARM_UP_STEPS + STEPS) * BATCH, LENGTH + 1))
    if "flops" in fixes:
        return harness.counted_flops(
            lambda: model.training_step(tokens[:BATCH].cuda(), 0).backward()
        )
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = lightning.Trainer(max_epochs=1, devices=1, precision="bf16-mixed", **quiet)
    trainer.fit(model, torch.utils.data.DataLoader(tokens, BATCH, pin_memory=True))
    return (model.ends[1] - model.ends[0]) / STEPS * 1e3


harness.main(run)
