"""Tell the audit trail how the profile of a dataset or job has changed."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from catalog_core.identity.profiles import NOTED, AspectValue, Profile, leading
from catalog_core.store.audit import Event


def profile_events(
    guid: UUID, before: Profile, after: Profile, aspect_values: Sequence[AspectValue], actor: str | None
) -> Iterator[Event]:
    """With no person as the `actor`, a change is put down to whoever gave the new value."""
    for aspect in NOTED:
        if (was := getattr(before, aspect)) != (now := getattr(after, aspect)):
            speaker = aspect_value.speaker if (aspect_value := leading(aspect_values, aspect)) else "catalog"
            yield Event(guid, actor or speaker, aspect, was, now)
