"""Fill in the variables that Hive is given for a script.

Workers do this before they mask the script, since only the SQL around a value shows that it is a secret. So this
module must not import the lexer, which needs sqlglot.
"""

import re
from collections.abc import Mapping

from catalog_core.partial_names import UNKNOWN
from catalog_core.sql.limits import MAX_VALUE_LENGTH

_COMMENT_OR_QUOTE = re.compile(
    r"""(?P<comment>--[^\r\n]*|/\*.*?(?:\*/|\Z))|'(?:[^'\\]+|\\.)*'?|"(?:[^"\\]+|\\.)*"?|`[^`]*`?""", re.DOTALL
)
_SET = re.compile(r"[\s\ufeff]*set\s+(?:hivevar:|hiveconf:)?([\w.-]+)\s*=", re.IGNORECASE)
_USE = re.compile(r"\$\{(?:(hivevar|hiveconf):)?([\w.-]+)\}")


def with_hive_variables(sql: str, variables: Mapping[str, str], settings: Mapping[str, str]) -> str:
    """`FROM ${hiveconf:t}` gives `FROM orders`. A variable that the script sets for itself is left to the analyser."""
    if not (variables or settings):
        return sql
    code = _COMMENT_OR_QUOTE.sub(lambda found: " " if found["comment"] else "''", sql)
    own = {found[1] for statement in code.split(";") if (found := _SET.match(statement))}
    spaces = {"hivevar": variables, "hiveconf": settings, None: {**settings, **variables}}

    def fill(use: re.Match[str]) -> str:
        value = use[0] if use[2] in own else spaces[use[1]].get(use[2], use[0])
        return value if len(value) <= MAX_VALUE_LENGTH else UNKNOWN

    return _USE.sub(fill, sql)
