"""Two processes train a model with DistributedDataParallel, and must do as one does alone."""

import sys

import torch
from rms_norm import rms_norm


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.weight = torch.nn.Linear(4, 4), torch.nn.Parameter(torch.ones(4))

    def forward(self, x):
        return rms_norm(self.linear(x), self.weight)


def trained(model, x):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(5):
        optimizer.zero_grad()
        (model(x) - x).square().mean().backward()
        optimizer.step()
    return list(model.parameters())


def work(rank, file):
    torch.distributed.init_process_group("gloo", f"file://{file}", rank=rank, world_size=2)
    x = torch.arange(32.0).reshape(8, 4).sin()
    together = trained(torch.nn.parallel.DistributedDataParallel(Model()), x[rank::2])
    torch.testing.assert_close(together, trained(Model(), x))
    assert (together[0] - 1).abs().min() > 0.01
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(work, (sys.argv[1],), 2)
