"""One to three operators of each family."""

from benchmarking.operators.cases import elementwise, images, indexing, products, rows, training

CASES = [
    *elementwise.CASES,
    *rows.CASES,
    *products.CASES,
    *images.CASES,
    *indexing.CASES,
    *training.CASES,
]
