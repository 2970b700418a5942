"""The parts of tools/guest."""
