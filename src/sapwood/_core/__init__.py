"""The compiled kernels. Private: docs/architecture.md says how they fit together."""
