"""Why a node has its test: what each feature offered there."""
