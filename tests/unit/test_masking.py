import pytest

from catalog_core.masking import MAX_SQL_LENGTH, Masker


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgres://etl:p@ss:w@db/shop", "postgres://etl:***@db/shop"),
        ("jdbc:mysql://db/shop?user=etl&password=hunter2&ssl=1", "jdbc:mysql://db/shop?user=etl&password=***&ssl=1"),
        ("postgres://etl:pa/ss@db/shop", "postgres://etl:***@db/shop"),
        ("jdbc:oracle:oci:scott/hunter2@db", "jdbc:oracle:oci:scott/***@db"),
        ("İİİİ load --api-key hunter2 --sort-key id", "İİİİ load --api-key *** --sort-key id"),
        ("PGPASSWORD=hunter2 psql", "PGPASSWORD=*** psql"),
        ("mysql -u etl -phunter2 -P3306 shop", "mysql -u etl -p*** -P3306 shop"),
        ("sqoop --password hunter2 --table t", "sqoop --password *** --table t"),
        ('API_KEY = "two words"', 'API_KEY = "***"'),
        ("{'client_secret': 'hunter2'}", "{'client_secret': '***'}"),
        (r"{\"password\": \"hunter2\"}", r"{\"password\": \"***\"}"),
        ("curl -H 'Authorization: Bearer abc.def.ghi.jkl'", "curl -H 'Authorization: Bearer ***'"),
        ("-----BEGIN PRIVATE KEY-----\nMIIB\n-----END", "-----BEGIN PRIVATE KEY-----***-----END"),
        ("LINE 1: CREATE ROLE r PASSWORD 'hunter2'", "LINE 1: CREATE ROLE r PASSWORD '***'"),
        ("a\0b\ud800", "a\ufffdb\ufffd"),
    ],
)
def test_credentials_in_text_are_hidden(text, masked):
    assert Masker().text(text) == masked


@pytest.mark.parametrize("password", ["hunter2", "$hunter2", "%hunter2", "<hunter2", "{hunter2", "a&b;c|d (e)"])
@pytest.mark.parametrize(
    "text",
    [
        "mysql -p'<>' -e 'select 1'",
        'mariadb-dump -h db -p"<>" shop',
        '${MYSQL_BIN} -e "select 1; select \\"a;b\\"" -p\'<>\'',
        'ssh db "mysql -e \\"select 1;\\" -p\'<>\'"',
        "beeline -e 'select 1;\nselect 2' \\\n  -p '<>'",
        "sshpass -p '<>' ssh -p 22 edge",
        "sqoop --password '<>' --table t",
        "redis-cli -h cache -a '<>' flushdb",
        "sqlcmd -S db -U etl -P '<>' -p",
        "mongodump -u etl -p '<>'",
        "echo '<>' | kinit etl@CORP",
        "printf '%s\\n' \"<>\" |\n  /usr/bin/kinit etl",
        "kinit etl <<< '<>'",
        "sqlplus -s 'scott/\"<>\"@db' @load.sql",
        "DB_PASS='<>'; pw=\"<>\"; PGPASSWORD='<>'",
        "!connect jdbc:hive2://hs2:10000 etl '<>'",
        '{"username": "etl", "password": "<>"}',
    ],
)
def test_a_quoted_password_is_hidden_whole_whatever_it_holds(text, password):
    assert Masker().text(text.replace("<>", password)) == text.replace("<>", "***")


@pytest.mark.parametrize(
    "text",
    [
        'n=$(mysql -e "select a -price;\n' + "select 1;" * 2_000 + '" -h db -p<>)',
        "mysql -h mysql \\\n-p<> shop",
        'OPTIONS="-h db -uroot -p<>"',
        "hive -u jdbc:hive2://hs2 -n etl -p <> -f a.hql",
        "beeline <<E\n!connect jdbc:hive2://hs2:10000/d;ssl=true etl <>\nE",
        'datax.py -p "-DsrcPass=<> -Ddt=7" job.json',
        "curl -s -u etl:<> localhost",
        "sqlplus scott/<>@db",
        '$ORACLE_HOME/bin/sqlplus -S -L \\\n  "${DB_USER}/<>@//db:1521/shop" @sql/load.sql',
        "sqlplus scott/<> <<E",
        "sqlplus /nolog <<E\nconnect scott/<>@db\nE",
        "sqlldr userid=scott/<>@db control=jobs/a.ctl",
        "rman target sys/<>@db",
        "redis-cli -a <> ping",
        "redis-cli --user etl --pass <>",
        "echo <> | kinit etl",
        "cd /jobs && echo -n <>|sudo -S ls",
        "echo <> | docker login -u etl --password-stdin",
    ],
    ids=lambda text: text[:40],
)
def test_a_bare_password_is_hidden_wherever_a_command_gives_it(text):
    assert Masker().text(text.replace("<>", "%hunter,2")) == text.replace("<>", "***")


def test_a_password_in_json_may_hold_a_quote():
    assert Masker().text(r'{"password": "a\"b\\", "user": "etl"}') == '{"password": "***", "user": "etl"}'


