"""Runs the lit tests. The build's lit.site.cfg.py says where the tools are, and loads this."""

import os
from pathlib import Path

import lit.formats

config.name = "Opweave"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".json"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, config.environment["PATH"]])
