"""The server's access control, its routes and its rebuilds."""

import json
import re
import socket
from http.client import HTTPConnection
from queue import Queue
from threading import Event, Thread, Timer
from urllib.parse import urlencode

import polars as pl
import pytest
from kit import get_conditions, write_files
from lxml import html

import yamaa
from yamaa.reports.review_site import server as servers
from yamaa.reports.review_site.publishing import MANIFEST_NAME
from yamaa.reports.review_site.server import ReviewServer
from yamaa.reports.review_site.table_queries import QueryError, query_rows
from yamaa.reports.review_site.watcher import wait_for_change
from yamaa.system import host

ADVS = """
    domain: ADVS
    keys: [USUBJID, KIND, SEQ]
    input: {VS: {path: vs.csv, types: {RES: int, DAY: int}}, NAMES: names.csv}
    output: {path: advs.csv, report: r.csv, columns: [USUBJID, KIND, SEQ, AVAL, CAT, HIGH, NAME], order_by: [AVAL]}
    intermediates:
    - {id: N, dataset: NAMES, key: [USUBJID], derivations: {T: {case: [{when: "NAMES.NAME = 'x'", then: "'X'"}]}}}
    columns:
    - {name: USUBJID, type: str, derivation: {str_template: "S{VS.SUBJECT}"}}
    - {name: KIND, type: str}
    - {name: SEQ, type: int, derivation: {row_number: {window: {group_by: [USUBJID, KIND], order_by: [AVAL]}}}}
    - {name: AVAL, type: int, verifications: [{range: {max: 20, severity: warning}}]}
    - {name: CAT, type: str, derivation: {cut: {source: AVAL, breaks: [10], labels: [A, B], missing: C}}}
    - {name: HIGH, type: str, derivation: {flag: AVAL > 5}}
    - {name: NAME, type: str, derivation: N.T}
    rows:
    - id: obs
      dataset: VS
      filter: AVAL <> 2
      derivations: {KIND: "'OBS'", AVAL: {case: [{when: VS.DAY > 1, then: VS.RES}, {otherwise: 2}]}}
    - {id: sum, dataset: VS, group_by: [VS.SUBJECT], derivations: {KIND: "'SUM'", AVAL: {aggregate: SUM(VS.RES)}}}
"""


