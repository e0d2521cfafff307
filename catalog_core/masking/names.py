"""Which names say that their value is a secret, and which values look like one."""

import re
from enum import IntEnum
from functools import lru_cache

NAME_CLUES = (
    "pass",
    "pw",
    "secret",
    "token",
    "cred",
    "key",
    "auth",
    "cookie",
    "webhook",
    "signature",
    "salt",
    "sas",
    "jwt",
    "_pat",
    "bearer",
)
"""Every name that has a grade holds one of these."""


class Grade(IntEnum):
    """How strongly a name says that its value is a secret."""

    NONE = 0
    FAINT = 1
    """`key`, `tokens`: only a value that looks generated is one."""
    LIKELY = 2
    """`acme_key`, `auth`: any value is one that could not be a name."""
    CERTAIN = 3
    """`db_pass`, `sftp_key`."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_KINDS_OF_KEY = _set(
    "access account admin aes api app application auth aws azure cipher client consumer crypt crypto decrypt decryption"
    " deploy developer enc encrypt encryption fernet ftp functions gpg hmac integration jwt licence license mailgun"
    " master openai pem pgp priv private rsa sas secret security sendgrid service sftp shared signing ssh ssl storage"
    " stripe subscription symmetric tls webhook"
)
_KEYS_OF_DATA = _set(
    "blob bucket business cache cluster col column composite config dedup dest destination dict dist distribution file"
    " foreign gcs group hash id idempotency index input join kms lookup merge natural object order output partition"
    " prefix primary pub public range record row s3 shard sort source src surrogate table target unique var variable"
    " xcom"
)
_SECRET_ENDS = (
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    *(f"{kind}key" for kind in _KINDS_OF_KEY),
)
_SECRET_WORDS = _set("pass pw passw creds bearer jwt cookie webhook")
_LIKELY_WORDS = _set("auth webhooks salt signature sas pat secrets cookies cred")
_OTHER_PASSES = _set("all band by check com final first high last low multi must next one over second single sur test")
# What may follow a name without changing what it names, as in `DB_PASSWORD_PROD`.
_QUALIFIERS = _set(
    "b64 base64 bytes content data default dev development hex json live local new old pem plain prd prod production"
    " qa raw stage staging stg str string test text uat value"
)
# A name that ends in one of these tells of a secret, and holds none.
_DESCRIPTIONS = _set(
    "address alias arn backend class col column columns command count date dir endpoint env expiration expires expiry"
    " field fields file filename format id ids label len length list location manager method mode name names param path"
    " pattern policy prefix prompt provider query ref regex region scheme scope size sql stdin suffix table time ttl"
    " type uri url user username var variable version"
)
_PLACES = _set("account bucket catalog container database dataset dbname host hostname project schema server warehouse")
_QUESTIONS = _set("ask has is max min no num prompt require skip use with without")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")

_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+|[A-Za-z]?\d+|\d+T\d+Z?|")
_SEPARATORS = re.compile(r"""[\s_./:,="'-]""")
_PATH = re.compile(r"(?:[~.]{0,2}/[a-z_.][\w.-]*/[a-z\d_./-]*|[\w./:=~+*-]*[\w*]\.[a-z]{2,7})")
_FILES = (".json", ".pem", ".key", ".txt", ".csv", ".yaml", ".yml", ".keytab")
_NO_VALUES = _set("*** true false yes no none null nil ~ str string int bool bytes any required optional [redacted]")
# A password may begin with any of these signs, so only a whole reference counts: `${pw}`, `$DB_PW`, `%s`, `<password>`.
NOT_A_REFERENCE = (
    r"""(?!\$[{(]|\{[{%]|\{[^}\n"]{0,200}[}\[(]|%\("""
    r"""|(?:\$\d|(?-i:\$[A-Z_]{1,64})|%s|%\w{1,64}%|<[\w -]{1,64}>)(?![^\s"'\\&;,)]))"""
)
_NO_REFERENCE = re.compile(NOT_A_REFERENCE)
_KINDS_OF_CHARACTER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


@lru_cache(maxsize=4_096)
def grade_of(name: str) -> Grade:
    words = _words(name)
    if not words or (words[0] in _QUESTIONS and len(words) > 1) or name == "pass_value":
        return Grade.NONE
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if last == "pass" or last.endswith("pass"):
        return Grade.NONE if (last.removesuffix("pass") or before) in _OTHER_PASSES else Grade.CERTAIN
    if last.endswith(_SECRET_ENDS) or last in _SECRET_WORDS or (last == "key" and before in _KINDS_OF_KEY):
        return Grade.CERTAIN
    if ".account.key." in name or name.endswith("auth.user.info"):  # Azure's and Kafka's
        return Grade.CERTAIN
    if words[-2:] == ["auth", "header"] or (before == "webhook" and last in ("url", "uri")):
        return Grade.CERTAIN
    if last == "key":
        return Grade.NONE if before in _KEYS_OF_DATA else Grade.LIKELY if before else Grade.FAINT
    if last in _LIKELY_WORDS or (before == "webhook" and last in ("endpoint", "path")):
        return Grade.LIKELY
    if last in _DESCRIPTIONS:
        return Grade.NONE
    pairs = ("".join(words[at : at + 2]) for at in range(len(words)))
    if any(word.endswith(_SECRET_ENDS) for word in (*words, *pairs)):
        return Grade.LIKELY
    return Grade.FAINT if last in ("keys", "tokens") or words[0] in ("pass", "pw") else Grade.NONE


def describes(name: str) -> bool:
    """Whether a name such as `sheet_id` says that its value names something."""
    return any(word in _DESCRIPTIONS or word in _PLACES for word in _words(name)[-1:])


def is_secret(value: str, grade: Grade) -> bool:
    """Whether a value is a secret, given the grade of its name."""
    if not grade or not value.strip() or value.lower() in _NO_VALUES or not _NO_REFERENCE.match(value):
        return False
    if is_path(value) and (grade < Grade.CERTAIN or "://" in value or value[0] in "/~." or value.endswith(_FILES)):
        return False
    if grade == Grade.LIKELY:
        could_be_name = is_plain(value) and ("/" in value or value.count("-") < 2 or not re.search("[a-z]", value))
        return len(value) >= 6 and not could_be_name and not re.search(r"[\s{]", value)
    return grade == Grade.CERTAIN or looks_generated(value)


def is_plain(value: str) -> bool:
    """Whether it is made of words and numbers, as names and sentences are. `hunter2` and `p@ss!` are not."""
    return all(map(_PLAIN_WORD.fullmatch, _SEPARATORS.split(value[:1_000])))


def is_path(value: str) -> bool:
    """A file's name needs its folder or a suffix that is known, or it could be `hunter.two`."""
    if len(value) > 500 or not _PATH.fullmatch(value):
        return False
    return "/" in value or value.endswith(_FILES)


def looks_generated(value: str, length: int = 10) -> bool:
    """Whether letters and digits alternate in it as they do in no name."""
    if len(value) < length or not re.fullmatch(r"[\w+/=.~!#$%&*@^-]+", value) or is_plain(value) or is_path(value):
        return False
    return any(len(_KINDS_OF_CHARACTER.findall(part)) >= 4 for part in re.split(r"[_./=-]", value[:1_000]))


def _words(name: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(name[-200:])]
    while len(words) > 1 and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    return [word.rstrip("0123456789") if len(word) > 2 else word for word in words]
