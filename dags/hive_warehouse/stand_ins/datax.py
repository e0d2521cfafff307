#!/usr/bin/env python3
"""Stands in for DataX: it copies from MySQL to a local folder, and prints in the formats that DataX does."""

import argparse
import json
import subprocess
import sys
import time
import uuid
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

TYPES = {"bigint": int, "double": float, "string": str}


def say(level, source, message):
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')}.000 [job-0] {level:<5} {source} - {message}", flush=True)


def fetch(reader):
    (connection,) = reader["connection"]
    url = urlsplit(connection["jdbcUrl"][0].removeprefix("jdbc:"))
    query = f"SELECT {', '.join(reader['column'])} FROM {connection['table'][0]} WHERE {reader['where']}"
    client = ["mysql", "-h", url.hostname, "-P", str(url.port), "-u", reader["username"], url.path[1:], "-Nse", query]
    return [line.split("\t") for line in subprocess.check_output(client, text=True).splitlines()]


def write(writer, rows):
    """Return how many rows were written before the first that does not fit its columns."""
    Path(writer["path"]).mkdir(parents=True, exist_ok=True)
    with Path(writer["path"], f"{writer['fileName']}__{uuid.uuid4().hex}").open("w") as file:
        for written, row in enumerate(rows):
            try:
                values = [TYPES[column["type"]](value) for column, value in zip(writer["column"], row, strict=True)]
            except ValueError:
                return written
            print(*values, sep=writer["fieldDelimiter"], file=file)
    return len(rows)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("-p", default="")
    parser.add_argument("job")
    arguments = parser.parse_args()
    parameters = dict(word.removeprefix("-D").split("=", 1) for word in arguments.p.split())
    (job,) = json.loads(Template(Path(arguments.job).read_text()).safe_substitute(parameters))["job"]["content"]

    rows = fetch(job["reader"]["parameter"])
    written = write(job["writer"]["parameter"], rows)
    failed = int(written < len(rows))
    progress = f"Total {written + failed} records, 0 bytes | Speed 0B/s, 0 records/s | Error {failed} records, 0 bytes"
    say("INFO", "StandAloneJobContainerCommunicator", progress)
    if failed:
        say("ERROR", "Engine", "\n\n经DataX智能分析,该任务最可能的错误原因是:")
        error = "com.alibaba.datax.common.exception.DataXException: Code:[Framework-14], Description:[脏数据过多]."
        print(f"{error}  - 脏数据条数检查不通过，限制是[0]条，但实际上捕获了[1]条.")
        sys.exit(1)
    say("INFO", "JobContainer", "")
    print(f"{'读出记录总数':<26}: {written:>19}\n{'读写失败总数':<26}: {failed:>19}")


if __name__ == "__main__":
    main()
