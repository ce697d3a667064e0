"""What an output's name promises about its contents."""

import os

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # with the module that writes each
_SYNONYMS = {
    "arrow": "feather",
    "gv": "dot",
    "htm": "html",
    "ipc": "feather",
    "ndjson": "jsonl",
    "parq": "parquet",
    "pq": "parquet",
    "tab": "tsv",
}
# Any other suffix, such as .txt or .bin, promises nothing.
_FORMATS = {
    *("csv", "tsv", "parquet", "feather", "arff", "orc", "avro", "h5", "hdf5", "npy", "npz"),
    *("xlsx", "xlsm", "xlsb", "xls", "ods", "dta", "sav", "sas7bdat", "rds", "mat"),
    *("json", "jsonl", "xml", "yaml", "yml", "html", "docx", "pptx"),
    *("sql", "sqlite", "sqlite3", "duckdb", "onnx", "pmml"),
    *("dot", "svg", "png", "pdf", "jpg", "jpeg", "gif", "bmp", "tif", "tiff", "webp", "eps", "ps"),
    *("zip", "zst", "lz4", "7z", "rar", "tar", "tgz", "gz", "bz2", "xz"),
}
# Names for a model or a pickle, which a table is not.
OBJECTS = ("sapwood", "pkl", "pickle", "joblib")


def compression(path: str) -> str | None:
    return COMPRESSIONS.get(os.path.splitext(path)[1].lower())


def suffix(path: str | None) -> str:
    """Without its dot, and from under any compression: "csv" for a.csv.gz."""
    path = path or ""
    name = os.path.splitext(path)[0] if compression(path) else path
    found = os.path.splitext(name)[1][1:].lower()
    return _SYNONYMS.get(found, found)


def promised_format(path: str | None) -> str | None:
    return suffix(path) if suffix(path) in _FORMATS else None


def check_model_name(path: str | None) -> None:
    if path is not None and (promised_format(path) or compression(path)):
        raise ValueError(
            f"-o saves a model, which {path!r} does not name. Use a name such as model.sapwood; "
            "sapwood export then makes a picture, a table, SQL, ONNX or JSON of it."
        )
