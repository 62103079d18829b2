"""A short PyTorch run for the soak. It prints its pid once CUDA is up, and then its result.

It trains, replays a graph, forks a loader's worker, and launches from a second thread meanwhile.
"""

import os
import threading

import torch

torch.manual_seed(0)
weights = torch.randn(256, 256, device="cuda", requires_grad=True)
counter, replayed = torch.zeros(1 << 20, device="cuda"), torch.zeros(1 << 20, device="cuda")
(weights @ weights).sum().backward()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    replayed += 1
print(os.getpid(), flush=True)


def count():
    for _ in range(2000):
        counter.add_(1)


thread = threading.Thread(target=count)
thread.start()
for batch in torch.utils.data.DataLoader(torch.ones(400, 256), 4, num_workers=1):
    weights.grad = None
    (batch.cuda() @ weights)[:2].sum().backward()
    graph.replay()
thread.join()
print(weights.grad[0, 0].item(), counter[0].item(), replayed[0].item())
