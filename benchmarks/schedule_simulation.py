"""Estimate a run's speedup on more cores from its job times.

Run it in a study directory after one cold run with `--forceall`, which makes each stage file a job.
It simulates the schedule: whenever a core is free, it takes a job whose inputs are ready. That
excludes Snakemake's overhead, and assumes that jobs do not slow one another down.
"""

import argparse
import heapq
import json
import random
import statistics
from base64 import urlsafe_b64decode
from graphlib import TopologicalSorter
from pathlib import Path

Graph = dict[str, set[str]]
"""For each job, named by its log, the jobs that it depends on."""


def load_job_graph() -> tuple[Graph, dict[str, float]]:
    """Return the dependency graph and each job's seconds, from Snakemake's output metadata."""
    metadata_directory, records = Path(".snakemake/metadata"), {}
    for file in filter(Path.is_file, metadata_directory.glob("**/*")):
        name = "".join(part.lstrip("@") for part in file.relative_to(metadata_directory).parts)
        records[urlsafe_b64decode(name).decode()] = json.loads(file.read_bytes())
    records = {output: record for output, record in records.items() if record["log"]}
    job_by_output = {output: record["log"][0] for output, record in records.items()}
    graph, durations = {}, {}
    for output, record in records.items():
        graph[job_by_output[output]] = {
            job_by_output[path] for path in record["input"] if path in job_by_output
        }
        durations[job_by_output[output]] = record["endtime"] - record["starttime"]
    return graph, durations


def find_critical_path(graph: Graph, durations: dict[str, float]) -> list[str]:
    paths: dict[str, list[str]] = {}

    def sum_durations(path: list[str]) -> float:
        return sum(map(durations.__getitem__, path))

    for job in TopologicalSorter(graph).static_order():
        paths[job] = [*max(map(paths.__getitem__, graph[job]), key=sum_durations, default=[]), job]
    return max(paths.values(), key=sum_durations)


def simulate_makespan(
    graph: Graph, durations: dict[str, float], core_count: int, rng: random.Random
) -> float:
    """Start ready jobs in random order. A real run starts the longest estimated job first."""
    sorter = TopologicalSorter(graph)
    sorter.prepare()
    now, ready = 0.0, []
    running: list[tuple[float, str]] = []
    while sorter.is_active():
        ready += sorted(sorter.get_ready())
        rng.shuffle(ready)
        while ready and len(running) < core_count:
            job = ready.pop()
            heapq.heappush(running, (now + durations[job], job))
        now, job = heapq.heappop(running)
        sorter.done(job)
    return now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=16)
    core_count = parser.parse_args().cores
    graph, durations = load_job_graph()
    total_seconds, critical_path = sum(durations.values()), find_critical_path(graph, durations)
    critical_seconds = sum(durations[log] for log in critical_path)
    print(f"Total work: {total_seconds:.1f} s in {len(durations)} jobs")
    print(
        f"Critical path: {critical_seconds:.1f} s, "
        f"{critical_seconds / total_seconds:.1%} of the work"
    )
    for log in critical_path:
        print(f"  {durations[log]:6.2f} s  {log}")
    rng = random.Random(1)
    median_seconds = statistics.median(
        simulate_makespan(graph, durations, core_count, rng) for _ in range(51)
    )
    speedup = total_seconds / median_seconds
    print(
        f"Projected on {core_count} cores: {median_seconds:.1f} s, "
        f"{speedup:.1f} times as fast as one"
    )


if __name__ == "__main__":
    main()
