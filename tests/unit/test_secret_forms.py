"""Each kind of form loses its secret, and what only resembles one is kept."""

import json

import pytest

from catalog_core import sql
from catalog_core.masking import Masker
from catalog_core.masking.variables import secrets_of
from tests.support import leaks
from tests.support.leaks import MARK, SECRET

CASES = [
    *(("python", form) for form in leaks.PYTHON),
    *(("text", form) for form in (*leaks.TEXT, *leaks.ROWS_IN_ERRORS)),
    *(("sql", form) for form in (*leaks.SQL, *leaks.ROWS_IN_SQL)),
]


@pytest.mark.parametrize(("language", "form"), CASES, ids=[form[:50] for _, form in CASES])
def test_a_secret_is_masked_and_masking_again_changes_nothing(language, form):
    mask = getattr(Masker(), language)
    masked = mask(form.replace("<>", SECRET))
    assert (MARK in masked, "***" in masked, mask(masked)) == (False, True, masked)


@pytest.mark.parametrize("form", leaks.PYTHON)
def test_python_loses_the_secret_and_nothing_else(form):
    assert Masker().python(form.replace("<>", SECRET)) == form.replace("<>", "***")


@pytest.mark.parametrize("form", leaks.SQL)
def test_sql_loses_the_secret_and_nothing_else(form):
    assert Masker().sql(form.replace("<>", SECRET)) == form.replace("<>", "***")


@pytest.mark.parametrize("form", [*leaks.TEXT, *leaks.SQL, *leaks.ROWS_IN_SQL])
def test_a_form_is_masked_within_a_string_of_pythons(form):
    assert MARK not in Masker().python(f"text = '''\n{form.replace('<>', SECRET)}\n'''")


@pytest.mark.parametrize("form", [*leaks.SQL, *leaks.ROWS_IN_SQL])
def test_sql_is_masked_where_an_error_quotes_it(form):
    assert MARK not in Masker().text(f"[SQL: {form.replace('<>', SECRET)}]")


@pytest.mark.parametrize("spelling", leaks.spellings())
def test_a_known_secret_is_masked_in_every_spelling(spelling):
    masked = Masker([leaks.AWKWARD]).text(spelling)
    assert (MARK in masked, "x" in masked.replace("exit", "")) == (False, False)


@pytest.mark.parametrize(
    "source",
    [
        'password = os.environ["DB_PASSWORD"]',
        'password = Variable.get("db_password")',
        'password = config.get("database", "password")',
        'token = "{{ var.value.token }}"',
        'token = reply.json()["access_token"] if mode == "live" else None',
        'headers = {"Authorization": f"Bearer {token}", "Accept": "text/csv"}',
        'dsn = f"Server=db;UID={user};PWD={{{secret}}};Token={t2}"',
        'frame.select("password", "email"); columns = ["id", "password", "email"]',
        'query = "SELECT * FROM a JOIN b ON a.token=b.col"; path = "s3://lake/token=eth/dt=2026-01-05/"',
        'url = "https://{}/{}?page={}".format("example.org", "tokens", "7"); text = "password for " + "etl"',
        'cursor.execute("SELECT token FROM t WHERE day = %s", ("2026-01-05",))',
        'Secret(deploy_type="env", deploy_target="DB", secret="team-secrets", key="db")',
        'frame.withColumnRenamed("token", "word")',
        'print("password:", password, "is set")',
        'secret_name = "prod/db"; token_url = "https://example.org/oauth2"; password_file = "/run/db1"',
        'credentials = "/opt/keys/etl.json"',
        'Sensor(bucket_key="in/2026/a1b2c3d4.csv", partition_key="dt", pass_value="5", key="return_value")',
        'def load(password: str, token: str = ""):\n    """\n    password: the one to log in with\n    """',
    ],
)
def test_python_with_no_secret_is_kept(source):
    assert Masker().python(source) == source


