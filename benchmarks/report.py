"""The time and size of a report, from 3 agents to 100,000. Run: python -m benchmarks.report"""

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import consortium
from benchmarks.timing import timed
from cpfl_opt.numerics.clustering import nearest
from cpfl_opt.report.writing import report_html


def cloud(agents: int, dimension: int) -> tuple[cp.Game, np.ndarray]:
    means = np.random.default_rng(1).normal(size=(agents, dimension)).round(4)
    return cp.Hedonic(means, sampling_variance=30), nearest(means, means[: round(agents**0.5)])


def silos(agents: int) -> tuple[cp.Game, np.ndarray]:
    samples = np.random.default_rng(1).integers(500, 15_000, agents)
    return consortium(samples, 0.6), np.arange(agents) // 4


CASES = {
    "3 agents, with importing Matplotlib": lambda: cloud(3, 2),
    "150 agents in the plane": lambda: cloud(150, 2),
    "100,000 agents on a line": lambda: cloud(100_000, 1),
    "100,000 agents in the plane": lambda: cloud(100_000, 2),
    "100,000 agents in 10 dimensions": lambda: cloud(100_000, 10),
    "100,000 organisations": lambda: silos(100_000),
}

if __name__ == "__main__":
    for name, case in CASES.items():
        page, seconds = timed(report_html, cp.check(*case(), "rational"))
        print(f"{name:<40}{seconds:6.2f} s{len(page.encode()) / 1e6:8.2f} MB", flush=True)
