"""Fill in the variables that a client program is given for its SQL. Workers import this module."""

import re
from collections.abc import Mapping

from catalog_core.partial_names import UNKNOWN

_MAX_VALUE_LENGTH = 4_096
_HIVE_VARIABLE = re.compile(r"\$\{(?:(hivevar|hiveconf):)?([\w.-]+)\}")
_HIVE_SET = re.compile(r"\bset\s+(?:hivevar:|hiveconf:)?([\w.-]+)\s*=", re.IGNORECASE)
_PSQL_VARIABLE = re.compile(r"""--[^\n]*|(?<!:):(['"]?)(\w+)\1|'[^']*'""")
_PSQL_SET = re.compile(r"\\set\s+(\w+)")


def with_hive_variables(sql: str, variables: Mapping[str, str], settings: Mapping[str, str]) -> str:
    """One that the script sets for itself is left to the analyser."""
    own = set(_HIVE_SET.findall(sql))
    spaces = {"hivevar": variables, "hiveconf": settings, None: {**settings, **variables}}
    return _HIVE_VARIABLE.sub(lambda use: use[0] if use[2] in own else _short(spaces[use[1]].get(use[2], use[0])), sql)


def with_psql_variables(sql: str, variables: Mapping[str, str]) -> str:
    values = {**variables, **dict.fromkeys(_PSQL_SET.findall(sql), UNKNOWN)}
    return _PSQL_VARIABLE.sub(lambda use: use[1] + _short(values[use[2]]) + use[1] if use[2] in values else use[0], sql)


def _short(value: str) -> str:
    return value if len(value) <= _MAX_VALUE_LENGTH else UNKNOWN
