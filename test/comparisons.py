"""The comparisons that most tests end with. Each returns a list of what is wrong."""

from harness.accuracy import violations
from harness.reference import Reference

# Sizes for the dynamic dimensions: some that leave tails, then some that fill less than a vector.
DYNAMIC_SIZES = ({"n": 3, "m": 37, "k": 19}, {"n": 1, "m": 7, "k": 5})


def model_violations(cli, model, input_sets, *options):
    """Compares with ONNX Runtime. One artifact must serve all the sets of inputs."""
    reference = Reference(model)
    if len(input_sets) > 1 and "--interpret" not in options:
        model, options = cli.compile(model, *options), ()
    return [
        line
        for inputs in input_sets
        for line in violations(cli.run(model, inputs, *options), reference.run(inputs))
    ]


def graph_violations(cli, graph, *options):
    sizes = DYNAMIC_SIZES if graph.is_dynamic else [{}]
    input_sets = [graph.sample_inputs(**binding) for binding in sizes]
    return model_violations(cli, cli.save_model(graph), input_sets, *options)


def outputs_changed_by_threads(cli, model, inputs):
    artifact = cli.compile(model)
    one, two = (cli.run(artifact, inputs, "--threads", threads) for threads in (1, 2))
    return [name for name in one if one[name].tobytes() != two[name].tobytes()]
