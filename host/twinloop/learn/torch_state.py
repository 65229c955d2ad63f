"""Networks and their optimisers as plain arrays, so that a checkpoint needs no pickle."""

from collections.abc import Mapping

import torch

from twinloop.core.tensor_file import Tensors

Parts = Mapping[str, torch.nn.Module | torch.optim.Optimizer]


def state_of(parts: Parts) -> Tensors:
    found: dict[str, torch.Tensor] = {}
    for name, part in parts.items():
        if isinstance(part, torch.nn.Module):
            found |= {f"{name}.{key}": value for key, value in part.state_dict().items()}
        else:
            for index, moments in part.state_dict()["state"].items():
                found |= {f"{name}.{index}.{key}": value for key, value in moments.items()}
    return {key: value.detach().numpy() for key, value in found.items()}


def load_state(parts: Parts, tensors: Tensors) -> None:
    for name, part in parts.items():
        own = {
            key.removeprefix(f"{name}."): torch.tensor(array)
            for key, array in tensors.items()
            if key.startswith(f"{name}.")
        }
        if isinstance(part, torch.nn.Module):
            part.load_state_dict(own)
            continue
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in own.items():
            index, moment = key.split(".")
            moments.setdefault(int(index), {})[moment] = value
        part.load_state_dict(part.state_dict() | {"state": moments})
