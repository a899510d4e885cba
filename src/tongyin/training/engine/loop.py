"""The one training loop, for fine-tuning and for every pretraining recipe, and its checkpoints."""

import json
import math
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from torch import nn

from tongyin.errors import TongyinError
from tongyin.io.outputs import Output
from tongyin.nn.hardware import Hardware
from tongyin.nn.weights import distinct_weights, save_tensors
from tongyin.progress import progress
from tongyin.storage.checksums import seal
from tongyin.storage.manifest import loading_from
from tongyin.training.engine.launch import deferred_stop
from tongyin.training.engine.processes import ALONE, Processes


@dataclass
class RunState:
    step: int = 0
    seconds: float = 0.0
    loss: float = 0.0  # a moving average
    notes: dict[str, Any] = field(default_factory=dict)


# What an objective keeps from step to step, and changes in place.
Memory = Mapping[str, torch.Tensor]


def save_checkpoint(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, memory: Memory, state: RunState
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in distinct_weights(network).items()}
    tensors |= {f"memory/{name}": tensor for name, tensor in memory.items()}
    for name, parameter in network.named_parameters():
        tensors |= {f"{kind}/{name}": tensor for kind, tensor in optimiser.state.get(parameter, {}).items()}
    with Output(path).replacing() as scratch:
        save_tensors(tensors, scratch, {"state": json.dumps(asdict(state))})
        seal(path, scratch)


def load_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, memory: Memory) -> RunState:
    in_place = {"network": distinct_weights(network), "memory": memory}
    parameters = dict(network.named_parameters())
    with loading_from(path.parent), safe_open(path, "pt") as file:
        keys = file.keys()
        for key in keys:
            kind, name = key.split("/")
            if kind in in_place:
                in_place[kind][name].copy_(file.get_tensor(key))
            else:
                optimiser.state[parameters[name]][kind] = file.get_tensor(key).to(parameters[name].device, copy=True)
        return RunState(**json.loads(file.metadata()["state"]))


GRADIENT_NORM_LIMIT = 1.0
SECONDS_BETWEEN_CHECKPOINTS = 300.0
# Reading a loss makes the host wait for the GPU, so the losses of this many steps are read together.
GPU_STEPS_BETWEEN_READINGS = 50
# The CPU's generator reads 32 bits of a seed. Multiples of 2**32 over the golden ratio lie far apart within those.
SEED_STRIDE = 0x9E3779B1

# For a step, the named losses of each pass. A pass is propagated back before the next is run, which bounds memory.
Losses = Callable[[int], Iterator[dict[str, torch.Tensor]]]
# Is told the number of each step, its losses, and its learning rate and gradient norm.
Recorder = Callable[[int, dict[str, float], dict[str, float]], object]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The rate climbs during `warmup`, a share of the run, and falls to zero as the steps or the minutes run out."""

    steps: int | None = None
    minutes: float | None = None
    warmup: float = 0.1

    def done(self, steps: float, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (60 * (self.minutes or 0))

    def rate(self, step: int, seconds: float) -> float:
        done = self.done(step + 0.5, seconds)
        return max(0.0, done / self.warmup if done < self.warmup else (1 - done) / (1 - self.warmup))


class _StepOutcome(NamedTuple):
    """A step's figures, which are still on the device."""

    step: int
    rate: float  # as a share of the peak
    gradient_norm: torch.Tensor
    passes: list[dict[str, torch.Tensor]]


