"""Read the files and folders of a proposed change."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import msgspec

from catalog_core.check.proposals import MissingDags, Proposal, ProposedFile, few
from catalog_core.cli.loading import read_text
from catalog_core.content import canonical, digest_of
from catalog_core.errors import InvalidInputError
from catalog_core.masking import Masker, storable
from catalog_core.model.notices import notice
from catalog_core.model.records import SQL_SUFFIXES


def read_proposal(
    paths: Sequence[Path], dialect: str | None, instance: str | None, missing_dags: MissingDags | None
) -> Proposal:
    """A folder with Python in it is a folder of DAGs. Files are taken in the order given, and then of their names."""
    python = {p: _read_dags(p) for p in paths if p.suffix == ".py" or (p.is_dir() and _files_in(p, [".py"]))}
    files = [file for path in paths if path not in python for file in _sql_files(path)]
    problems = [problem for folder in python.values() for problem in folder.problems]
    given = {file.resolve() for file in files}
    unused = [file for path, dags in python.items() for file in _unused_sql(path, dags) if file.resolve() not in given]
    if unused:
        problems.append(notice("check_unused_sql", files=few([storable(str(file)) for file in unused])).say())
    return Proposal(
        files=tuple(ProposedFile(path=storable(file.as_posix()), sql=_text_of(file)) for file in files),
        tasks=tuple(task for folder in python.values() for task in folder.tasks),
        sources={name: digest for path in python for name, digest in _sources(path)},
        problems=tuple(problems),
        missing_dags=missing_dags or ("unknown" if any(path.is_dir() for path in python) else "kept"),
        dialect=dialect,
        instance=instance,
    )


def _files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """Numbers count as numbers, so that migration 10 follows 9."""
    found = (file for file in path.rglob("*") if file.suffix.lower() in suffixes and file.is_file())
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file.as_posix()))


def _sql_files(path: Path) -> list[Path]:
    files = _files_in(path, SQL_SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InvalidInputError(f"{path} holds no SQL file and no DAG.")
    return files


def _text_of(file: Path) -> str:
    return storable(read_text(str(file)))


def _code_of(file: Path) -> str:
    """As a worker reads it."""
    return file.read_bytes().decode(errors="replace")


def _sources(path: Path) -> Iterator[tuple[str, str]]:
    root, files = (path, _files_in(path, [".py"])) if path.is_dir() else (path.parent, [path])
    for file in files:
        yield storable(file.relative_to(root).as_posix()), digest_of(canonical(Masker().python(_code_of(file))))


def _unused_sql(folder: Path, dags: Proposal) -> Iterator[Path]:
    """Such as a migration that is kept beside the DAGs, which would otherwise pass unread."""
    code = "\n".join(map(_code_of, _files_in(folder, [".py", ".sh"])))
    designs = canonical(dags.tasks)
    for file in _files_in(folder, SQL_SUFFIXES):
        if file.name not in code and canonical(Masker().sql(_code_of(file)).strip())[1:-1] not in designs:
            yield file


def _read_dags(path: Path) -> Proposal:
    """In a process of its own, since DAG files are code and may print, hang on to threads or exit."""
    if not path.exists():
        raise InvalidInputError(f"{path} cannot be read: there is no such file.")
    if not find_spec("airflow"):
        raise InvalidInputError("Reading DAGs needs Airflow. Install airflow-runchain[airflow], or give the SQL files.")
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "proposal.json")
        command = [sys.executable, "-m", "airflow_plugin.propose", str(path.resolve()), str(answer)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
        )
        if not answer.exists():
            raise InvalidInputError(
                f"The DAGs in {path} could not be read: {done.stderr.strip().rpartition(chr(10))[2]}"
            )
        return msgspec.json.decode(answer.read_bytes(), type=Proposal)
