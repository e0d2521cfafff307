"""Hide secrets in free text, SQL, Python and configuration. Names and ids are never passed through here."""

from catalog_core.masking.limits import MAX_DEPTH, MAX_SQL_LENGTH, MAX_TEXT_LENGTH, cut, storable
from catalog_core.masking.masker import MASK, MIN_SECRET_LENGTH, Masker, is_masked_form
from catalog_core.masking.search import use_patterns

__all__ = [
    "MASK",
    "MAX_DEPTH",
    "MAX_SQL_LENGTH",
    "MAX_TEXT_LENGTH",
    "MIN_SECRET_LENGTH",
    "Masker",
    "cut",
    "is_masked_form",
    "storable",
    "use_patterns",
]
