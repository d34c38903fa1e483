"""PostgreSQL's own client, which is the baseline of most benchmarks."""

import subprocess


def psql(url, *arguments):
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url, *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def psql_copy(url, path, query):
    psql(url, "-c", f"\\copy ({query}) TO '{path}' CSV HEADER")
