#!/usr/bin/env python3
"""Writes the values from PyTorch, optax and padasip that the tests are pinned against.

Run it from the workspace's root. Inputs come from `wave`, which the tests repeat.
"""

import json

import numpy as np
import optax
import padasip
import torch
import torch.nn.functional as F


def wave(count, pace):
    return np.sin(pace * np.arange(1, count + 1) ** 2)


def save(path, values):
    lines = [f"  {json.dumps(name)}: {json.dumps([float(f'{x:.9g}') for x in row])}" for name, row in values.items()]
    with open(path, "w") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


def gradient(parameters, step):
    """A bowl with noise that fades, so that AMSGrad's maximum matters."""
    return 0.1 * parameters + wave(6, 0.1 * (step + 1)) / (step + 1) ** 2


def with_torch(make, clip=None, steps=30):
    parameters = torch.tensor(wave(6, 1.0))
    optimizer = make([parameters])
    for step in range(steps):
        parameters.grad = torch.tensor(gradient(parameters.numpy(), step))
        if clip:
            torch.nn.utils.clip_grad_norm_([parameters], clip)
        optimizer.step()
    return parameters.numpy()


def with_optax(optimizer, steps=30):
    parameters = wave(6, 1.0)
    state = optimizer.init(parameters)
    for step in range(steps):
        updates, state = optimizer.update(gradient(parameters, step), state, parameters)
        parameters = np.array(optax.apply_updates(parameters, updates))
    return parameters


def gngd():
    """SAOSA's linear output neuron, on inputs that end in the bias's 1."""
    rule = padasip.filters.FilterGNGD(4, mu=1.0, eps=2.0, ro=0.5, w="zeros")
    for x, target in zip(wave(120, 0.3).reshape(40, 3), wave(40, 0.7)):
        rule.adapt(target, np.append(x, 1.0))
    return [*rule.w, rule.eps]


def paper_network():
    """Five whole steps with Adam on four images: each step's loss, then each layer's sum of squares."""
    shapes = [(1, 16), (16, 8), (8, 8), (8, 8), (8, 1)]
    sizes = [(9 * i + 1) * o for i, o in shapes]
    parts = np.split(0.2 * wave(sum(sizes), 0.37), np.cumsum(sizes)[:-1])
    matrices = [torch.tensor(part.reshape(-1, o), requires_grad=True) for part, (_, o) in zip(parts, shapes)]
    images = torch.tensor(0.5 + 0.5 * wave(4 * 784, 0.11).reshape(4, 1, 28, 28)) ** 3

    def conv(x, matrix):
        kernel = matrix[:-1].reshape(3, 3, x.shape[1], -1).permute(3, 2, 0, 1)
        return F.conv2d(x, kernel.contiguous(), matrix[-1], padding=1)

    adam, losses = torch.optim.Adam(matrices, 0.01), []
    for _ in range(5):
        x = images
        for matrix in matrices[:2]:
            x = F.max_pool2d(conv(x, matrix).relu(), 2)
        for matrix in matrices[2:4]:
            x = F.interpolate(conv(x, matrix).relu(), scale_factor=2)
        loss = F.binary_cross_entropy_with_logits(conv(x, matrices[4]), images)
        adam.zero_grad()
        loss.backward()
        adam.step()
        losses.append(loss.item())
    return {"losses": losses, "squares": [matrix.square().sum().item() for matrix in matrices]}


optim = torch.optim
save("crates/optim/tests/pins.json", {
    "sgd": with_torch(lambda p: optim.SGD(p, 0.05)),
    "momentum": with_torch(lambda p: optim.SGD(p, 0.05, momentum=0.9)),
    "nesterov": with_torch(lambda p: optim.SGD(p, 0.05, momentum=0.9, nesterov=True)),
    "adagrad": with_torch(lambda p: optim.Adagrad(p, 0.05)),
    "adadelta": with_torch(lambda p: optim.Adadelta(p, 1.0)),
    "rmsprop": with_torch(lambda p: optim.RMSprop(p, 0.05)),
    "adam": with_torch(lambda p: optim.Adam(p, 0.05)),
    "adamw": with_torch(lambda p: optim.AdamW(p, 0.05)),
    "amsgrad": with_torch(lambda p: optim.Adam(p, 0.05, amsgrad=True)),
    "clipped adam": with_torch(lambda p: optim.Adam(p, 0.05), clip=0.3),
    "nadam": with_optax(optax.nadam(0.05)),
    "cosine": [optax.cosine_decay_schedule(1.0, 10)(step) for step in range(11)],
    "linear": [optax.linear_schedule(1.0, 0.0, 10)(step) for step in range(11)],
    "gngd": gngd(),
})  # fmt: skip
save("crates/runner/tests/pins.json", paper_network())
