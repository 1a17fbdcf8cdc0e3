"""Access control, restarts and rebuilds of a server of the pilot study, in headless Chromium."""

import re
from queue import Queue
from secrets import token_hex
from threading import Semaphore, Thread

import pytest
from playwright.sync_api import expect
from study_kit import SUBJECT, copy_pilot, find_cells, replace_text, requires_pilot, set_subject_field

import yamaa
from yamaa.reports.review_site import server as servers
from yamaa.reports.review_site.server import ReviewServer

pytestmark = requires_pilot
TIMEOUT_SECONDS = 300
DRAFT_FIELD = "[name=task] textarea"


@pytest.fixture
def study(tmp_path):
    """A copy of the pilot to modify. Its project lists only ADSL, which keeps each rebuild short."""
    directory = copy_pilot(tmp_path / "study")
    replace_text(directory / "project.yaml", ", adae.yaml, advs.yaml, adlbc.yaml, adtte.yaml", "")
    return directory


def get_page_url(server, route):
    return server.url.replace("/?", f"/{route}?")


def test_a_browser_needs_the_token_and_a_local_host_name(browser, study_server):
    assert study_server.socket.getsockname()[0] == "127.0.0.1"
    url = f"http://127.0.0.1:{study_server.port}/subject?id={SUBJECT}"
    with browser.new_page() as page:  # a new context has no cookie
        for query in "", "&token=incorrect":
            assert page.goto(url + query).status == 403
            expect(page.locator("body")).to_have_text(re.compile("^Open the address .* with its token.$"))
        page.goto(f"{url}&token={study_server.token}")
        expect(page.locator("h1")).to_have_text(f"Subject {SUBJECT}")
        assert page.url == url and page.reload().status == 200
        # A page cannot set the Host header, so this request uses the context's HTTP client and its cookie.
        assert page.request.get(url).status == 200
        assert page.request.get(url, headers={"Host": "other.invalid"}).status == 400


def test_without_data_no_route_gives_a_value_and_invalid_yaml_has_a_location(page, serve, tmp_path):
    study = copy_pilot(tmp_path / "study")
    replace_text(study / "adtte.yaml", "keys: [STUDYID, USUBJID, PARAMCD]", "keys: [STUDYID, USUBJID, PARAMCD")
    server = serve(study, page, data=False)
    expect(page.locator("header .badge")).to_have_text("No subject data")
    expected_statuses = {each.file: 200 for each in server.state.site.pages} | {"": 200, "status": 200}
    data_routes = ["table?name=ADSL", "table?name=input/lb.csv", f"subject?id={SUBJECT}", "subjects?words=01"]
    expected_statuses |= dict.fromkeys([*data_routes, "cell?table=ADSL&column=USUBJID&record=1", "input/lb.csv"], 404)
    assert len(server.state.site.pages) == 5
    for route, status in expected_statuses.items():
        assert page.goto(f"http://127.0.0.1:{server.port}/{route}").status == status, route
        assert not re.search(r"01-7\d\d-\d{4}|201[234]-\d\d-\d\d", page.content()), route
        expect(page.locator("table.data tbody tr")).to_have_count(0)
    page.goto(get_page_url(server, "adsl.html"))
    page.click("#output th[data-name=AGE]")
    expect(page.locator("#explanation h3")).to_have_text(["Rule"])
    page.goto(get_page_url(server, "adtte.html"))
    expect(page.locator("#output .notice.bad")).to_contain_text(re.compile(r"adtte\.yaml:\d"))


def test_a_draft_survives_a_second_tab_and_a_restart_on_the_default_port(page, context, study, tmp_path):
    # The default port depends on the directory's name, so a unique name avoids the port of a concurrent test run.
    study = study.rename(tmp_path / f"study-{token_hex()}")
    with ReviewServer(study, tmp_path / "site", data=False) as first, context.new_page() as other:
        for tab in page, other:
            tab.goto(get_page_url(first, "adsl.html"))
        page.fill(DRAFT_FIELD, "A draft.")
        expect(other.locator(DRAFT_FIELD)).to_have_value("A draft.")
        other.fill("[name=reviewer]", "A")
        expect(page.locator("[name=reviewer]")).to_have_value("A")
    expect(page.locator("#banner")).to_contain_text("The server has stopped")
    with ReviewServer(study, tmp_path / "site", data=False) as second:
        assert second.port == first.port and second.token != first.token
        expect(page.locator("#banner")).to_contain_text("The server has restarted")
        page.goto(get_page_url(second, "adsl.html"))
        expect(page.locator("#banner")).to_be_empty()
        expect(page.locator(DRAFT_FIELD)).to_have_value("A draft.")
        expect(page.locator("[name=reviewer]")).to_have_value("A")


