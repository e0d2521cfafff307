"""Bring an Atlas server into line with the graph. Only what Runchain itself pushed is ever renamed or deleted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from catalog_core.answers.access import View
from catalog_core.answers.models.systems import Pushed
from catalog_core.content import canonical
from catalog_core.errors import InvalidInputError, OutsideSystemError
from catalog_core.exports.atlas import Entity, Name, bulk_body
from catalog_core.sources.servers import CONNECT_SECONDS, READ_SECONDS, Server
from catalog_core.store import memos
from catalog_core.store.bulk import chunks

BATCH_SIZE = 500


@dataclass(frozen=True)
class Plan:
    entities: list[Entity]
    pushed: dict[str, Name]
    """The name that each key had in the last push."""

    def changes(self) -> dict[str, Name | None]:
        """What to note once it is carried out."""
        current = {entity.key: entity.name for entity in self.entities if entity.key}
        return {key: current.get(key) for key in self.pushed | current if current.get(key) != self.pushed.get(key)}


def address_of(server: Server) -> str:
    if server.system not in ("http", "https"):
        raise InvalidInputError("Write Atlas's address like https://user@atlas:21443.")
    return f"{server.authority}/{server.path.strip('/')}"


def load_pushed(view: View, address: str) -> dict[str, Name]:
    memo = memos.list_under(view.connection, f"atlas/{address}/").get("pushed", "{}")
    return msgspec.json.decode(memo, type=dict[str, Name])


def note_pushed(view: View, address: str, changes: Mapping[str, Name | None]) -> None:
    names = {key: name for key, name in {**load_pushed(view, address), **changes}.items() if name}
    memos.save(view.connection, {f"atlas/{address}/pushed": msgspec.json.encode(names).decode()})


def push(server: Server, plan: Plan) -> Pushed:
    """Carry out a plan on Atlas. Every step may be repeated, so after a failure the next push finishes the work."""
    entities, before = plan.entities, plan.pushed
    current, names = {entity.key: entity.name for entity in entities if entity.key}, {e.name for e in entities}
    left = {key: name for key, name in before.items() if name not in names}
    renamed = deleted = 0
    with server.explaining_failures("atlas"):
        atlas = _Atlas(server)
        for key, old in reversed(left.items()):  # Processes and columns go before their tables.
            if key in current and current[key].type == old.type and not atlas.has(current[key]):
                renamed += atlas.rename(old, current[key])
            else:
                deleted += atlas.delete(old)
        for batch in chunks(entities, BATCH_SIZE):
            atlas.upsert(batch)
    return Pushed(entities=len(entities), renamed=renamed, deleted=deleted)


class _Atlas:
    """The official client has no method for a rename, and drops `failedEntities`, so its calls are made directly."""

    def __init__(self, server: Server) -> None:
        from apache_atlas.client.base_client import AtlasClient

        self._client = AtlasClient("", (server.user, server.password or "") if server.user else None)
        self._client.host = f"{server.address}/{server.path.strip('/')}".rstrip("/") + "/"
        # A redirect leads to a login page, which would look like success.
        self._client.request_params |= {"timeout": (CONNECT_SECONDS, READ_SECONDS), "allow_redirects": False}
        self._client.session.hooks["response"].append(self._note)
        self._status = 0

    def has(self, name: Name) -> bool:
        return self._at(name, self._client.entity.GET_ENTITY_BY_UNIQUE_ATTRIBUTE)

    def rename(self, old: Name, new: Name) -> bool:
        body = {"entity": {"typeName": new.type, "attributes": {"qualifiedName": new.qualified_name}}}
        return self._at(old, self._client.entity.UPDATE_ENTITY_BY_ATTRIBUTE, body)

    def delete(self, name: Name) -> bool:
        return self._at(name, self._client.entity.DELETE_ENTITY_BY_ATTRIBUTE)

    def upsert(self, entities: Sequence[Entity]) -> None:
        reply = self._client.call_api(self._client.entity.CREATE_ENTITIES, dict, None, bulk_body(entities))
        if failed := reply.get("failedEntities"):
            first = canonical(failed[0] if isinstance(failed, list) else failed).decode()[:300]
            raise OutsideSystemError(f"Atlas refused {len(failed):,} entities. Mend the cause and push again: {first}")

    def _at(self, name: Name, call: Any, body: object = None) -> bool:
        """Whether anything has the name."""
        from apache_atlas.exceptions import AtlasServiceException

        try:
            query = {"attr:qualifiedName": name.qualified_name}
            self._client.call_api(call.format_path_with_params(name.type), None, query, body)
        except AtlasServiceException:
            if self._status != 404:
                raise
        return self._status != 404

    def _note(self, response: Any, **_: object) -> None:
        self._status = response.status_code