@pytest.mark.parametrize(
    "text",
    [
        "Access denied for user 'etl'@'db' (using password: YES)",
        "SyntaxError: Unexpected token: FROM, or unexpected token 'FROM'",
        'FATAL: password authentication failed for user "etl"',
        "DETAIL:  Key (email)=(ann@example.org) already exists.",
        'CONTEXT:  COPY people, line 3, column age: "ten"',
        "DETAIL:  Partition key of the failing row contains (dt) = (2026-01-05).",
        "psql --no-password shop; hdfs dfs -ls /ods/orders/key=7/dt=2026-01-05",
        "https://example.org/countries?code=FR&key=order_id https://ann@example.org/a",
        "abfss://container1234@account.dfs.core.windows.net/task-a1b2c3d4e5f6a7b8c9d0e1",
        "hdfs dfs -ls /ods/token=eth/part-0",
        "Each row is identified by its id.",
    ],
)
def test_text_with_no_secret_is_kept(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO audit VALUES (now(), 'invoicing', 3)",
        "SELECT * FROM t JOIN (VALUES ('eu', 1), ('us', 2)) v (region, rank) USING (region)",
        "SELECT password \"Secret word\", token FROM t WHERE customer_key = 'C1234x9z8' AND sort_key = 'a'",
        "SELECT * FROM s3('https://lake.example.org/t.csv', 'CSV', 'a Int32')",
        "INSERT INTO t SELECT 'eu', a FROM eu UNION ALL SELECT 'us', a FROM us",
        "SELECT aes_encrypt('plain', k, 'GCM') FROM t",
        "CREATE USER etl PASSWORD '{{ conn.db.password }}'",
    ],
)
def test_sql_with_no_secret_is_kept(statement):
    assert Masker().sql(statement) == statement


def test_bulk_rows_keep_their_lineage():
    rows = ", ".join(f"({n}, 'a{n}', -1.5, '7'::varchar(9))" for n in range(30))
    statement = f"INSERT INTO t VALUES {rows}, (1, (SELECT max(a) FROM u LIMIT 1), 2, 3); DELETE FROM v"

    def lineage(text):
        return [(part.reads, part.writes, part.unresolved) for part in sql.analyse_session([text], "postgres")[0]]

    masked = Masker().sql(statement)
    assert ("a7" in masked, lineage(masked)) == (False, lineage(statement))


def test_a_name_or_a_value_makes_a_setting_secret():
    secret = dict.fromkeys(("db_pass", "snowflakePwd", "SFTP_KEY", "acme_key", "team_webhook"), SECRET)
    secret |= {"auth": ["etl", SECRET], "command": ["sshpass", "-p", SECRET], "pairs": [["X-Api-Key", SECRET]]}
    plain = {"sort_key": "a1b2", "s3_key": "in/a1.csv", "first_pass": "load", "acme_key": "order_id", "auth": "LDAP"}
    assert MARK not in str(Masker().value(secret))
    assert list(Masker().secrets_in(secret)) == [SECRET] * len(secret)
    assert Masker().value(plain) == plain


@pytest.mark.parametrize(
    "secret", [json.dumps({"a": json.dumps({f"k{n}": "v" for n in range(40)})}), "a" + "$" * 60 + "b"]
)
def test_a_secret_of_many_signs_is_found_whole_and_not_in_part(secret):
    """With a choice of spelling for each sign, looking at the part would never end."""
    assert Masker([secret]).text(repr([repr(secret)])).count("***") == 1
    assert "***" not in Masker([secret]).text(repr(secret)[:-5])


def test_what_a_variable_keeps_beside_a_password_is_no_secret():
    value = {
        "host": "dwhost",
        "database": "analytics",
        "bucket": "acme-lake",
        "password": "abc/def.ghi",
        "pin": "open-up",
    }
    assert set().union(*secrets_of("warehouse_credentials", value, Masker())) == {"abc/def.ghi", "open-up"}
    assert not any(secrets_of("token_table", "erc20_transfers", Masker()))


def test_a_number_that_begins_with_a_secret_is_kept():
    assert Masker(["12345"]).sql("SELECT 12345, 123456") == "SELECT ***, 123456"


@pytest.mark.parametrize("form", ["db:\n  password:\n    <>\n", "Failing row contains (1, see (a).\n<>, 2)."])
def test_a_value_on_the_next_line_is_masked(form):
    assert MARK not in Masker().text(form.replace("<>", SECRET))
