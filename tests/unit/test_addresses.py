import pytest

from catalog_core.addresses import name_without_credentials, without_credentials


@pytest.mark.parametrize(
    ("address", "bare"),
    [
        ("postgres://u:pa/ss9@h:5432", "postgres://h:5432"),
        ("postgres://u:12/s@s@h:5432/db?user=a@b", "postgres://h:5432/db"),
        ("postgres://h:5432/db?user=a@b", "postgres://h:5432/db"),
        ("sftp://u:p/a?s;s=9@h/a@b", "sftp://h/a@b"),
        ("https://me@example.org:p@ss@h/a", "https://h/a"),
        ("jdbc:sqlserver://h:1433;user=a@b;databaseName=shop", "jdbc:sqlserver://h:1433/shop"),
        ("awsathena://u:12/s@s@h", "awsathena://h"),
        ("trino://u:p@s/s@h:8080/hive", "trino://h:8080/hive"),
        ("acmedb://u:12/s@s@h/db?user=a@b", "acmedb://h/db"),
        ("u:pw@h", "h"),
        ("u:p/w@h:5432", "h:5432"),
        ("jdbc:oracle:oci:scott/pw@db", "jdbc:oracle:oci:@db"),
        ('jdbc:oracle:thin:scott/"p@w"@//h:1521/db', "jdbc:oracle:thin:@//h:1521/db"),
    ],
)
def test_credentials_are_dropped(address, bare):
    assert without_credentials(address) == bare


@pytest.mark.parametrize(
    "address",
    [
        "abfss://container@account.dfs.core.windows.net/a",
        "s3://bucket/a:b@c",
        "hdfs://nn1:8020,nn2:8020/user/a@b",
        "http://[::1]:8080/a@b",
        "sqlite:////data/a:b@c.db",
        "sqlite://C:/data/a@b.db",
        "sqlite:a@b.db",
        "/data/a:b@c.db",
        r"C:\data\a@b.db",
        "dbfs:/a@b",
        "arn:aws:iam::1:user/a@b",
        "git@example.org:team/repo.git",
    ],
)
def test_an_at_sign_that_is_part_of_the_address_is_kept(address):
    assert without_credentials(address) == address


@pytest.mark.parametrize(
    ("name", "bare"),
    [
        ("k?X-Amz-Date=1&X-Amz-Signature=abc", "k"),
        ("a?.csv?sv=1&sig=abc", "a?.csv"),
        ("https://u:pw@h/items?page=2", "https://h/items?page=2"),
        ("logs/token=a/part;1:b@c", "logs/token=a/part;1:b@c"),
        ("items?sort_key=id", "items?sort_key=id"),
    ],
)
def test_a_name_loses_only_what_grants_access(name, bare):
    assert name_without_credentials(name) == bare
