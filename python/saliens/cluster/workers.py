"""Long-lived workers with one engine each, and the queue that feeds them."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import saliens

# How often Ray runs an input again after its worker has died.
RETRIES = 2

Outcome = dict[str, Any]
Job = tuple[str, dict[str, Path]]


class Worker:
    def __init__(self, options: dict[str, Any]) -> None:
        self.engine = saliens.Saliency(**options)

    def ready(self) -> None:
        """Returns once the worker has its place and its engine."""

    def write(self, source: str, outputs: dict[str, Any]) -> Outcome:
        """A fault of the input or its files is an outcome; one of the hardware is raised."""
        started = time.monotonic()
        try:
            for path in outputs.values():
                path.parent.mkdir(parents=True, exist_ok=True)
            frames = self.engine.write(source, **outputs, resume=True)
        except (OSError, ValueError) as error:
            damaged = isinstance(error, saliens.DamagedError)
            return {"status": "damaged" if damaged else "failed", "error": str(error)}
        if frames is None:
            return {"status": "skipped"}
        seconds, backend = round(time.monotonic() - started, 3), self.engine.backend
        return {"status": "done", "frames": frames, "seconds": seconds, "backend": backend}


def start(options: dict[str, Any], threads: int, per_gpu: int) -> list[Any]:
    """Fills each node: `per_gpu` workers on every GPU, or else one for every `threads` CPUs."""
    actor: Any = ray.remote(Worker)
    workers, backend = [], options["backend"]
    for node in ray.nodes():
        cpus, gpus = (int(node["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
        on_gpu = gpus > 0 and backend != "cpu"
        if not node["Alive"] or cpus == 0 or (backend == "cuda" and not on_gpu):
            continue
        count = min(gpus * per_gpu, cpus) if on_gpu else max(cpus // threads, 1)
        placed = actor.options(
            num_cpus=cpus // count,
            num_gpus=1 / per_gpu if on_gpu else 0,
            max_restarts=-1,
            max_task_retries=RETRIES,
            # A worker ends with its node, so that its input does not wait for the node to return.
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
        )
        own = {**options, "backend": backend if on_gpu else "cpu", "threads": cpus // count}
        workers += [placed.remote(own) for _ in range(count)]
    if not workers:
        raise RuntimeError(f"no node has {'a GPU' if backend == 'cuda' else 'a CPU'} to work on")
    return workers


def run(jobs: Sequence[Job], workers: list[Any]) -> Iterator[tuple[int, Outcome]]:
    """Gives each free worker the next job, and yields each job's index and outcome.

    A job whose worker is lost goes to another one, once.
    """
    queue, moved, left = deque(range(len(jobs))), set[int](), len(jobs)
    calls: dict[Any, tuple[Any, int | None]] = {w.ready.remote(): (w, None) for w in workers}
    idle, cause = [], ""
    while left:
        if not calls:
            raise RuntimeError(f"no worker is left: {cause}")
        [call], _ = ray.wait(list(calls))
        worker, index = calls.pop(call)
        try:
            outcome = ray.get(call)
            idle.append(worker)
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            outcome = {"status": "failed", "error": f"its workers were lost: {cause}"}
            if index is None or isinstance(error, RayTaskError):
                ray.kill(worker)
            else:
                calls[worker.ready.remote()] = worker, None
            if index is not None and index not in moved:
                moved.add(index)
                queue.append(index)
                index = None
        while idle and queue:
            free, following = idle.pop(), queue.popleft()
            calls[free.write.remote(*jobs[following])] = free, following
        if index is not None:
            left -= 1
            yield index, outcome
