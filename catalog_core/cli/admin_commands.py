"""Commands that run the catalog and look after it."""

from typing import TYPE_CHECKING, Annotated

import typer

from catalog_core.cli.common import Json, Limit, Offset, show
from catalog_core.cli.connecting import with_client
from catalog_core.settings import load_settings

if TYPE_CHECKING:
    from catalog_core.cli.clients import CommandClient

commands = typer.Typer()


@commands.command()
@with_client
def ingest(
    client: "CommandClient",
    files: Annotated[list[str], typer.Argument(help="JSON Lines, an array or one object; gzip; - for standard input.")],
    json: Json = False,
) -> None:
    """Load OpenLineage events and apply them. Exits with 1 if any is rejected."""
    from catalog_core.cli.loading import load_files

    counts = load_files(client, files)
    show(counts, json)
    raise typer.Exit(1 if counts.rejected else 0)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any that is free.")] = 8490,
) -> None:
    """Serve the API and apply what it accepts, without Airflow."""
    from catalog_core.cli.serving import serve_api

    serve_api(load_settings(), host, port)


@commands.command()
@with_client
def status(client: "CommandClient", json: Json = False) -> None:
    """Show how much the catalog holds, whether it is current, and how sound its identities are."""
    show(client.get_status(), json)


@commands.command()
@with_client
def audit(
    client: "CommandClient",
    dataset: Annotated[str | None, typer.Argument(help="Without one, every declaration and decision.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
    json: Json = False,
) -> None:
    """Show who changed what, and when."""
    show(client.list_audit(dataset, limit=limit, offset=offset), json)
