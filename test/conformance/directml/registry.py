"""For each operator, what it should compute and the variants on which to try it."""

REFERENCES = {}
VARIANTS = {}


def reference(*operators):
    """Registers a function of a descriptor, whose fields have DirectML's names.

    Inputs are arrays, with floats widened to float64. Outputs have `dtype` and perhaps `sizes`.
    It returns the only output's values, or a dict of values by field.
    """
    return _registering(REFERENCES, operators)


def variants(*operators):
    """Registers a function of `(run, operator)` that calls `run(**fields)` for each variant."""
    return _registering(VARIANTS, operators)


def prefixed(prefix, names):
    return [f"{prefix}_{name}" for name in names]


def _registering(table, operators):
    def register(function):
        assert table.keys().isdisjoint(operators), operators
        table.update(dict.fromkeys(operators, function))
        return function

    return register
