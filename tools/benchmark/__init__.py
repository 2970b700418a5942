"""The benchmark: cgfence beside other sandboxes. docs/performance.md gives the method."""
