"""Small sizes fit in the first-level cache, or nearly. Large ones take megabytes."""

MATRICES = (16, 256), (1024, 1024)
IMAGES = (1, 16, 16, 16), (1, 64, 112, 112)