def send_request(server, path, parameters=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    headers = {"Cookie": f"yamaa-review-{server.port}={server.token}"} | headers
    connection.request("GET", f"{path}?{urlencode(parameters)}" if parameters else path, headers=headers)
    with connection.getresponse() as response:
        response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def test_a_request_needs_the_token_and_a_local_host_name(serve, write_study):
    server = serve(path := write_study(), output=path.parent)
    assert server.socket.getsockname()[0] == "127.0.0.1"
    routes = ["/", "/adsl.xlsx", "/status", "/table?name=ADSL", "/subject?id=S1", "/subjects"]
    for headers, status in ({}, 200), ({"Cookie": ""}, 403), ({"Host": "other.invalid"}, 400):
        assert [send_request(server, route, **headers).status for route in routes] == [status] * len(routes)
    assert send_request(server, "/", {"token": "\N{EN DASH}"}, Cookie="").status == 403
    response = send_request(server, "/table", {"name": "ADSL", "token": server.token}, Cookie="")
    assert response.getheader("Location") == f"http://127.0.0.1:{server.port}/table?name=ADSL"
    assert "HttpOnly" in response.getheader("Set-Cookie")
    for route, status in {
        "/dm.csv": 404,
        "/../study/dm.csv": 404,
        f"/{MANIFEST_NAME}": 404,
        "/subject?id=S3": 404,
        "/table?name=ADSL&page=0": 400,
        "/table?name=ADSL&page=99": 200,
        "/table?name=ADSL&records=3": 404,
        "/table?name=ADSL&branch=[1]": 400,
        "/table?name=dm.csv&branch=[]": 404,
        "/table?name=ADSL&issue=x": 404,
        "/cell?table=ADSL&column=X": 404,
        "/cell?table=ADSL&column=AGE&record=x": 400,
        "/cell?table=ADSL&column=AGE&record=1&build=0": 409,
    }.items():
        assert (route, send_request(server, route).status) == (route, status)


def test_without_data_no_route_gives_a_value(serve, write_study, tmp_path):
    server = serve(write_study(["SECRET1,70707,SECRET"]), data=False)
    (tmp_path / "site" / "index.html").write_text("edited")
    assert isinstance(server.rebuild(), yamaa.Error)
    routes = ["/table?name=ADSL", "/table?name=dm.csv", "/subjects", "/cell?table=ADSL&column=AGE", "/subject"]
    responses = [send_request(server, route) for route in ["/", "/adsl.html", "/status", *routes]]
    assert [each.status for each in responses] == [200] * 3 + [404] * len(routes)
    assert not any(re.search("SECRET|70707", each.text) for each in responses)


def test_every_count_opens_that_many_rows(serve, tmp_path):
    files = {"advs.yaml": ADVS, "names.csv": "USUBJID,NAME\nS1,x\nS2,y\n"}
    server = serve(write_files(tmp_path, files | {"vs.csv": "SUBJECT,DAY,RES\n1,1,5\n1,2,30\n2,2,4\n2,3,7\n3,1,\n"}))
    page, opened = html.fromstring(send_request(server, "/advs.html").text), {}
    for link in page.xpath("//a[contains(@data-live, 'branch=') or contains(@data-live, 'issue=')]"):
        table = html.fromstring(send_request(server, f"/{link.get('data-live')}").text)
        rows = [" ".join(row.xpath("td//text()")) for row in table.xpath("//tbody/tr")]
        assert len(rows) == int(re.search(r"\d+", link.text)[0]), link.attrib
        opened[table.find_class("chip")[0].text.partition(".derivation")[0]] = rows
    assert opened["Branch true of columns.HIGH"] == [
        "S2 OBS 2 7 A Y \N{EN DASH}",
        "S2 SUM 1 11 B Y \N{EN DASH}",
        "S1 OBS 1 30 B Y X",
        "S1 SUM 1 35 B Y X",
    ]
    assert opened["Branch 1 of intermediates.N"] == ["S1 x"]
    assert [len(rows) for name, rows in opened.items() if not name.startswith("Branch")] == [2]


def test_a_sum_too_large_to_trace_says_so(serve, write_study):
    total = "derivation: {aggregate: {expr: SUM(AGE), group_by: [NOTE]}}"
    path = write_study([f"S{n},1,a" for n in range(1001)])
    path.write_text(re.sub(r"derivation:\n.*", total, path.read_text(), flags=re.DOTALL))
    cell = json.loads(send_request(serve(path), "/cell?table=ADSL&column=GROUP&record=1").text)
    assert [1001] in [cell["texts"][node[5]] for nodes in cell["lists"] for node in nodes]


@pytest.mark.parametrize(
    ("filters", "sort", "expected_rows"),
    [
        ({"TEXT": "a."}, "", [1]),
        ({"TEXT": "A"}, "", [0, 1]),
        ({"TEXT": "=ab"}, "", [0]),
        ({"TEXT": "<>ab"}, "", [1, 2]),
        ({"TEXT": "="}, "", [2]),
        ({"TEXT": "<>", "NUMBER": "<10"}, "", [1]),
        ({"NUMBER": "9007199254740993"}, "", [0]),
        ({"NUMBER": ">=1.5"}, "NUMBER", [1, 2, 0]),
        ({"DIGITS": ">9"}, "", [0]),
        ({"DATE": ">=2024-02"}, "", [1]),
        ({}, "DIGITS", [1, 0, 2]),
        ({"NUMBER": "x"}, "", "not a number"),
        ({}, "OTHER", "no column OTHER"),
    ],
)
def test_filters_and_sort_orders(filters, sort, expected_rows):
    frame = pl.DataFrame({"TEXT": ["ab", "A.", None], "NUMBER": [2**53 + 1, 2, 2**53], "DIGITS": ["10", "9", None]})
    frame = frame.with_columns(DATE=pl.Series(["2024-01-31", "2024-02-01", None]).str.to_date())
    if isinstance(expected_rows, str):
        with pytest.raises(QueryError, match=expected_rows):
            query_rows(frame, None, filters, sort)
    else:
        assert query_rows(frame, None, filters, sort).to_list() == expected_rows


def test_the_watcher_rebuilds_after_each_change_including_one_during_a_build(
    serve, write_study, save_review, monkeypatch
):
    path, results, statuses = write_study(), Queue(), []

    def build_then_edit(*arguments, **options):
        site = yamaa.review(*arguments, **options)
        write_study(["S1,40,edited during the first build"])
        return site

    def request_then_build(*arguments, **options):
        statuses.append(send_request(server, "/adsl.html").text)
        return yamaa.review(*arguments, **options)

    monkeypatch.setattr(servers, "review", build_then_edit)
    server = serve(path)
    monkeypatch.setattr(servers, "review", request_then_build)
    Thread(target=server.watch, args=[results.put], daemon=True).start()
    assert b"edited during" in results.get(timeout=60).files["adsl.html"] and "Rebuilding" in statuses[0]
    path.write_text("columns: [")
    while not isinstance(results.get(timeout=60), yamaa.Error):
        pass
    assert "cannot be built" in send_request(server, "/").text
    write_study()
    save_review(path.parent / "reviews", server.state.site.pages[0], "A")
    while isinstance(site := results.get(timeout=60), yamaa.Error) or not site.pages[0].review_status.approvals:
        pass


def test_a_log_or_the_site_in_the_study_is_no_change(write_study):
    path, stop_event = write_study(), Event()
    since_ns = max(each.stat().st_ctime_ns for each in path.parent.iterdir()) + 1
    site = yamaa.review(path, path.parent)
    Timer(0.1, (path.parent / "serve.log").write_text, ["rebuilt"]).start()
    Timer(0.5, stop_event.set).start()
    assert not wait_for_change(site, [], since_ns, stop_event)


def test_the_default_port_is_the_same_at_each_start(write_study, tmp_path, monkeypatch):
    ports, listen = [], servers._listen
    monkeypatch.setattr(servers, "_listen", lambda port: (ports.append(port), listen(0))[1])
    for path in [write_study()] * 2:
        with ReviewServer(path, tmp_path / "site"):
            pass
    assert ports[0] == ports[1] >= 20_000


@pytest.mark.parametrize(("system", "reuses_address"), [(host.SYSTEM, host.SYSTEM != "windows"), ("windows", False)])
def test_a_busy_port_is_rejected_before_the_site_is_built(
    serve, write_study, tmp_path, monkeypatch, system, reuses_address
):
    path = write_study()
    monkeypatch.setattr("yamaa.system.host.SYSTEM", system)
    server = serve(path)
    # On Windows, SO_REUSEADDR would let the second server bind without an error.
    assert bool(server.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)) == reuses_address
    with pytest.raises(yamaa.Error, match=f"port {server.port}") as error:
        ReviewServer(path, tmp_path / "second", port=server.port)
    assert get_conditions(error.value) == ["port_unavailable"] and not (tmp_path / "second").exists()
