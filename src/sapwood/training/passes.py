"""A forest from a table in parts: one pass agrees the schema, and later ones draw the samples.

This is what a source (`source_passes.py`) and a Dask collection have in common.
"""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._util import Array
from ..data.dataset import Rows
from ..data.identifiers import note_identifiers
from ..data.labels import are_light, read_weights
from ..data.schema import Schema
from ..data.source import Piece
from .bootstrap import Sampling, sample_size
from .class_weights import class_factors
from .constraints import check_counts
from .forest import ForestFit
from .forest_growth import balances_samples, for_samples
from .settings import GrowthSettings
from .survey import Survey, Totals, survey

# Without `max_samples`, a tree's sample has at most this many cells, if that is enough rows.
_SAMPLE_CELLS, _FEWEST_SAMPLED = 2**23, 10_000

# A pass: it gives what a function of (X, y, sample_weight) makes of each part, in order.
EachPart = Callable[[Callable[..., Survey | None]], Iterable[Survey | None]]


class Coding(NamedTuple):
    """What makes a part into the rows that trees draw from."""

    schema: Schema
    factors: Array  # by class, of its rows' weights. In regression there is one.

    def rows(self, piece: Piece) -> Rows:
        matrix = self.schema.encode(piece.X)
        labels = self.schema._encode_labels(piece.y, len(matrix))
        factors = self.factors[0 if self.schema._regression else labels]
        return Rows(matrix, labels, read_weights(piece.weights, len(matrix)) * factors, self.schema)


class Plan(NamedTuple):
    coding: Coding
    settings: GrowthSettings  # of a tree on its sample
    part_weights: Array
    n_rows: int  # that have weight
    n_draws: int
    is_even: bool  # whether those all weigh the same
    float_sizes: Array  # by feature, the bytes of the smallest float that holds its cells

    def sampling(self, fingerprint: int | None = None, *, can_redraw: bool = False) -> Sampling:
        checksum = zlib.crc32(self.coding.factors.tobytes())
        if fingerprint is None:
            fingerprint = zlib.crc32(self.part_weights.tobytes())
        return Sampling(self.n_rows, None, None, checksum, fingerprint, can_redraw)


def plan_passes(
    each_part: EachPart,
    fit: ForestFit,
    conventions: Callable[[], Mapping[str, Any]] = dict,
) -> Plan:
    """Survey the parts, and work out what each tree is to draw from them."""
    settings, bagging = fit.settings, fit.bagging
    totals, schema = _survey_all(each_part, fit)
    schema = dataclasses.replace(schema, **conventions())
    (schema,) = fit.join_schemas([schema], lambda j: not totals.n_known[j])
    if settings.criterion == "poisson":
        check_counts(np.array([totals.target_range]))

    weights, n_rows = totals.weights(schema), totals.n_rows
    scale = n_rows / total if are_light(total := float(weights.sum()), n_rows) else 1.0
    factors = np.ones(weights.shape[1])
    if settings.class_weight is not None and not balances_samples(settings):
        factors = class_factors(settings.class_weight, schema, weights.sum(0))
    if not (part_weights := weights @ factors).any():
        raise ValueError("class_weight is 0 for every class.")
    n_draws, n_counted = sample_size(bagging, n_rows, scale * float(part_weights.sum())), n_rows
    if bagging.max_samples is None:
        n_counted = n_draws = min(n_rows, max(_SAMPLE_CELLS // len(schema.kinds), _FEWEST_SAMPLED))

    is_even = len(set(totals.weight_range)) == len(set(factors.tolist())) == 1
    n_categories = schema._n_categories
    code_sizes = np.select([n_categories <= 2**11, n_categories <= 2**24], [2, 4], 8)
    float_sizes = np.where(n_categories < 0, totals.float_sizes, code_sizes)
    on_sample, coding = for_samples(settings, n_counted), Coding(schema, factors)
    return Plan(coding, on_sample, part_weights, n_rows, n_draws, is_even, float_sizes)


def _survey_all(each_part: EachPart, fit: ForestFit) -> tuple[Totals, Schema]:
    """A column that only began as an identifier has lost its values, and needs another pass."""
    settings, kept = fit.settings, list[int]()
    describe = functools.partial(
        survey, nominal=settings.categorical_features, regression=settings.task == "regression"
    )
    while True:
        totals = Totals(settings.nominal_rule, kept)
        for part in each_part(describe):
            totals.add(part)
        schema = totals.agree(fit.earlier_schemas)
        if fit.earlier is None:
            identifiers = totals.identifiers()
        else:  # with a warm start, a column is whatever it was for the earlier trees
            emptied = [j for j, own in enumerate(fit.earlier_schemas[0].categories) if own == ()]
            counted = [j for j in totals.only_counted() if j in emptied]
            identifiers = sorted({*schema._identifiers_of(fit.earlier_schemas[0]), *counted})
        if not (lost := [j for j in totals.only_counted() if j not in identifiers]):
            note_identifiers([schema.feature_names[j] for j in identifiers])
            return totals, schema._emptied(identifiers)
        kept += lost
