"""The `json`, `json_schema` and `literal` scorers. Values are parsed, never executed."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from evalstrata.scoring.bounded import within
from evalstrata.scoring.replies import Statement, final_answer, statements
from evalstrata.scoring.verdict import NO_ANSWER, Options, Verdict, verdict

_FENCED = re.compile(r"```(?:[\w-]*+[ \r]*+\n)?(.*?)```", re.S)
_ASSERTED = re.compile(r"(?m)^\s?assert .{1,2000}? == (.+)$")
_CITATION = re.compile(r"\[\d{1,3}\]")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)
_LONGEST_VALUE = 200_000
_MOST_ATTEMPTS = 200
_SCHEMA_SECONDS = 5.0


def json_key(key: str, options: Options) -> str | None:
    with suppress(*_UNREADABLE):
        return _spell_json(json.loads(key))
    return None


def judge_json(reply: str, key: str, options: Options) -> Verdict:
    given = read_json_value(reply)
    return NO_ANSWER if given is None else verdict(given == json_key(key, options), given)


def schema_key(key: str, options: Options) -> str | None:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    with suppress(SchemaError, AttributeError, *_UNREADABLE):
        schema = json.loads(key)
        validator_for(schema).check_schema(schema)
        return _spell_json(schema)
    return None


def judge_schema(reply: str, key: str, options: Options) -> Verdict:
    given = read_json_value(reply)
    fits = None if given is None else within(_SCHEMA_SECONDS, f"{__name__}:fits_schema", given, key)
    return NO_ANSWER if given is None or fits is None else verdict(fits, given)


def fits_schema(value: str, schema: str) -> bool:
    from jsonschema.validators import validator_for
    from referencing import Registry

    rules = json.loads(schema)
    # With a registry of its own, a `$ref` to an address is never fetched.
    return validator_for(rules)(rules, registry=Registry()).is_valid(json.loads(value))


def read_json_value(reply: str) -> str | None:
    """The reply's JSON value in canonical form: all of it, a code block, or the last one in it."""
    reply = reply[-_LONGEST_VALUE:]
    for text in (reply, *reversed(_FENCED.findall(reply))):
        if (value := json_key(text, {})) is not None:
            return value
    last, position = None, 0
    for _ in range(_MOST_ATTEMPTS):
        opening = re.compile(r"[{\[]").search(reply, position)
        if not opening:
            break
        try:
            parsed, position = json.JSONDecoder().raw_decode(reply, opening.start())
            value = _spell_json(parsed)
            # A `[1]` that follows a fuller value is a citation.
            if not (last and _CITATION.fullmatch(value) and not _CITATION.fullmatch(last)):
                last = value
        except json.JSONDecodeError as error:
            # Resuming past the fault keeps a piece of a broken value from passing for the whole.
            position = max(error.pos, opening.end())
        except _UNREADABLE:
            return None
    return last or json_key(final_answer(reply).rstrip(".。"), {})


def literal_key(key: str, options: Options) -> str | None:
    return _read_literal(key)


@lru_cache(maxsize=1 << 14)
def _read_literal(text: str) -> str | None:
    if len(text) <= _LONGEST_VALUE:
        with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
            return _spell_literal(ast.literal_eval(text.strip()))
    return None


def judge_literal(reply: str, key: str, options: Options) -> Verdict:
    wanted = literal_key(key, options)
    for text, quoted in _literal_places(reply):
        given = literal_key(text, options)
        if given is None and json_key(text, options):
            given = _spell_literal(json.loads(text))
        # Models leave out a string's quotes, above all inside the quotes of a JSON string.
        if repr(text) == wanted and (quoted or given is None):
            return verdict(True, repr(text))
        if given is not None:
            return verdict(given == wanted, given)
        if quoted:
            return verdict(False, repr(text))
    return NO_ANSWER


def _literal_places(reply: str) -> Iterator[Statement]:
    stated = next(statements(reply), None)
    if stated and stated.quoted:
        asserted = _ASSERTED.fullmatch(stated.text)
        yield Statement(asserted[1]) if asserted else stated
    places = [stated.text] if stated else []
    places += [reply, *_ASSERTED.findall(reply)[-1:], *_FENCED.findall(reply)[-1:]]
    for place in places:
        yield Statement(place.strip())
        yield Statement(place.strip().removesuffix(".").strip("`* "))


def _spell_json(value: Any) -> str:
    whole = json.loads(json.dumps(value, allow_nan=False), parse_float=_whole_if_possible)
    text = json.dumps(whole, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()


def _whole_if_possible(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def _spell_literal(value: Any) -> str:
    """Like `repr`, with sets and dicts in one order and 2.0 as 2. True is not 1."""
    if isinstance(value, dict):
        pairs = (f"{_spell_literal(key)}: {_spell_literal(part)}" for key, part in value.items())
        return "{" + ", ".join(sorted(pairs)) + "}"
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(_spell_literal, value))) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell_literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(_spell_literal, value)) + ("," if len(value) == 1 else "") + ")"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)
