"""All pairs with the other libraries. `joint.py` runs this in their environment.

Neither has joint tables. Each person sends one pair, drawn at random, as one answer over the
product of its categories. Every oracle that can be the best is tried, with every way to finish.
"""

import json
import sys
import time
from collections import defaultdict
from itertools import combinations

import numpy as np
from multi_freq_ldpy.pure_frequency_oracles import ADP, GRR, SS
from pure_ldp.frequency_oracles import DEClient, DEServer, UEClient, UEServer

NORMALIZATIONS = ["unbiased", "additive", "projection", "threshold"]  # By pure-ldp's numbers.


def multi_freq_ldpy(module):
    name = module.__name__.rpartition(".")[2]
    client = getattr(module, f"{name}_Client")

    def collect(cells, k, epsilon):
        reports = [client(cell, k, epsilon) for cell in cells]
        return {
            way: lambda way=way: getattr(module, f"{name}_Aggregator_{way}")(reports, k, epsilon)
            for way in ("MI", "IBU")
        }

    return collect


def pure_ldp(cells, k, epsilon):
    """Direct or optimized unary encoding, by the rule of Wang et al. (2017)."""
    is_small = k < 3 * np.exp(epsilon) + 2
    options = {"index_mapper": lambda cell: cell} | ({} if is_small else {"use_oue": True})
    kinds = (DEClient, DEServer) if is_small else (UEClient, UEServer)
    client, server = (kind(epsilon, k, **options) for kind in kinds)
    for cell in cells:
        server.aggregate(client.privatise(cell))
    return {
        way: lambda number=number: server.estimate_all(range(k), True, number) / len(cells)
        for number, way in enumerate(NORMALIZATIONS)
    }


ORACLES = {
    "multi-freq-ldpy": {x.__name__.rpartition(".")[2]: multi_freq_ldpy(x) for x in (SS, ADP, GRR)},
    "pure-ldp": {"DE or OUE": pure_ldp},
}


def run(collect, codes, epsilon, random):
    """For each way to finish, the mean squared error of a cell and the processor seconds."""
    sizes, pairs = (codes.max(axis=1) + 1).tolist(), list(combinations(range(len(codes)), 2))
    drawn = random.integers(len(pairs), size=codes.shape[1])
    all_cells = sum(sizes[a] * sizes[b] for a, b in pairs)
    totals = defaultdict(lambda: np.zeros(2))
    for place, (a, b) in enumerate(pairs):
        k, cells = sizes[a] * sizes[b], codes[a].astype(int) * sizes[b] + codes[b]
        truth, own = np.bincount(cells, minlength=k) / len(cells), cells[drawn == place].tolist()
        start = time.process_time()
        ways = collect(own, k, epsilon)
        collecting = time.process_time() - start
        for way, finish in ways.items():
            start = time.process_time()
            shares = finish()
            seconds = collecting + time.process_time() - start
            totals[way] += np.sum((shares - truth) ** 2) / all_cells, seconds
    return totals


def main(codes, epsilon, runs):
    found, random = {}, np.random.default_rng(0)
    for library, oracles in ORACLES.items():
        found[library] = {}
        for name, collect in oracles.items():
            for k in (2, 100):  # Lets Numba compile.
                for finish in collect([0, 1], k, epsilon).values():
                    finish()
            results = [run(collect, codes, epsilon, random) for _ in range(runs)]
            for way in results[0]:
                found[library][f"{name}, {way}"] = np.mean([x[way] for x in results], 0).tolist()
    return found


if __name__ == "__main__":
    print(json.dumps(main(np.load(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))))