class Loop:
    def __init__(
        self,
        network: nn.Module,
        rate_of: Callable[[str], float],
        hardware: Hardware,
        seed: int,
        checkpoint: Path,
        weight_decay: float = 0.01,
        processes: Processes = ALONE,
        adam_epsilon: float = 1e-6,
        memory: Memory | None = None,
    ) -> None:
        """`rate_of` gives the peak learning rate for a parameter's name; 0 freezes it. A checkpoint is resumed."""
        self._network = network
        self._hardware = hardware
        self._seed = seed
        self._checkpoint = checkpoint
        self._processes = processes
        self._memory = memory or {}
        self._unread: list[_StepOutcome] = []
        network.to(hardware.device)
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            rate = rate_of(name)
            parameter.requires_grad_(parameter.requires_grad and rate > 0)
            if parameter.requires_grad:
                decay = weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((rate, decay), []).append(parameter)
        self._peaks = [rate for rate, _ in groups]
        settings = [{"params": members, "weight_decay": decay} for (_, decay), members in groups.items()]
        self._optimiser = torch.optim.AdamW(settings, eps=adam_epsilon, fused=True)
        self.state = RunState()
        if checkpoint.exists():
            self.state = load_checkpoint(checkpoint, network, self._optimiser, self._memory)
        # Small gradients vanish in fp16, so the loss is scaled up, and a step that overflows is passed over.
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")
        scaling = self.state.notes.get("loss scaling")
        if scaling:
            self._scaler.load_state_dict(scaling)

    def run(self, title: str, losses: Losses, schedule: Schedule, record: Recorder | None = None) -> Iterator[int]:
        """Yield the number of steps taken after each one. What the caller puts in `state.notes` is checkpointed."""
        state = self.state
        processes = self._processes
        saved_at = time.monotonic()
        started = time.monotonic() - state.seconds
        reading_interval = 1 if self._hardware.device.type == "cpu" else GPU_STEPS_BETWEEN_READINGS
        with deferred_stop() as stop, progress(title, schedule.done(state.step, state.seconds)) as update:
            while schedule.done(state.step, state.seconds) < 1:
                self._unread.append(self._step(losses, schedule.rate(state.step, state.seconds)))
                state.step += 1
                if state.step == 1 or state.step % reading_interval == 0:
                    self._read_losses(record)
                yield state.step
                # One clock and one stop for all processes, or they would disagree about the end and wait for ever.
                now = time.monotonic()
                clock = {"seconds": now - started, "unsaved": now - saved_at} if processes.is_first else {}
                agreed = processes.totals([clock, {"stop": len(stop)}])
                state.seconds = agreed["seconds"]
                update(schedule.done(state.step, state.seconds), f"loss {state.loss:.3f}")
                if agreed["stop"] or agreed["unsaved"] >= SECONDS_BETWEEN_CHECKPOINTS:
                    self._read_losses(record)  # a run that has diverged must not replace a good checkpoint
                    self._save()
                    saved_at = time.monotonic()
                if agreed["stop"]:
                    stop.append(signal.SIGTERM)  # for the processes that were not told themselves
                    break
            self._read_losses(record)
        self._optimiser.state.clear()

    def _save(self) -> None:
        if self._scaler.is_enabled():
            self.state.notes["loss scaling"] = self._scaler.state_dict()
        if self._processes.is_first:
            save_checkpoint(self._checkpoint, self._network, self._optimiser, self._memory, self.state)
        self._processes.wait()

    def _step(self, losses: Losses, rate: float) -> _StepOutcome:
        """Take one step of the optimiser.

        It reads no value back from the device, so the host can queue the next step while a GPU runs this one.
        """
        # Seeded by the step, so that a resumed run drops out the same units as an unbroken one.
        turn = self.state.step * self._processes.count + self._processes.rank
        torch.manual_seed((self._seed * SEED_STRIDE + turn) % 2**32)
        self._network.train()
        passes = []
        with self._hardware.autocast():
            for parts in losses(self.state.step):
                with torch.autocast(self._hardware.device.type, enabled=False):
                    self._scaler.scale(torch.stack(list(parts.values())).sum()).backward()
                passes.append({name: loss.detach() for name, loss in parts.items()})
        self._processes.sum_gradients(self._network)  # first, so that every process sees the same overflow
        self._scaler.scale(torch.zeros((), device=self._hardware.device))  # starts it in a process that had no pass
        self._scaler.unscale_(self._optimiser)
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_NORM_LIMIT)
        for group, peak in zip(self._optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * rate
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return _StepOutcome(self.state.step + 1, rate, norm, passes)

    def _read_losses(self, record: Recorder | None) -> None:
        for step, rate, gradient_norm, passes in self._unread:
            losses = self._processes.totals(passes)
            # With loss scaling, an infinite gradient is usual, and did not reach the weights.
            if not math.isfinite(sum(losses.values()) if self._scaler.is_enabled() else gradient_norm):
                raise TongyinError(f"Training diverged at step {step}. Try a lower learning rate.")
            self.state.loss += (sum(losses.values()) - self.state.loss) / min(step, 20)
            if record:
                record(step, losses, {"learning_rate": rate * min(self._peaks), "gradient_norm": float(gradient_norm)})
        self._unread.clear()
