"""Fine-tunes a classifier shaped like BERT base, with transformers."""

import harness
import torch
from transformers import BertConfig, BertForSequenceClassification


def run(fixes: set[str]) -> float:
    torch.set_float32_matmul_precision("high" if "tf32" in fixes else "highest")
    config = BertConfig(attn_implementation="sdpa" if "attention" in fixes else "eager")
    with torch.device("cuda"):
        model = BertForSequenceClassification(config).train()
        tokens, labels = torch.randint(config.vocab_size, (16, 512)), torch.randint(2, (16,))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused="optimizer" in fixes or None)
    if "compile" in fixes:
        model = torch.compile(model)
    losses = []

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16, enabled="precision" in fixes):
            loss = model(input_ids=tokens, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach() if "sync" in fixes else loss.item())

    if "flops" in fixes:
        return harness.counted_flops(step)
    return harness.timed_ms(step, torch.cuda.synchronize, 20)


harness.main(run)
