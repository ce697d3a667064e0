"""Answers JSON records from a saved model, over HTTP. It needs only NumPy beside sapwood.

    sapwood train examples/tennis.csv -o tennis.sapwood
    python examples/serve.py tennis.sapwood --port 8000
    curl -d '{"outlook": "rain", "humidity": 70, "wind": null}' http://127.0.0.1:8000

It listens to this machine alone. To serve others, put it behind a proxy that authenticates them.
"""

import argparse
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import sapwood

MOST_BYTES = 1 << 20


def answer(model: Any, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    answers = [{"prediction": own} for own in model.predict(records, n_jobs=1).tolist()]
    if model.schema.task == "classification":
        for own, shares in zip(answers, probabilities(model, records), strict=True):
            own["probabilities"] = shares
    return answers


def probabilities(model: Any, records: list[dict[str, Any]]) -> list[Any]:
    """For each record, a dict by class; or with several outputs, one for each."""
    if isinstance(model, sapwood.MultiOutput):
        return list(zip(*(probabilities(own, records) for own in model.outputs), strict=True))
    rows = model.predict_proba(records, n_jobs=1).tolist()
    return [dict(zip(model.classes.tolist(), shares, strict=True)) for shares in rows]


class Handler(BaseHTTPRequestHandler):
    """The body is a record or a list of them, and the answer is one object or a list to match."""

    model: Any
    timeout = 30

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MOST_BYTES:
            error = f"Send a Content-Length of at most {MOST_BYTES:,} bytes."
            self.reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": error})
            return
        try:
            body = json.loads(self.rfile.read(int(length)))
            records = body if isinstance(body, list) else [body]
            if not records or not all(isinstance(record, dict) for record in records):
                raise ValueError("Send an object with a key for each feature, or a list of them.")
            answers = answer(self.model, records)
        except (ValueError, TypeError, RecursionError) as error:
            self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        else:
            self.reply(HTTPStatus.OK, answers if isinstance(body, list) else answers[0])

    def reply(self, status: HTTPStatus, body: object) -> None:
        encoded = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer JSON records from a saved model.")
    parser.add_argument("model")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    arguments = parser.parse_args()
    Handler.model = sapwood.load(arguments.model)
    with ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler) as server:
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
