"""A `pytorch:MODULE:FUNCTION` source: the function returns a model and its example inputs."""

import torch


def small_convnet():
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, kernel_size=3, padding=1),
        torch.nn.BatchNorm2d(16),
        torch.nn.ReLU(),
        torch.nn.MaxPool2d(2),
        torch.nn.Flatten(),
        torch.nn.Linear(16 * 16 * 16, 10),
    )
    return model, (torch.randn(1, 3, 32, 32),)
