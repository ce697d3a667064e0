"""Plain functions that grow trees, forests and rules from a `Dataset` and its settings."""
