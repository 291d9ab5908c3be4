"""Runs packingsolver, in an interpreter of its own: a JSON problem a line in, its times out."""

import json
import sys
import time

import packingsolver.onedimensional as peer


def race(sizes, capacity, optimum, seconds):
    builder = peer.InstanceBuilder()
    builder.set_objective(peer.Objective.BinPacking)
    builder.add_bin_type(capacity, copies=len(sizes))
    for size in dict.fromkeys(sizes):
        builder.add_item_type(size, copies=sizes.count(size))
    times = {"reached": seconds, "proven": seconds}

    def note(output):
        if output.solution.full() and output.solution.number_of_bins() <= optimum:
            times["reached"] = min(times["reached"], time.perf_counter() - start)
            if output.bin_packing_bound >= optimum:
                times["proven"] = min(times["proven"], time.perf_counter() - start)

    parameters = peer.OptimizeParameters()
    parameters.time_limit, parameters.verbosity_level = seconds, 0
    parameters.new_solution_callback = note
    instance, start = builder.build(), time.perf_counter()
    note(peer.optimize(instance, parameters))
    return times


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(race(*json.loads(line))), flush=True)
