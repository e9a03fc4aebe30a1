"""Writes the quickstart's model: a small residual CNN with seeded random weights."""

import argparse
import math
from pathlib import Path

import onnx

from harness.graph import Graph, feed, weights


def conv_norm(graph: Graph, x: str, channels: tuple[int, int], stride: int = 1) -> str:
    """A 3x3 convolution from channels[0] to channels[1], then a batch norm."""
    inputs, outputs = channels
    bound = math.sqrt(3 / (inputs * 9))
    kernel = weights(outputs, inputs, 3, 3, low=-bound, high=bound)
    x = graph.op("Conv", x, kernel, pads=[1, 1, 1, 1], strides=[stride, stride])
    positive, signed = weights(outputs, low=0.5, high=1.5), weights(outputs)
    return graph.op("BatchNormalization", x, positive, signed, signed, positive)


def residual_block(graph: Graph, x: str, channels: int) -> str:
    branch = graph.op("Relu", conv_norm(graph, x, (channels, channels)))
    return graph.op("Relu", graph.op("Add", x, conv_norm(graph, branch, (channels, channels))))


def residual_cnn(image_shape: tuple[int | str, ...], widths: tuple[int, int]) -> Graph:
    narrow, wide = widths
    graph = Graph()
    x = graph.add(feed(*image_shape), name="image")
    x = graph.op("Relu", conv_norm(graph, x, (3, narrow)))
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    x = residual_block(graph, x, narrow)
    x = graph.op("Relu", conv_norm(graph, x, (narrow, wide), stride=2))
    x = residual_block(graph, x, wide)
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    x = graph.op("Gemm", x, weights(10, wide, low=-0.1, high=0.1), weights(10), transB=1)
    return graph.returning(graph.op("Softmax", x, name="probabilities"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    onnx.save(residual_cnn((1, 3, 64, 64), (32, 64)).model(), parser.parse_args().output)


if __name__ == "__main__":
    main()
