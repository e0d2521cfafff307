"""Apply today's masking to what an earlier release masked: as its workers deliver it, and as it was stored."""

import hmac
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import reduce
from typing import Any

from msgspec.structs import replace

from catalog_core.content import canonical
from catalog_core.masking import MASK, Masker
from catalog_core.masking.names import is_plain
from catalog_core.masking.records import masked_report, masked_section, masked_value
from catalog_core.masking.variables import Secrets, fingerprint, is_shown, secrets_of, variable_setting
from catalog_core.model.records import Place, RunReport, Section, Setting, Statement
from catalog_core.sources.event_masking import STAMP_FACET

Config = Mapping[Section, Mapping[str, Setting]]
Rekey = Callable[[str], str]
"""Turns a fingerprint as a worker makes it into one of those that stand beside it."""

_OWN_VALUES: tuple[Section, ...] = ("fields", "params", "conf", "settings")


def rekeyed(key: bytes, made_by_worker: str) -> str:
    """Key a fingerprint again: DAG authors know the workers' key, and could test guesses with it."""
    return ":".join(hmac.digest(key, part.encode(), "sha256")[:12].hex() for part in made_by_worker.split(":"))


def _secrets_in_config(config: Config) -> Secrets:
    """Those that are there in clear, and may have been copied into a run's other texts."""
    masker = Masker()
    values = [{key: one.value for key, one in config.get(section, {}).items()} for section in _OWN_VALUES]
    found = Secrets(inferred=frozenset(masker.secrets_in(values)))
    for name, variable in config.get("variables", {}).items():
        found = found.joined(secrets_of(name, variable.value, masker))
    return found


class LearntSecrets:
    """The secrets that runs' config has shown. Those that are not spelled like names count for all of their DAG."""

    def __init__(self) -> None:
        self._of_runs: dict[str, Secrets] = {}
        self._of_dags: dict[str | None, Secrets] = {}

    def learn(self, run_id: str, dag_id: str | None, config: Config) -> None:
        if any(found := _secrets_in_config(config)):
            self._of_runs[run_id] = found.joined(self._of_runs.get(run_id, Secrets()))
            strong = Secrets(*(frozenset(text for text in texts if not is_plain(text)) for texts in found))
            self._of_dags[dag_id] = strong.joined(self._of_dags.get(dag_id, Secrets()))

    def of(self, dag_id: str | None, *run_ids: str) -> Secrets:
        of_dag = self._of_dags.get(dag_id, Secrets()) if dag_id else Secrets()
        return reduce(Secrets.joined, (self._of_runs.get(id, Secrets()) for id in run_ids), of_dag)


def attempt_of(event: Any) -> str:
    """The id that a worker stamped on an event, or nothing."""
    try:
        return str(event["run"]["facets"][STAMP_FACET]["attemptId"])
    except (KeyError, TypeError):
        return ""


def texts_of(error: str | None, fields: Mapping[str, Setting], statements: Iterable[str]) -> dict[Place, str]:
    """Where a Variable's value is looked for."""
    rendered = canonical([one.value for one in fields.values()]).decode()
    return {"error": error or "", "task": "\n".join([rendered, *statements])}


class Remasking:
    def __init__(self, secrets: Secrets, shown: Collection[str], rekey: Rekey = str) -> None:
        """`shown` are globs of the Variables whose values may stay."""
        self.masker = Masker(secrets.known, inferred=secrets.inferred)
        self._shown = shown
        self._rekey = rekey

    def report(self, report: RunReport) -> RunReport:
        statements = (one.sql for one in report.operations if isinstance(one, Statement))
        texts = texts_of(report.error.message if report.error else None, report.config.get("fields", {}), statements)
        return replace(masked_report(replace(report, config={}), self.masker), config=self.config(report.config, texts))

    def config(self, config: Config, texts: Mapping[Place, str]) -> dict[Section, dict[str, Setting]]:
        return {
            section: {
                key: self._variable(key, one, texts) if section == "variables" else self._setting(section, key, one)
                for key, one in settings.items()
            }
            for section, settings in config.items()
        }

    def _setting(self, section: Section, key: str, old: Setting) -> Setting:
        hidden: list[str] = []
        value = masked_value(section, key, old.value, self.masker.recording(hidden))
        return old if value == old.value else Setting(value, self._own_fingerprint(old, hidden))

    def _variable(self, name: str, old: Setting, texts: Mapping[Place, str]) -> Setting:
        if old.whole or old.value is None:
            is_kept = old.value is None or is_shown(name, self._shown)
            return masked_section("variables", {name: old}, self.masker)[name] if is_kept else replace(old, value=MASK)
        if old.value == MASK:  # Its fingerprint is the one that a worker makes today.
            return Setting(MASK, old.fingerprint, whole=True, secret=True)
        new = variable_setting(name, old.value, self.masker, shown=self._shown, key=None, texts=texts)
        if new.fingerprint and not old.fingerprint:
            return replace(new, fingerprint=self._rekey(new.fingerprint))
        return replace(new, fingerprint=self._own_fingerprint(old, old.value), secret=True)

    def _own_fingerprint(self, old: Setting, hidden: Any) -> str:
        """The workers' key is not known here. So this compares only with others that were made here."""
        key_id, _, digest = (old.fingerprint or "").partition(":")
        return self._rekey(fingerprint(f"remasked {key_id}", [digest, canonical(hidden).decode()]))
