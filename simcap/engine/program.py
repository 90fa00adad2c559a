"""An experiment as a list of steps over a chunk of replicates, compiled or in plain Python."""

import copy
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from simcap.engine.contract import check_measurements
from simcap.engine.experiment import Experiment
from simcap.engine.tracing import TracedStep, compile_step, steps_of, trace
from simcap.errors import ContractError
from simcap.results.layout import Layout

# A chunk's state: the leaves of one replicate's state, each with a leading axis over replicates.
State = list[Any]


class Program:
    """What the scheduler needs of an experiment, whichever way it is written."""

    def __init__(self, experiment: Experiment, layout: Layout, seed: int) -> None:
        self.experiment, self.layout, self.seed = experiment, layout, seed
        self.steps = steps_of(experiment)
        self.peak_bytes = 0
        self.compile_seconds = 0.0
        self._compiling = threading.Lock()

    @property
    def compiling(self) -> bool:
        return self._compiling.locked()

    def first_state(self, indices: np.ndarray) -> State:
        return [np.full(len(indices), self.seed, np.int64), indices.astype(np.uint32)]

    def advance(self, position: int, state: State, device: Any) -> State:
        """Take the step at ``position``, leaving ``state`` as it was."""
        raise NotImplementedError

    def measurements(self, state: State) -> dict[str, np.ndarray]:
        """The last state, by metric."""
        names = self.layout.names("measured", "raw")
        by_name = dict(zip(sorted(names), state, strict=True))
        return {name: np.asarray(by_name[name]) for name in names}


class CompiledProgram(Program):
    def __init__(self, experiment: Experiment, layout: Layout, seed: int) -> None:
        super().__init__(experiment, layout, seed)
        started = time.perf_counter()
        self._traced: list[TracedStep] = []
        state: Any = (np.int64(0), np.uint32(0))
        for step in self.steps:
            self._traced.append(trace(step, experiment, state))
            state = self._traced[-1].output
        check_measurements(experiment, layout, self.steps[-1].method, state)
        self._output_names = list(state)
        self.peak_bytes = max(traced.peak_bytes for traced in self._traced)
        self.compile_seconds = time.perf_counter() - started
        self._shared: dict[Any, list[jax.Array]] = {}

    def _compiled(self, position: int, size: int, device: Any) -> Callable[..., State]:
        with self._compiling:
            started = time.perf_counter()
            call = compile_step(self._traced[position], size, device)
            self.compile_seconds += time.perf_counter() - started
            if device not in self._shared:
                self._shared[device] = jax.device_put(jax.tree.leaves(self.experiment), device)
            return call

    def advance(self, position: int, state: State, device: Any) -> State:
        call = self._compiled(position, len(state[0]), device)
        if position > 0:  # a state that was split or restored may lie elsewhere
            state = jax.device_put(state, device)
        state = call(*self._shared[device], *state)
        if position == len(self.steps) - 1:
            by_name = dict(zip(self._output_names, state, strict=True))
            return [by_name[name] for name in sorted(by_name)]
        return state


class PythonProgram(Program):
    """Runs what JAX cannot trace, one replicate per chunk."""

    def __init__(self, experiment: Experiment, layout: Layout, seed: int) -> None:
        super().__init__(experiment, layout, seed)
        self._structure: Any = None

    def advance(self, position: int, state: State, device: Any) -> State:
        step = self.steps[position]
        # Copies, since the step may write into arrays that a checkpoint is reading.
        current: Any = [copy.copy(leaf[0]) for leaf in state]
        with jax.default_device(device):
            if position > 0:
                current = jax.tree.unflatten(self._state_structure(), current)
            output = step(self.experiment, current)
        if position == len(self.steps) - 1:
            if isinstance(output, Mapping):
                output = {name: np.asarray(value) for name, value in output.items()}
            check_measurements(self.experiment, self.layout, step.method, output)
            return [output[name][None] for name in sorted(output)]

        leaves, structure = jax.tree.flatten(output)
        arrays = [leaf if isinstance(leaf, jax.Array) else np.asarray(leaf) for leaf in leaves]
        if position == 0:
            self._structure = structure
        if structure != self._structure or any(array.dtype == object for array in arrays):
            raise ContractError(
                f"{type(self.experiment).__name__}.{step.method} returns a state that cannot be "
                "checkpointed; keep to arrays and numbers, in the same containers as start()"
            )
        return [array[None] for array in arrays]

    def _state_structure(self) -> Any:
        # Checkpoints hold bare arrays, so after a resume the containers come from start().
        if self._structure is None:
            self._structure = jax.tree.structure(self.steps[0](self.experiment, (self.seed, 0)))
        return self._structure


def program_of(experiment: Experiment, layout: Layout, seed: int) -> Program:
    return (CompiledProgram if experiment.traceable else PythonProgram)(experiment, layout, seed)
