"""Pack pending fits into batches, each of which is one Snakemake job.

Snakemake takes 3 ms to plan a job, 30 ms to start it and seconds to submit it to a cluster, which
is longer than most fits take. A batch writes the same files as the per-fit rules, and then a
sentinel file on which downstream jobs depend instead of on those files.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from skewbench.jobs.tasks import BatchTask
from skewbench.plan.cost_model import ISOLATED_IMPORT_SECONDS
from skewbench.plan.datasets import SENTINEL_DIRECTORY
from skewbench.plan.fit_job import FitJob
from skewbench.plan.resources import JobResources
from skewbench.plan.stages import get_kernel_sentinel
from skewbench.utils.file_names import compute_short_hash

JOBS_PER_CORE = 12
"""Enough to balance the load across cores despite errors in the runtime estimates."""
MIN_SUBMISSION_SECONDS, MAX_SUBMISSION_SECONDS = 60, 1800
MAX_FITS_PER_BATCH = 1000
_ISOLATED_FIT_WEIGHT = 10
"""How many fits one that runs user code counts as, because it needs a separate process."""


class PackingOptions(NamedTuple):
    target_job_count: int
    """Approximate number of batches to create."""
    is_cluster: bool = False
    """If true, every fit is in a batch, and a batch may span split blocks and datasets."""
    slow_stage_kinds: frozenset[str] = frozenset()
    """Stage kinds with a `runtime` override. Each such fit that runs user code is its own batch."""


@dataclass(frozen=True)
class Batch:
    fits: list[FitJob]
    """In topological order."""

    @cached_property
    def sentinel(self) -> str:
        data, key = self.fits[0].data, compute_short_hash([fit.path for fit in self.fits])
        return f"{data.prefix}{SENTINEL_DIRECTORY}/{data.name}/{key}.done"

    @cached_property
    def resources(self) -> JobResources:
        megabytes = max(fit.resources.megabytes for fit in self.fits)
        import_seconds = ISOLATED_IMPORT_SECONDS * sum(
            fit.stage.needs_isolation for fit in self.fits
        )
        return JobResources(
            import_seconds + sum(fit.estimated_seconds for fit in self.fits), megabytes
        )

    @property
    def stage_inputs(self) -> list[str]:
        """The stage artifacts that the batch reads but does not write."""
        inputs = {path for fit in self.fits for path in fit.stage_inputs}
        return sorted(inputs - {fit.path for fit in self.fits})

    @property
    def data_inputs(self) -> list[str]:
        path_lists = (paths for fit in self.fits for paths in fit.data_inputs.values())
        return sorted(set().union(*path_lists))

    @property
    def kernel_sentinels(self) -> list[str]:
        modules = {module for fit in self.fits for module in fit.stage.kernel_modules}
        return [get_kernel_sentinel(module, self.fits[0].data.prefix) for module in sorted(modules)]

    @property
    def task(self) -> BatchTask:
        tasks_by_stage = {fit.stage.name: fit.stage.task for fit in self.fits}
        return BatchTask(
            commands=[fit.command for fit in self.fits],
            tasks=tasks_by_stage,
            preload=list(
                dict.fromkeys(
                    module for task in tasks_by_stage.values() for module in task["preload"]
                )
            ),
        )


@dataclass
class BatchPacker:
    """Assign fits to batches. A fit that was never passed to `pack` runs in its per-fit rule."""

    fits: Mapping[str, FitJob]
    """All planned fits by output path, in topological order."""
    batches_by_sentinel: dict[str, Batch] = field(default_factory=dict)
    _dependency_by_path: dict[str, str | None] = field(default_factory=dict)
    """Maps a fit's path to the file to wait for: a sentinel, the path itself, or None if done."""

    def get_inputs(self, paths: Iterable[str]) -> list[str]:
        """Return the files that a job must depend on in order to read `paths`."""
        dependencies = (self._dependency_by_path.get(path, path) for path in paths)
        return list(dict.fromkeys(filter(None, dependencies)))

    def get_stage_inputs(self, batch: Batch) -> list[str]:
        """Return the upstream files of `batch`, even finished ones: Snakemake may rebuild them."""
        return list(
            dict.fromkeys(self._dependency_by_path[path] or path for path in batch.stage_inputs)
        )

    def pack(
        self,
        paths: Iterable[str],
        options: PackingOptions,
        is_outdated: Callable[[FitJob], bool] = lambda fit: False,
    ) -> list[Batch]:
        """Pack the pending fits that `paths` depend on.

        Parameters
        ----------
        paths : iterable of str
            Output paths of the requested fits.
        options : PackingOptions
            Determines the size of the batches.
        is_outdated : callable, optional
            Takes a `FitJob` and returns whether it must rerun although its output exists.

        Returns
        -------
        batches : list of Batch
            The batches that this call created.
        """
        trees = _build_trees(self._find_pending_fits(paths, is_outdated))
        total_seconds = sum(tree.seconds for tree in trees)
        max_seconds = total_seconds / options.target_job_count
        if options.is_cluster:
            max_seconds = min(max(max_seconds, MIN_SUBMISSION_SECONDS), MAX_SUBMISSION_SECONDS)
        elif sum(len(tree.fits) for tree in trees) <= options.target_job_count:
            max_seconds = 0
        batches = []
        for fits in _partition_trees(trees, max_seconds, options):
            inputs = (path for path in fits[0].stage_inputs if self._dependency_by_path.get(path))
            # A per-fit rule cannot depend on a sentinel file.
            waits_for_batch = any(self._dependency_by_path[path] != path for path in inputs)
            if len(fits) > 1 or options.is_cluster or waits_for_batch:
                batches.append(batch := Batch(fits))
                self.batches_by_sentinel[batch.sentinel] = batch
                self._dependency_by_path |= {fit.path: batch.sentinel for fit in fits}
            else:
                self._dependency_by_path[fits[0].path] = fits[0].path
        return batches

    def _find_pending_fits(
        self, paths: Iterable[str], is_outdated: Callable[[FitJob], bool]
    ) -> dict[str, FitJob]:
        pending, unvisited = set(), list(paths)
        while unvisited:
            if (path := unvisited.pop()) in pending or path in self._dependency_by_path:
                continue
            # The file name hashes everything that determines the content, so it cannot be stale.
            if Path(path).is_file() and not is_outdated(self.fits[path]):
                self._dependency_by_path[path] = None
            else:
                pending.add(path)
                unvisited += self.fits[path].stage_inputs
        return {path: fit for path, fit in self.fits.items() if path in pending} if pending else {}


