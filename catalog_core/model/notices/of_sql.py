"""Why SQL could not be read, or not in full."""

from catalog_core.model.notices.kinds import Kind

KINDS: dict[str, Kind] = {}