@pytest.mark.parametrize(
    "text",
    [
        "mysql -u etl -p shop",
        'mysql -p$pw; mysql -p"${pw}"; mysql -p"$DB_PW"; mysql -p{{ conn.shop.password }}; mkdir -p out',
        'sh -c "mysql -p" && echo "done"',
        'python -u datax.py -p"$options" job.json',
        'url = "a?password=%s&token=%(token)s&secret=<your secret>"',
        'datax.py $MYSQL_JOB -p"-Dday=7"',
        "bypass=1",
        "sqlplus / as sysdba; sqlplus /nolog @sql/a.sql; sqlplus scott@db:1521/shop; sqlplus -s $LOGON @sql/a.sql",
        'sqlplus scott/$pw@db; sqlplus "scott/${pw}@db"; sqlplus scott/{{ conn.db.password }}@db',
        "performance and/or cost; connect to/from it",
        'redis-cli -a "$REDIS_PW" ping; ls -a out',
        'echo "$PW" | kinit etl; echo done | tee log; echo failed || kinit -kt etl.keytab; echo 1 | sudo -s',
        "password = read_password()",
        "connect(password=read_password())",
        "if token == other:",
        "PGPASSWORD=$PASSWORD psql",
        'password="{{ conn.shop.password }}"',
        "https://example.com:8080/a@b",
        "max_tokens=5",
    ],
)
def test_references_to_secrets_are_left_readable(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    ("sql", "masked"),
    [
        ("SELECT 'postgres' FROM postgres.public.t -- postgres", "SELECT '***' FROM postgres.public.t -- ***"),
        ('SELECT * FROM "postgres".public."postgres"', 'SELECT * FROM "postgres".public."postgres"'),
        ('SELECT * FROM t WHERE a = "postgres"', 'SELECT * FROM t WHERE a = "***"'),
        ("SELECT 'it''s', postgres, 'postgres'", "SELECT 'it''s', postgres, '***'"),
        (r"SELECT 'it\'s postgres', 'C:\', postgres", r"SELECT 'it\'s ***', 'C:\', postgres"),
        ("SELECT $$postgres$$, /* postgres */ 1", "SELECT $$***$$, /* *** */ 1"),
        ("SELECT * FROM t WHERE pin = 482913", "SELECT * FROM t WHERE pin = ***"),
        ("SELECT 'o'clock!' FROM postgres.t", "SELECT '***' FROM postgres.t"),
        ("CREATE USER u IDENTIFIED BY 'any thing'", "CREATE USER u IDENTIFIED BY '***'"),
        ("UPDATE users SET password=new_password", "UPDATE users SET password=new_password"),
        ("SELECT dblink('host=db password=hunter2')", "SELECT dblink('host=db password=***')"),
    ],
)
def test_sql_is_masked_without_touching_names(sql, masked):
    assert Masker(["postgres", "482913", "o'clock!"]).sql(sql) == masked


def test_values_are_hidden_by_their_key_name_or_flag():
    value = {
        "a": {"db.Password": {"deep": 1}, "region": "north", "pin": "0000"},
        "env": [{"name": "API_TOKEN", "value": "x"}, {"name": "HOME", "value": "/home"}],
        "args": ["--password", "x", "--table", "t"],
    }
    assert Masker(sensitive_keys=["pin"]).value(value) == {
        "a": {"db.Password": "***", "region": "north", "pin": "***"},
        "env": [{"name": "API_TOKEN", "value": "***"}, {"name": "HOME", "value": "/home"}],
        "args": ["--password", "***", "--table", "t"],
    }


def test_a_secret_that_contains_another_is_hidden_whole():
    assert Masker(["hunter", "hunter-two"]).text("hunter-two") == "***"


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE USER a IDENTIFIED BY <>",
        "ALTER USER a IDENTIFIED BY <> REPLACE <>",
        "CREATE LOGIN a WITH PASSWORD = <>",
        "CONNECT scott/<>@db",
        "SET fs.s3a.secret.key=<>;",
        "USE d;\n-- the key\nSET my.option=<>;",
        "# don't log\nSELECT aes_decrypt(c,'<>')",
        "# don't log\nSELECT f('a <> b') # it's secret",
        "#don't log\nSELECT f('a <> b')",
        "// don't log\nSELECT f('a <> b') // it's secret",
        "SELECT $$it's ok$$, pgp_sym_decrypt(c,'<>')",
        "SELECT $a$it's <>$a$, f('a <> b'), $$it's$$",
        "SELECT `it's`, f('a <> b'), `it's`",
        "SELECT q'[it's]', f('a <> b')",
        "SELECT [it's], f('<>'), [it's]",
        'SELECT CASE WHEN a THEN "a\n<>" END',
        "DO $$ BEGIN PERFORM f('a <> b'); END $$",
    ],
)
def test_a_known_secret_is_hidden_wherever_sql_holds_it_as_a_value(sql):
    assert Masker(["Hunter2pass"]).sql(sql.replace("<>", "Hunter2pass")) == sql.replace("<>", "***")


