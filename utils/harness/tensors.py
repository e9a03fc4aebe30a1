"""The type in which inputs and outputs travel."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Tensor: TypeAlias = NDArray[Any]
Tensors: TypeAlias = dict[str, Tensor]
