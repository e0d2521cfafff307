"""The forms in which text carries a secret, by kind. `<>` stands for the secret."""

import html
import json
import shlex
import subprocess
from urllib.parse import quote, quote_plus

MARK = "Zq9leak"
"""Every dummy secret holds this, so one search finds any of them."""
SECRET = f"{MARK}7Xw"
AWKWARD = f"""{MARK}\\a'b"c d/é&%$x"""

PYTHON = [
    'password: str = "<>"',
    "DB_PASS: Final[str] | None = r'<>'",
    'PASSWORD_PROD = b"<>"',
    'api_token = f"<>{suffix}"',
    'snowflake_pwd = """<>"""',
    'sftp_key = (\n    "<>"\n    "<>"\n)',
    'self.passphrase = "<>" if live else "<>"',
    'password = os.getenv("A") or "<>"',
    'user, password = "etl", "<>"',
    'os.environ["DB_PASS"] = "<>"',
    "options['sftp_key'] = '<>'",
    'env = {"PGPASSWORD":\n       "<>", "PGHOST": "db"}',
    'env = [{"name": "DB_PASS", "value": "<>"}]',
    'V1EnvVar(name="DB_PASS", value="<>")',
    'connect(host="db", pwd = "<>")',
    'def connect(user, password: str = "<>"): ...',
    'reader.option("user", "etl").option("password", "<>")',
    'conf.set(\n    "fs.s3a.secret.key",\n    "<>",\n)',
    'conf.set("fs.azure.account.key.lake.dfs.core.windows.net", "<>")',
    'run(["sqoop", "--password", "<>", "--table", "t"])',
    'run(["sshpass", "-p", "<>", "ssh", "edge"])',
    'run(["/usr/bin/mysql", "-h", host, "-p<>"])',
    'run(("curl", "-u", "etl:<>", url))',
    'x = os.getenv("DB_PASSWORD", "<>")',
    'password = os.environ.get("A", "<>")',
    'x = Variable.get("db_pass", default="<>")',
    'parser.add_argument("--token", type=str, default="<>")',
    'params = {"api_key": Param("<>", type="string")}',
    'get(url, auth=("etl", "<>"))',
    'session.auth = (user, "<>")',
    'get(url, auth=HTTPBasicAuth("etl", "<>"))',
    'ftp.login("etl", "<>")',
    'conn.set_password("<>")',
    'if token == "<>": ...',
    'headers = [("X-Api-Key", "<>")]',
    'headers = {"Authorization": "Token " + "<>"}',
    'acme_key = "<>"',
    'dsn = f"UID={user};PWD={{<>}}"',
    'cx_Oracle.connect("scott/<>@db")',
    'ssh.connect(host, 22, "etl", "<>")',
    "# old password: <>",
    'sql = "ALTER USER etl IDENTIFIED BY <>"',
]
TEXT = [
    "git clone https://<>@example.org/team/repo.git",
    "https://<>:x-oauth-basic@example.org/repo",
    "https://hooks.slack" + ".com/services/T01/B01/<>",
    "Max retries exceeded with url: /services/" + "T0123/B0123/<> (Caused by Timeout)",
    "https://discord" + ".com/api/webhooks/1234/<>",
    "https://acme.webhook.office" + ".com/webhookb2/a@b/IncomingWebhook/<>/c",
    "https://open.feishu" + ".cn/open-apis/bot/v2/hook/<>",
    "https://api.telegram" + ".org/bot" + "1234567:<><>/sendMessage",
    "403 for url: https://example.org/maps?q=a&key=<>",
    "https://example.org/api/run?code=<>",
    "https://example.org/blob?sv=1&sig=<>%3D",
    "curl -H 'Authorization: Token <>' localhost",
    "curl -H 'X-API-Key: <>' localhost",
    'curl -H "PRIVATE-TOKEN:<>" localhost',
    r"send: b'GET / HTTP/1.1\r\nauthorization: Basic <>\r\nx-api-key: <>\r\n'",
    "{'Authorization': 'Basic <>', 'Ocp-Apim-Subscription-Key': '<>'}",
    "Headers([(b'authorization', b'<>')])",
    "Cookie: a=1; session=<>",
    "Driver={ODBC Driver 18};Server=db;UID=etl;PWD={a;<>}};b};Encrypt=yes",
    "next=%2Fa%3Fpassword%3D<>%26b",
    "Server=db;Pwd={<>}",
    "db:\n  password: <>\n  port: 1",
    "db:\n  password: two <> # note",
    "private_key: |\n  <>\n  <>\nport: 1",
    "env:\n  - name: DB_PASS\n    value: <>",
    "[default]\naws_secret_access_key = <>",
    "<password><></password>",
    "<name>fs.s3a.secret.key</name>\n<value><></value>",
    "AccountName=lake;AccountKey=<>+/a==;EndpointSuffix=example.org",
    "host=db password=a(<> port=1",
    "host=db password=a&<>) port=1",
    "jdbc:mysql://db/shop?password=a&b(<>&ssl=1",
    "sqoop --password a&b(<> --table t",
    "export DB_PASS=<>; export SFTP_KEY=<>",
    "aws configure set aws_secret_access_key <>",
    "etl:<>@tcp(db:3306)/shop",
    "Command '['mysql', '-u', 'etl', '-p<>']' returned non-zero exit status 1.",
    "Command '['sqoop', '--password', '<>']' returned non-zero exit status 1.",
    r"""Command '['bash', '-c', 'load "a" --password \'<>\'']' returned non-zero exit status 1.""",
    '  File "a.py", line 3, in load\n    reader.option("password", "<>")',
    "[SQL: CREATE LOGIN etl WITH PASSWORD = N'<>']",
    *(
        f"refused {prefix}<><><><>"
        for prefix in ("gh" + "p_", "glp" + "at-", "xo" + "xb-", "sk_" + "live_", "s" + "k-")
    ),
    *(f"refused {prefix}<><><><>" for prefix in ("AI" + "za", "h" + "f_", "hv" + "s.", "LT" + "AI", "ya" + "29.")),
    "refused ey" + "J<>.<>.<>",
    "refused " + "<>" * 8 + "abcdef==",
    "-----BEGIN RSA PRIVATE " + "KEY-----\nDEK-Info: AES-128-CBC\n<>\n-----END",
]
SQL = [
    "CREATE LOGIN etl WITH PASSWORD = N'<>'",
    "CREATE ROLE etl PASSWORD E'<>'",
    "CREATE ROLE etl PASSWORD $$<>$$",
    "CREATE USER etl AS PERM = 0, PASSWORD = <>",
    "CREATE USER etl IDENTIFIED WITH caching_sha2_password AS '<>'",
    "ALTER USER etl IDENTIFIED BY '<>' REPLACE '<>'",
    "SET PASSWORD FOR 'etl'@'%' = '<>'",
    "DECLARE @db_pass NVARCHAR(50) = N'<>'",
    'CREATE TABLE t USING jdbc OPTIONS (user "etl", password "<>")',
    "CREATE TABLE t OPTIONS (`fs.s3a.secret.key` '<>')",
    "COPY t FROM 's3://lake/t' MASTER_SYMMETRIC_KEY '<>' ENCRYPTED",
    "CREATE STAGE s ENCRYPTION = (MASTER_KEY = '<>')",
    "CREATE SYMMETRIC KEY k WITH KEY_SOURCE = '<>', IDENTITY_VALUE = '<>'",
    "SELECT aes_decrypt(unhex(c), '<>') FROM t",
    "SELECT AES_ENCRYPT(concat(a, ','), sha2('<>', 512)) FROM t",
    "SELECT pgp_sym_encrypt(c, '<>', 'cipher-algo=aes256') FROM t",
    "SELECT decrypt('aes-256-ofb', c, '<>') FROM t",
    "SELECT DecryptByPassPhrase(N'<>', c) FROM t",
    "SELECT * FROM mysql('db:3306', 'shop', 'orders', 'etl', '<>')",
    "SELECT * FROM remote('db', shop.orders, 'etl', '<>')",
    "CREATE TABLE t (a Int32) ENGINE = PostgreSQL('db:5432', 'shop', 'orders', 'etl', '<>', 'public')",
    "CREATE DATABASE d ENGINE = PostgreSQL('db:5432', 'shop', 'etl', '<>', 'public')",
    "SELECT * FROM s3('https://lake.example.org/t.csv', 'id', '<>', 'CSV')",
    "SELECT * FROM OPENROWSET('SQLOLEDB', 'db';'etl';'<>', 'SELECT 1')",
    "SELECT * FROM OPENROWSET('MSOLEDBSQL', 'Server=db;UID=etl;PWD={<>};', 'SELECT 1')",
    "EXEC sp_addlinkedsrvlogin 'db', 'false', NULL, 'etl', '<>'",
    "EXEC master.dbo.sp_addlinkedsrvlogin @rmtsrvname = N'db', @rmtpassword = N'<>'",
    "EXECUTE 'ALTER ROLE etl PASSWORD ''<>'''",
    "SELECT set_config('app.encryption_key', '<>', false)",
    "PRAGMA key = '<>'",
    ".LOGON db/etl,<>",
]
ROWS_IN_SQL = [
    "INSERT INTO people VALUES (1, '<>'), (2, '<>')",
    "INSERT INTO people (a, b) VALUES\n  (now(), N'it''s (<>'), -- one\n  (lower('<>'), \"<>\") ON CONFLICT DO NOTHING",
    "MERGE INTO people p USING (VALUES ('<>'), ('<>')) v (a) ON p.a = v.a WHEN MATCHED THEN DELETE",
    "UPDATE people SET a = v.a FROM (VALUES ('<>'), ('<>')) v (a)",
    "SELECT * FROM (VALUES " + "('<>'), " * 20 + "('<>')) v",
    "INSERT INTO people VALUES ('<>');\n" * 3,
    "COPY people (a, b) FROM stdin;\n1\t<>\n\\.",
]
ROWS_IN_ERRORS = [
    "[SQL: INSERT INTO t VALUES (?, ?)]\n[parameters: [(1, '<>'), (2, 'a]<>')]]\n(Background on this error)",
    "DETAIL:  Failing row contains (1, <>,\n<> (b), null).",
    'CONTEXT:  COPY people, line 3: "1,<>"',
    "[SQL: INSERT INTO people VALUES (1, '<>'), (2, '<>'), (3, '<>",
    "LINE 1: ...'<>'), (2, '<>'), (3...",
    "Batch entry 0 INSERT INTO people VALUES (1, '<>') was aborted",
    'Hive Runtime Error while processing row {"a":"<>"}',
    "Malformed records are detected in record parsing: [1,<>].",
    "CSV parse error: Expected 3 columns, got 2: 1,<>",
    r"""Command '['psql', '-c', 'INSERT INTO "p" VALUES (\'<>\'), (\'<>\')']' failed""",
]


def filled(forms, secret=SECRET):
    return [form.replace("<>", secret) for form in forms]


def spellings(secret=AWKWARD):
    once = [
        secret,
        quote(secret),
        quote(secret, safe="").replace("%2F", "%2f"),
        quote_plus(secret),
        repr(secret),
        ascii(secret),
        repr(secret.encode()),
        json.dumps(secret),
        json.dumps(secret, ensure_ascii=False),
        html.escape(secret),
        shlex.quote(secret),
        secret.replace("'", "'\\''"),
        secret.replace("'", "''"),
        secret.replace("\\", "\\\\").replace("'", "\\'"),
        secret.replace('"', '""'),
        secret.replace("%", "%%"),
    ]
    failed = (str(subprocess.CalledProcessError(1, ["load", text])) for text in once)
    return [*once, *failed, *map(json.dumps, once), quote(quote(secret))]
