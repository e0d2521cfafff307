"""What a crawler has reported before."""

from uuid import UUID

import sqlalchemy as sa

from catalog_core.identity.names import InstanceRef
from catalog_core.store.tables import bindings, datasets, observations, spellings


def list_guids(connection: sa.Connection, collector: str, instance: InstanceRef) -> set[UUID]:
    """The datasets of an instance that have, or had, a name that the collector has spoken of."""
    query = (
        sa.select(datasets.c.guid)
        .join(bindings, bindings.c.guid == datasets.c.guid)
        .join(spellings, spellings.c.name_key == bindings.c.name_key)
        .join(observations, observations.c.subject == spellings.c.key)
        .where(observations.c.aspect == "origin", observations.c.collector == collector)
        .where(datasets.c.system == instance.system)
        .where(datasets.c.environment == instance.environment, datasets.c.instance == instance.id)
    )
    return set(connection.scalars(query))
