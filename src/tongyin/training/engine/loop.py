"""The one training loop, for fine-tuning and for every pretraining recipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from tongyin.errors import TongyinError
from tongyin.model.hardware import Hardware
from tongyin.progress import progress
from tongyin.training.engine.checkpoints import RunState, load_checkpoint, save_checkpoint
from tongyin.training.engine.processes import ALONE, Processes
from tongyin.training.engine.stopping import deferred_stop

GRADIENT_NORM_LIMIT = 1.0
SECONDS_BETWEEN_CHECKPOINTS = 300.0
# The CPU's generator reads 32 bits of a seed. Multiples of 2**32 over the golden ratio lie far apart within those.
SEED_STRIDE = 0x9E3779B1

# For a step, the named losses of each pass. A pass is propagated back before the next is run, which bounds memory.
Losses = Callable[[int], Iterator[dict[str, torch.Tensor]]]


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
    ) -> None:
        """`rate_of` gives the peak learning rate for a parameter's name; 0 freezes it. A checkpoint is resumed."""
        self._network, self._hardware, self._seed, self._checkpoint = network, hardware, seed, checkpoint
        self._processes = processes
        self.latest: dict[str, float] = {}  # the losses of the last step
        network.to(hardware.device)
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad_(rate_of(name) > 0).requires_grad:
                groups.setdefault((rate_of(name), weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
        self._peaks = [rate for rate, _ in groups]
        self._optimiser = torch.optim.AdamW(
            [{"params": members, "weight_decay": decay} for (_, decay), members in groups.items()], eps=1e-6, fused=True
        )
        self.state = load_checkpoint(checkpoint, network, self._optimiser) if checkpoint.exists() else RunState()

    def run(self, title: str, losses: Losses, schedule: Schedule) -> Iterator[int]:
        """Yield the number of steps taken after each one. What the caller puts in `state.notes` is checkpointed."""
        state, saved_at = self.state, time.monotonic()
        started = time.monotonic() - state.seconds
        # Several processes would each hear of a stop at another step, and wait for one another.
        stopping = deferred_stop() if self._processes.count == 1 else nullcontext(list[int]())
        with stopping as stop, progress(title, schedule.done(state.step, state.seconds)) as update:
            while schedule.done(state.step, state.seconds) < 1:
                self.latest = self._step(losses, schedule.rate(state.step, state.seconds))
                state.step += 1
                state.loss += (sum(self.latest.values()) - state.loss) / min(state.step, 20)
                yield state.step
                # One clock for all processes, or they would disagree about the rate and the end.
                state.seconds = self._processes.from_first(time.monotonic() - started)
                update(schedule.done(state.step, state.seconds), f"loss {state.loss:.3f}")
                if self._processes.is_first and (stop or time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS):
                    save_checkpoint(self._checkpoint, self._network, self._optimiser, state)
                    saved_at = time.monotonic()
                    if stop:
                        break
        self._optimiser.state.clear()

    def _step(self, losses: Losses, rate: float) -> dict[str, float]:
        # Seeded by the step, so that a resumed run drops out the same units as an unbroken one.
        turn = self.state.step * self._processes.count + self._processes.rank
        torch.manual_seed((self._seed * SEED_STRIDE + turn) % 2**32)
        self._network.train()
        passes = []
        with self._hardware.autocast():
            for parts in losses(self.state.step):
                with torch.autocast(self._hardware.device.type, enabled=False):
                    torch.stack(list(parts.values())).sum().backward()
                passes.append({name: loss.detach() for name, loss in parts.items()})
        self._processes.sum_gradients(self._network)
        gradients = [parameter.grad for parameter in self._network.parameters() if parameter.grad is not None]
        norm = torch.stack([torch.dot(flat := gradient.flatten(), flat) for gradient in gradients]).sum().sqrt()
        if not norm.isfinite():
            raise TongyinError(f"Training diverged at step {self.state.step + 1}. Try a lower learning rate.")
        if norm > GRADIENT_NORM_LIMIT:
            torch._foreach_mul_(gradients, GRADIENT_NORM_LIMIT / norm.item())
        for group, peak in zip(self._optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return self._processes.totals(passes)
