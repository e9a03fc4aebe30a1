from opweave._runtime import Operators

def compile(
    path: bytes,
    contents: bytes | None,
    options: dict[str, object],
    cache: bool,
    operators: Operators,
) -> tuple[int, str]: ...