def test_a_background_rebuild_keeps_the_selection_the_scroll_offset_and_the_draft(page, serve, study, monkeypatch):
    build_permits, results = Semaphore(0), Queue()

    def build_then_edit(*arguments, **options):
        site = yamaa.review(*arguments, **options)
        set_subject_field(study / "input/sc.csv", "SCSTRESN", "30")
        return site

    def wait_then_build(*arguments, **options):
        assert build_permits.acquire(timeout=TIMEOUT_SECONDS)
        return yamaa.review(*arguments, **options)

    def log_result(result):
        (study / "serve.log").write_text(str(result), encoding="utf-8")
        results.put(result)

    monkeypatch.setattr(servers, "review", build_then_edit)
    server = serve(study, subjects=[SUBJECT])
    monkeypatch.setattr(servers, "review", wait_then_build)
    Thread(target=server.watch, args=[log_result], daemon=True).start()

    # The edit during the first build starts a rebuild, which blocks. Meanwhile the first build is served.
    page.goto(get_page_url(server, "adsl.html"))
    expect(page.locator("#banner")).to_contain_text("Rebuilding")
    page.fill(DRAFT_FIELD, "A draft.")
    cell = find_cells(page, "EDUCLVL", "#output").and_(page.locator(f"tr[data-subject='{SUBJECT}'] > *"))
    old_title = f"EDUCLVL = {cell.inner_text()}"
    cell.click()
    expect(page.locator("#explanation-title")).to_have_text(old_title)

    build_permits.release()
    assert not isinstance(results.get(timeout=TIMEOUT_SECONDS), yamaa.Error)
    # A rebuild that the log had started would block, and the banner would say "Rebuilding".
    expect(page.locator("#banner")).to_contain_text("A newer build is ready")
    assert page.inner_text("#explanation-title") == old_title != "EDUCLVL = 30"
    page.locator("#reload").focus()
    scroll_offsets = "[scrollY, document.querySelector('#output .scroll').scrollLeft]"
    expected_offsets = page.evaluate(scroll_offsets)
    assert min(expected_offsets) > 0
    page.keyboard.press("Enter")
    expect(page.locator("#explanation-title")).to_have_text("EDUCLVL = 30")
    expect(page.locator("#banner")).to_be_empty()
    expect(page.locator(DRAFT_FIELD)).to_have_value("A draft.")
    assert page.evaluate(scroll_offsets) == pytest.approx(expected_offsets, abs=2)


def test_a_broken_project_shows_a_banner_until_it_is_repaired(page, serve, study):
    server = serve(study, page, data=False)
    Thread(target=server.watch, args=[lambda result: None], daemon=True).start()
    expect(page.locator(".outcome")).to_have_text("Built")
    replace_text(study / "project.yaml", "[adsl.yaml]", "[adsl.yaml")
    expect(page.locator("#banner")).to_contain_text(re.compile(r"cannot be built.*project\.yaml:\d", re.DOTALL))
    expect(page.locator(".outcome")).to_be_hidden()
    page.get_by_role("link", name="ADSL").first.click()
    expect(page).to_have_title("ADSL · Review")
    expect(page.locator("#banner")).to_contain_text("The study cannot be built")
    expect(page.locator(".outcome")).to_be_hidden()
    replace_text(study / "project.yaml", "[adsl.yaml", "[adsl.yaml]")
    expect(page.locator("#banner")).to_contain_text("A newer build is ready")
    page.click("#reload")
    expect(page.locator(".outcome")).to_be_visible()
