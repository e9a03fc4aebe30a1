"""Times Opweave against other inference engines. utils/benchmark runs it."""
