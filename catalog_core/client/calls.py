"""Calls to the API: how one is written, and how its reply becomes an answer or an error."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Protocol, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from pydantic import TypeAdapter, ValidationError

from catalog_core import errors
from catalog_core.addresses import without_credentials
from catalog_core.times import now

T = TypeVar("T")

_ERRORS = {status: error for error, status in errors.HTTP_STATUS.items()} | {422: errors.InvalidInputError}
_ADVICE = "Give the address that `runchain serve` prints, or Airflow's followed by /runchain."


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Transport(Protocol):
    @property
    def address(self) -> str: ...

    def send(self, method: str, target: str, body: bytes) -> Reply:
        """`target` is the path below /api/v1, with its query."""

    def close(self) -> None: ...


def segment(value: object) -> str:
    """Escape a value for a URL's path. Dots too are escaped, since `..` would lead to another route."""
    return quote(str(value), safe="", errors="replace").replace(".", "%2E")


def target_of(path: str, query: Mapping[str, object]) -> str:
    given = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True, errors="replace")
    return f"{path}?{given}" if given else path


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=dict)  # For a Mapping that is no dict.
    except UnicodeEncodeError:  # Producers send lone surrogates, and the server mends them.
        return json.dumps(
            value, default=lambda other: dict(other) if isinstance(other, Mapping) else str(other)
        ).encode()


def time_of(reply: Reply) -> datetime:
    """When a reply was sent: by the server's clock, or else by ours."""
    try:
        at = parsedate_to_datetime(reply.headers.get("date", ""))
    except ValueError:
        return now()
    return at if at.tzinfo else at.replace(tzinfo=timezone.utc)


def answer_of(reply: Reply, kind: type[T], address: str) -> T:
    if reply.status != 200:
        raise _error_of(reply, address)
    try:
        return TypeAdapter(kind).validate_json(reply.body)
    except ValidationError as error:
        if reply.body.lstrip().startswith(b"<"):
            problem = "answers with a web page. If it is a login page, let requests with a bearer token past it"
        else:
            problem = "does not answer as this version of Runchain does"
        raise errors.OutsideSystemError(f"{address} {problem}. {_ADVICE}") from error


def _error_of(reply: Reply, address: str) -> errors.RunchainError:
    status, detail = reply.status, None
    with suppress(ValueError, LookupError, TypeError):
        detail = json.loads(reply.body)["detail"]
    # A bare "Not Found" is about the route, and not about what was asked for.
    if status in _ERRORS and isinstance(detail, str) and detail != "Not Found":
        return _ERRORS[status](f"{address} did not accept the token. {detail}" if status == 401 else detail)
    if 300 <= status < 400:
        to = without_credentials(reply.headers.get("location", "")).partition("?")[0] or "elsewhere"
        return errors.OutsideSystemError(
            f"{address} redirects to {to}, and the token is never sent on. "
            "Give the final address or, if that is a login page, let requests with a bearer token past it."
        )
    if status in (401, 403, 413):
        return _ERRORS[status](f"Something in front of {address} refuses the request ({status}). Check the proxy.")
    if status in (429, 502, 503, 504):
        return errors.UnavailableError(f"{address} is not available now ({status}). Try again later.")
    if status >= 500:
        return errors.OutsideSystemError(f"{address} failed ({status}). See the server's log.")
    return errors.OutsideSystemError(f"{address} is no Runchain API, or an older one ({status}). {_ADVICE}")
