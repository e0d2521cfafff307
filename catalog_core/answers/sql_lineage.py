"""What a piece of SQL reads and writes. Nothing is stored."""

from catalog_core import sql
from catalog_core.answers.models.graph import SqlLineage
from catalog_core.errors import InvalidInputError
from catalog_core.masking import storable
from catalog_core.model.notices import Language


def get_sql_lineage(text: str, dialect: str | None, language: Language) -> SqlLineage:
    if dialect and not sql.is_dialect(dialect):
        raise InvalidInputError(f"{dialect!r} is not a sqlglot dialect. Use one such as postgres or hive, or none.")
    statements = sql.analyse(storable(text), dialect or None, lambda _: None)
    return SqlLineage.model_validate(sql.summarise(statements, language), from_attributes=True)
