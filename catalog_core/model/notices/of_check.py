"""What the pre-merge check says."""

from catalog_core.model.notices.kinds import Kind

KINDS: dict[str, Kind] = {}
