"""How each SQL dialect writes names, values and conditions, with numbers exact and text inert."""

import math
from collections.abc import Iterable
from fractions import Fraction

from .._util import check_choice, name_some
from ..data.schema import Schema
from ..models.branches import Clause

DIALECTS = ("sqlite", "duckdb", "postgresql")
_POSTGRES_NAME_BYTES = 63


class Dialect:
    def __init__(self, kind: str, schema: Schema) -> None:
        check_choice("dialect", kind, DIALECTS)
        self.kind, self.schema = kind, schema
        self.used: set[int] = set()  # the features that conditions have named so far

    def name(self, name: str) -> str:
        if not isinstance(name, str) or not name or "\0" in name:
            raise ValueError(f"{name!r} cannot be a name in SQL. Rename it.")
        return '"' + name.replace('"', '""') + '"'

    def check_distinct(self, names: Iterable[str]) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            raw = name.encode()
            key = raw[:_POSTGRES_NAME_BYTES] if self.kind == "postgresql" else raw.lower()
            if key in seen:
                both = name_some([seen[key], name])
                raise ValueError(f"{self.kind} cannot tell the names {both} apart. Rename one.")
            seen[key] = name

    def value(self, value: str | float) -> str:
        if isinstance(value, bool):  # SQLite's TRUE is the column of that name, if there is one
            return str(int(value) if self.kind == "sqlite" else value).upper()
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            return self.real(value)
        if "\0" in value:
            raise ValueError(f"SQL text cannot hold the NUL character in {value!r}. Remove it.")
        text = "'" + value.replace("'", "''") + "'"
        # What a plain backslash means in PostgreSQL depends on a setting.
        return (
            "E" + text.replace("\\", "\\\\") if self.kind == "postgresql" and "\\" in text else text
        )

    def real(self, number: float) -> str:
        """A literal that becomes this very double."""
        text = repr(number + 0.0)
        if self.kind == "sqlite":
            return _sqlite_real(number)
        if self.kind == "duckdb" and math.isfinite(number):
            return text if "e" in text else text + "e0"  # or else it would be a DECIMAL
        return f"{text}::float8" if 0 <= number < math.inf else f"'{text}'::float8"

    def greatest(self, values: list[str]) -> str:
        while len(values) > 1:
            groups = [values[start : start + 100] for start in range(0, len(values), 100)]
            function = "MAX" if self.kind == "sqlite" else "GREATEST"
            values = [f"{function}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        return values[0]

    def alias(self, feature: int) -> str:
        """The coded column's name. SQLite drops the names true and false from a subquery."""
        name = self.schema.feature_names[feature]
        return f"sapwood_{name}" if name.lower() in ("true", "false") else name

    def column(self, feature: int) -> str:
        self.used.add(feature)
        return self.name(self.alias(feature))

    def holds(self, clause: Clause) -> str:
        """On the coded column."""
        column, known = self.column(clause.feature), self.schema.categories[clause.feature] or ()
        if clause.categories == ():
            return f"{column} IS NULL" if clause.missing else "FALSE"
        if clause.categories is not None:
            values = ", ".join(self.value(known[category]) for category in clause.categories)
            test = f"{column} IN ({values})" if clause.categories[1:] else f"{column} = {values}"
        else:
            bounds = (("<=", clause.high), (">", clause.low))
            parts = [f"{column} {sign} {self.real(bound.cut)}" for sign, bound in bounds if bound]
            test = " AND ".join(parts) or f"{column} IS NOT NULL"
        return f"({test} OR {column} IS NULL)" if clause.missing else test


def _sqlite_real(number: float) -> str:
    """SQLite misrounds a decimal that is nearly halfway between doubles, or is of extreme size."""
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    if number and not 1e-20 < abs(number) < 1e20:
        step = 62 if abs(number) > 1 else -62
        n_steps = math.frexp(number)[1] // step
        scale = f" {'*' if step > 0 else '/'} {2**62}" * n_steps
        return f"({_sqlite_real(math.ldexp(number, -step * n_steps))}{scale})"
    is_clear = abs(Fraction(repr(number)) - Fraction(number)) < 0.2 * math.ulp(number)
    return repr(number + 0.0) if is_clear or not number else f"{number:.17e}"
