"""Random forests trained on a Dask cluster. Needs `pip install "dask[dataframe,distributed]"`."""

from .._util import import_extra

import_extra("distributed", "dask", "sapwood.dask")

from ._forests import RandomForestClassifier, RandomForestRegressor  # noqa: E402

__all__ = ["RandomForestClassifier", "RandomForestRegressor"]