@dataclass(frozen=True)
class _FitTree:
    """A fit and the fits downstream of it."""

    root: FitJob
    children: list["_FitTree"]

    @cached_property
    def fits(self) -> list[FitJob]:
        return [self.root, *(fit for child in self.children for fit in child.fits)]

    @cached_property
    def seconds(self) -> float:
        return self.root.estimated_seconds + sum(child.seconds for child in self.children)

    @cached_property
    def weight(self) -> int:
        """The tree's contribution toward `MAX_FITS_PER_BATCH`."""
        return sum(_ISOLATED_FIT_WEIGHT if fit.stage.needs_isolation else 1 for fit in self.fits)


def _build_trees(pending: dict[str, FitJob]) -> list[_FitTree]:
    children_by_path: dict[str | None, list[_FitTree]] = defaultdict(list)
    for path, fit in reversed(pending.items()):
        # The nearest pending input. It is not the direct parent if only an earlier file is missing.
        parent = next(
            (input_path for input_path in reversed(fit.stage_inputs) if input_path in pending), None
        )
        children_by_path[parent].append(_FitTree(fit, children_by_path[path][::-1]))
    return children_by_path[None][::-1]


def _partition_trees(
    trees: list[_FitTree], max_seconds: float, options: PackingOptions
) -> Iterator[list[FitJob]]:
    """Yield the fits of each job, in topological order of the jobs.

    A tree goes into a batch as a unit. If it is too large, has a slow stage or needs more than one
    conda environment, its root becomes a separate job and its subtrees are packed instead.
    """
    trees_by_group: dict[Hashable, list[_FitTree]] = defaultdict(list)
    unvisited = trees[::-1]
    while unvisited:
        tree = unvisited.pop()
        root, stages = tree.root, {fit.stage for fit in tree.fits}
        is_slow = any(
            stage.needs_isolation and stage.kind in options.slow_stage_kinds for stage in stages
        )
        has_mixed_environments = any(
            stage.environment_file != root.stage.environment_file for stage in stages
        )
        if (
            is_slow
            or has_mixed_environments
            or tree.seconds > max_seconds
            or tree.weight > MAX_FITS_PER_BATCH
        ):
            yield [root]
            unvisited += tree.children[::-1]
        else:
            # Locally, the fits of a batch share their encoded folds.
            block = None if options.is_cluster else (root.data.name, root.block)
            trees_by_group[root.stage.environment_file, block].append(tree)
    for group in trees_by_group.values():
        group.sort(key=lambda tree: list(tree.root.data_inputs.values()))
        fits: list[FitJob] = []
        seconds, weight = 0.0, 0
        for tree in group:
            if seconds + tree.seconds > max_seconds or weight + tree.weight > MAX_FITS_PER_BATCH:
                yield fits
                fits, seconds, weight = [], 0.0, 0
            fits += tree.fits
            seconds += tree.seconds
            weight += tree.weight
        yield fits
