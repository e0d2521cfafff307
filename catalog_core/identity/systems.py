"""How each system names its datasets. To support another, add a row."""

from dataclasses import dataclass
from typing import Literal

from catalog_core.model.declarations import CasePolicy

DatasetType = Literal[
    "rdbms_table", "hive_table", "iceberg_table", "kafka_topic", "storage_path", "report", "logical_dataset", "dataset"
]


@dataclass(frozen=True)
class System:
    name: str
    type: DatasetType = "rdbms_table"
    levels: int = 0
    """The parts of a full table name. Paths and topics have no fixed number."""
    case: CasePolicy = "sensitive"
    fold: Literal["lower", "upper"] = "lower"
    port: int | None = None
    default_schema: str | None = None
    """What stands before a bare table name."""
    schemes: tuple[str, ...] = ()
    """What else a namespace may begin with."""
    temporary: tuple[str, ...] = ()
    """Patterns of temporary names. One with dots is matched against as many trailing parts."""
    implied_catalog: str | None = None
    """A leading part that says nothing."""
    instance: Literal["host", "file", "first_part"] = "host"
    dialect: str | None = None
    """sqlglot's name for its SQL, where that is not the system's own."""


TEMPORARY_TABLES = ("*__dbt_tmp", "*__dbt_tmp[0-9]*", "*__dbt_backup")
TEMPORARY_FOLDERS = ("_temporary", ".spark-staging-*", ".hive-staging*", ".spark-bigquery-*")

_QUOTED: CasePolicy = "fold-unless-quoted"
_ANY_CASE: CasePolicy = "insensitive"
_PG_TEMP = ("pg_temp.*", "pg_temp_[0-9]*.*")
_HIVE_TEMP = ("values__tmp__table__[0-9]*", "*_temp-*", "global_temp.*")

OTHER = System("other", "dataset")
HIVE = System("hive", "hive_table", 2, _ANY_CASE, "lower", 9083, "default", (), _HIVE_TEMP, "spark_catalog")
ICEBERG = System("iceberg", "iceberg_table", 2, _ANY_CASE)

SYSTEMS = (
    System("postgres", "rdbms_table", 3, _QUOTED, "lower", 5432, "public", ("postgresql",), _PG_TEMP),
    System("redshift", "rdbms_table", 3, _ANY_CASE, "lower", 5439, "public", (), (*_PG_TEMP, "#*")),
    System("mysql", levels=2, port=3306, schemes=("mariadb",), temporary=("#sql*", "_*_gho", "_*_ghc", "_*_del")),
    System("starrocks", levels=2, port=9030),
    System("doris", levels=2, port=9030),
    System("clickhouse", levels=2, port=8123, default_schema="default"),
    System(
        "sqlserver", "rdbms_table", 3, _ANY_CASE, "lower", 1433, "dbo", ("mssql",), ("#*", "tempdb.*.*"), dialect="tsql"
    ),
    System("oracle", "rdbms_table", 3, _QUOTED, "upper", 1521, temporary=("ora$ptt_*", "bin$*")),
    System("teradata", "rdbms_table", 2, _ANY_CASE, "lower", 1025),
    System("snowflake", "rdbms_table", 3, _QUOTED, "upper", None, "PUBLIC", temporary=("snowpark_temp_*",)),
    System("bigquery", levels=3, temporary=("_*.anon*", "_script*.*"), instance="first_part"),
    System("trino", "rdbms_table", 3, _ANY_CASE, "lower", 8080, None, ("presto",), ("tmp_trino_*",)),
    System("athena", "rdbms_table", 3, _ANY_CASE, schemes=("awsathena",), temporary=("tmp_trino_*",)),
    System("databricks", "rdbms_table", 3, _ANY_CASE, "lower", None, "default", ("unitycatalog",), ("global_temp.*",)),
    System("duckdb", "rdbms_table", 3, _ANY_CASE, "lower", None, "main", (), ("temp.*", "temp.*.*"), instance="file"),
    System("sqlite", "rdbms_table", 1, _ANY_CASE, temporary=("temp.*",), implied_catalog="main", instance="file"),
    HIVE,
    System("glue", "hive_table", 2, _ANY_CASE, "lower", None, "default", (), _HIVE_TEMP, dialect="athena"),
    ICEBERG,
    System("kafka", "kafka_topic", port=9092, temporary=("*-changelog", "*-repartition")),
    System("s3", "storage_path", schemes=("s3a", "s3n")),
    System("gs", "storage_path", schemes=("gcs",)),
    System("abfss", "storage_path", schemes=("abfs",)),
    System("wasbs", "storage_path", schemes=("wasb",)),
    # A host with no port may be a nameservice, so none is added.
    System("hdfs", "storage_path"),
    System("dbfs", "storage_path"),
    System("file", "storage_path"),
    # These run jobs and hold no data. They are registered for the links to their logs.
    System("yarn", "dataset"),
    System("kubernetes", "dataset"),
    System("report", "report"),
    System("logical", "logical_dataset"),
    OTHER,
)

SYSTEM_BY_SCHEME = {scheme: system for system in SYSTEMS for scheme in (system.name, *system.schemes)}
SYSTEM_BY_SCHEME |= dict.fromkeys(("hive2", "spark", "thrift"), HIVE)
PORT_BY_SCHEME = {"hive2": 10000, "spark": 10000}
"""Where a scheme reaches another server of its system."""
