"""Time the answers of `yamaa review --serve`: python perf/review_server.py [PROJECT | ROWS].

Without a project, each specification in specs/ is served on a synthetic study of ROWS rows, by default a million.
Every request is new to the server, and the slowest of each kind is reported.
"""

import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from study import write_study

from yamaa.reports.review_site.server import ReviewServer

MAX_SECONDS = 0.5


def time_request(server, route, parameters):
    connection, start = HTTPConnection("127.0.0.1", server.port), time.perf_counter()
    cookie = f"yamaa-review-{server.port}={server.token}"
    connection.request("GET", f"/{route}?{urlencode(parameters)}", headers={"Cookie": cookie})
    response = connection.getresponse()
    assert response.read() and response.status == 200, (route, parameters, response.status)
    connection.close()
    return time.perf_counter() - start


def measure_server(path, output):
    """Print the times for the largest dataset: a subject, and a filter and an explanation for each column."""
    start = time.perf_counter()
    with ReviewServer(path, output, port=0) as server:
        build_seconds = time.perf_counter() - start
        table = max(server.state.site.catalog.outputs.values(), key=lambda each: each.frame.height)
        row = table.frame.height * 4 // 7
        subject = time_request(server, "subject", {"id": table.subjects[row]})
        cells = table.format_cells([row]).row(0, named=True)
        filtering = max(
            time_request(server, "table", {"name": table.name, f"filter.{name}": text or "="})
            for name, text in cells.items()
        )
        explanation, column = max(
            (time_request(server, "cell", {"table": table.name, "column": name, "record": row + 1}), name)
            for name in cells
        )
    times = f"{build_seconds:7.1f} s{subject:7.2f} s{filtering:7.2f} s{explanation:11.2f} s"
    print(f"{path.stem:12}{table.frame.height:10,}{times} ({column})", flush=True)
    return max(subject, filtering, explanation)


def main(target="1000000"):
    print("study             rows    build  subject   filter  explanation")
    with TemporaryDirectory() as temporary:
        paths = [Path(target)]
        if target.isdigit():
            write_study(directory := Path(temporary, "study"), int(target), seed=1, shuffle=False)
            paths = sorted(directory.glob("*.yaml"))
        return int(max([measure_server(path, Path(temporary, path.stem)) for path in paths]) > MAX_SECONDS)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
