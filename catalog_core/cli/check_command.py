"""The pre-merge check."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from catalog_core.cli.common import Dialect, Json, Markdown, one_of, show
from catalog_core.cli.connecting import with_client

if TYPE_CHECKING:
    from catalog_core.cli.clients import CommandClient

commands = typer.Typer()


@commands.command()
@with_client
def check(
    client: "CommandClient",
    paths: Annotated[
        list[Path], typer.Argument(help="SQL files, folders of them, or a folder of DAGs. - is standard input.")
    ],
    dialect: Dialect = None,
    instance: Annotated[str | None, typer.Option(help="The id of the instance that migrations will run on.")] = None,
    missing_dags: Annotated[
        str | None, typer.Option(help="removed or kept: what it means that a published DAG is not in the folder.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Also exit with 1 if part cannot be analysed.")] = False,
    markdown: Markdown = False,
    json: Json = False,
) -> None:
    """Show what a change to SQL or DAGs would break, and exit with 1 if anything. Nothing is stored."""
    from catalog_core.cli.proposing import read_proposal
    from catalog_core.cli.rendering.check import markdown_of

    missing = one_of("--missing-dags", missing_dags, Literal["removed", "kept"])
    found = client.check_proposal(read_proposal(paths, dialect, instance, missing))
    if markdown and not json:
        print(markdown_of(found))
    else:
        show(found, json)
    raise typer.Exit(1 if found.verdict == "breaks" or (strict and found.verdict == "unknown") else 0)