@pytest.mark.parametrize(
    "sql",
    [
        "SET hivevar:password=<>",
        "CONNECT scott/<>@db\nSELECT 1;",
        "!connect jdbc:hive2://hs2:10000 etl <>\nSELECT 1;",
        "SELECT 1; /* key */ set fs.s3a.secret.key = <>;",
        "CREATE USER a IDENTIFIED BY <>;",
        'CREATE USER a IDENTIFIED BY "<>"',
        "CREATE USER a IDENTIFIED WITH sha256_password BY '<>'",
        "CREATE TABLE t WITH ('password' = '<>')",
        'CREATE TABLE t OPTIONS ("password"="<>")',
        "SELECT dblink($$host=db password=<>$$)",
    ],
)
def test_an_unknown_secret_is_hidden_by_its_place_in_sql(sql):
    assert Masker().sql(sql.replace("<>", "Other9pass")) == sql.replace("<>", "***")


@pytest.mark.parametrize(
    "sql",
    [
        "# don't log\nSELECT * FROM postgres.public.t",
        "#don't log\nSELECT 'a' FROM postgres.public.t JOIN postgres",
        "SELECT $$it's ok$$ FROM postgres.public.t",
        "DO $$ BEGIN INSERT INTO postgres.public.t SELECT postgres FROM s; END $$",
        "SELECT a #> '{b}' FROM #staged JOIN postgres.public.t",
        "SELECT * FROM v$a$b, postgres.public.t",
        "SET search_path=postgres; SET hivevar:db=postgres; SET ROLE postgres",
        "SET @a = 1\nSELECT postgres FROM t",
        "UPDATE t\nSET password=postgres.f(a), b=postgres",
        "SELECT 'password=' || postgres || '!' FROM postgres_copy, t_482913, auth.sessions",
        "SET hivevar:password=${env:PASSWORD}",
    ],
)
def test_a_name_that_is_spelled_like_a_secret_is_kept(sql):
    assert Masker(["postgres", "482913", "auth.sessions"]).sql(sql) == sql


def test_a_secret_is_hidden_as_a_string_escapes_it():
    assert Masker(["o'clock!"]).sql(r"SELECT 'o''clock!', 'o\'clock!'") == "SELECT '***', '***'"


@pytest.mark.parametrize("table", ["auth.sessions", "my-project.auth.sessions", '"auth"."sessions"'])
def test_what_only_a_key_makes_secret_is_hidden_in_literals_alone(table):
    masker = Masker(inferred=Masker().secrets_in({"params": {"token_table": table}}))
    assert masker.sql(f"INSERT INTO {table} SELECT '{table}'") == f"INSERT INTO {table} SELECT '***'"
    assert masker.text(f"load {table}") == "load ***"


@pytest.mark.parametrize(
    ("source", "masked"),
    [
        ("call(token=prod_token, max_token=100)", "call(token=prod_token, max_token=100)"),
        ("import postgres  # postgres", "import postgres  # ***"),
        ("call(token='abc', url=\"a?token=abc\", b=postgres)", "call(token='***', url=\"a?token=***\", b=postgres)"),
        ('url = "a?token=" + token + "&b"', 'url = "a?token=" + token + "&b"'),
        ("a = '''it's\npostgres'''; postgres", "a = '''it's\n***'''; postgres"),
        ('f"{decrypt("postgres")}"', 'f"{decrypt("***")}"'),
        ("pin = 482913", "pin = ***"),
    ],
)
def test_python_is_masked_in_its_literals_and_comments(source, masked):
    assert Masker(["postgres", "482913"]).python(source) == masked


def test_a_large_statement_is_kept_whole():
    gaps, rows = [], "('a','bb','c')," * 60_000
    masked = Masker(["Hunter2pass"], notices=gaps).sql(f"DELETE FROM tokens WHERE k IN ({rows}('Hunter2pass'))")
    assert (masked, gaps) == (f"DELETE FROM tokens WHERE k IN ({rows}('***'))", [])


@pytest.mark.parametrize(
    "sql",
    ["SELECT " + "'Hunter2pass'," * 30_000, "SELECT '".ljust(MAX_SQL_LENGTH - 6) + "Hunter2pass'"],
    ids=["too many secrets", "a secret across the cut"],
)
def test_sql_that_is_too_much_to_search_is_cut_and_is_a_gap(sql):
    gaps = []
    masked = Masker(["Hunter2pass"], notices=gaps).sql(sql)
    assert "Hunt" not in masked
    assert masked.endswith(f"[cut from {len(sql):,} characters]")
    assert [gap.say() for gap in gaps] == ["Some of its SQL was too long to mask, so the end of it is not recorded."]


@pytest.mark.parametrize("comment", ["-- load", "# load", "// load"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_comment_ends_with_any_line_end(comment, line_end):
    sql = f"{comment}{line_end}COPY orders_pw FROM 's3://b/k' SECRET_ACCESS_KEY 'hunter22'"
    assert Masker(["orders_pw"]).sql(sql) == sql.replace("hunter22", "***")
