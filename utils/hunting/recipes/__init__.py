"""Each recipe adds a few nodes to a draft, or raises `UnsuitableError` on the way."""
