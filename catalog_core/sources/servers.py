"""Outside systems: how a URL names one, and how its failures are told without its credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from catalog_core.addresses import without_credentials
from catalog_core.errors import InvalidInputError, OutsideSystemError, RunchainError
from catalog_core.masking import MASK, Masker
from catalog_core.model.systems import SYSTEM_BY_SCHEME, usual_scheme

CONNECT_SECONDS = 10
READ_SECONDS = 300

_MAX_CAUSE = 300


@dataclass(frozen=True)
class Server:
    system: str
    authority: str
    """Its host and port, or several with commas between them."""
    path: str = ""
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)
    """For its client."""

    @classmethod
    def from_url(cls, url: str, password: str | None = None) -> "Server":
        """`password` stands in for one that the URL leaves out."""
        scheme, separator, rest = url.strip().removeprefix("jdbc:").partition("://")
        system = scheme.lower().partition("+")[0]
        if not (separator and system.isalnum()):
            raise InvalidInputError("That is not a URL. Write it like postgresql://user@host/database.")
        bare = without_credentials(f"{system}://{rest}").partition("://")[2]
        has_user = "@" in rest and not (bare and rest.startswith(bare) and rest[len(bare) :][:1] in ("", "?", ";"))
        login, _, rest = rest.rpartition(f"@{bare}") if has_user else ("", "", rest)
        user, _, given = login.partition(":")
        authority, _, path = bare.partition("/")
        # Only in a web form is a plus a space.
        options = dict(parse_qsl(rest.partition("?")[2].replace("+", "%2B")))
        user, given = options.pop("user", unquote(user)), options.pop("password", unquote(given))
        return cls(usual_scheme(system), authority, unquote(path), user or None, given or password, options)

    @property
    def address(self) -> str:
        return f"{self.system}://{self.authority}"

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(part for part in self.path.split("/") if part)

    def host_and_port(self, default_port: int | None = None) -> tuple[str, int]:
        """Split the address. With no port given, it is `default_port`, or else the system's usual one."""
        default_port = default_port or SYSTEM_BY_SCHEME[self.system].port
        host, colon, port = self.authority.rpartition(":")
        if not colon or self.authority.endswith("]"):
            host, port = self.authority, str(default_port)
        if not (host and port.isdecimal()):
            raise InvalidInputError(f"Give one host, and its port as a number: {self.system}://host:{default_port}.")
        return host.strip("[]"), int(port)

    def secrets(self) -> list[str]:
        sensitive = (value for key, value in self.options.items() if Masker().is_sensitive(key))
        return [secret for secret in (self.password, *sensitive) if secret]

    def cause_of(self, error: BaseException) -> str:
        """What a client says went wrong, on one line."""
        text = str(error) or type(error).__name__
        for secret in self.secrets():  # However short: the masker leaves those that could be ordinary words.
            text = text.replace(secret, MASK)
        return Masker().text(text.strip().partition("\n")[0])[:_MAX_CAUSE].rstrip(". ")

    @contextmanager
    def explaining_failures(self, extra: str | None = None) -> Iterator[None]:
        """Causes are not chained, since a client's own error may quote the password."""
        try:
            yield
        except RunchainError:
            raise
        except ModuleNotFoundError as error:
            install = f"pip install 'airflow-runchain[{extra or self.system}]'"
            raise OutsideSystemError(f"The module {error.name} is not installed. Run: {install}") from None
        except Exception as error:
            where = self.address if self.authority else f"{self.address}/{self.path}"
            advice = "the address, the user and the password" if self.authority else "the path"
            raise OutsideSystemError(f"{where} cannot be used: {self.cause_of(error)}. Check {advice}.") from None
