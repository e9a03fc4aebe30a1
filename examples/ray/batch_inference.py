"""Runs a model on each row of a data set, on Ray Data. It compiles once, on the driver."""

import argparse
from typing import Any

import numpy as np
import ray

import opweave

# Ray finishes batches in any order, so each row carries its position.
POSITION = "__position"
BLOCKS_PER_WORKER = 4


class Predictor:
    """One for each worker. Workers unpickle the model, and need no compiler."""

    def __init__(self, model: Any) -> None:
        self.model: opweave.Model = ray.get(model)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        inputs = {port.name: batch[port.name] for port in self.model.inputs}
        return {POSITION: batch[POSITION], **self.model.run(inputs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="its inputs and outputs have an open first axis")
    parser.add_argument("inputs", help="an .npz with all rows of each input")
    parser.add_argument("outputs", help="the .npz to write")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--cpu", default="native", help="one that every worker can run")
    arguments = parser.parse_args()

    # Ray gives each worker one core.
    model = opweave.compile(arguments.model, cpu=arguments.cpu, threads=1)
    columns = dict(np.load(arguments.inputs))
    positions = np.arange(len(columns[model.inputs[0].name]))
    rows = [{POSITION: i, **{name: x[i] for name, x in columns.items()}} for i in positions]

    ray.init()
    dataset = ray.data.from_items(rows, override_num_blocks=arguments.workers * BLOCKS_PER_WORKER)
    predictions = dataset.map_batches(
        Predictor,
        fn_constructor_args=[ray.put(model)],
        batch_size=arguments.batch_size,
        compute=ray.data.ActorPoolStrategy(size=arguments.workers),
        num_cpus=1,
    )
    results = predictions.take_batch(len(rows))
    order = np.argsort(results.pop(POSITION))
    np.savez(arguments.outputs, **{name: y[order] for name, y in results.items()})


if __name__ == "__main__":
    main()
