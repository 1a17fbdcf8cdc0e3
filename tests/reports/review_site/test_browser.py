"""The pages as a reviewer uses them, in headless Chromium."""

import json
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect
from study_kit import fill_review

import yamaa

LOW_RESULT_CELL = "#output tbody tr:nth-child(3) td:last-child"


@pytest.fixture
def open_site(page, tmp_path):
    """Build a site and open its first page."""

    def open_first_page(path, **options):
        site = yamaa.review(path, tmp_path / "site", **options)
        page.goto(site.index.with_name(site.pages[0].file).as_uri())
        return site

    return open_first_page


def download_review(page, directory):
    with page.expect_download() as download:
        page.locator("[name=reviewer]").press("Enter")
    download.value.save_as(path := directory / download.value.suggested_filename)
    return json.loads(path.read_text(encoding="utf-8"))


def get_marked_rows(page, class_name):
    script = "rows => rows.map(row => [row.closest('table').ariaLabel, +row.dataset.record])"
    return page.locator(f"tr.{class_name}").evaluate_all(script)


def test_reviews_go_from_the_page_to_a_file_and_into_the_index(page, open_site, copy_benchmark, tmp_path):
    directory = copy_benchmark().parent
    copy_benchmark("negative-dm-unmapped-sex")

    def find_index_entry():
        page.goto(yamaa.review(directory, tmp_path / "site").index.as_uri())
        return page.locator(".pages > li", has_text="sdtm-lb-ranges")

    find_index_entry().get_by_role("link").first.click()
    for name in "Statistician A", "Statistician B":
        fill_review(page, name, "agree", "agree", "agree")
        assert download_review(page, tmp_path / "site")["overall"] == "approve"
    assert find_index_entry().get_attribute("data-state") == "Passed"
    page.select_option("[name=state]", "Not reviewed")
    assert page.locator(".pages div > a:visible").all_inner_texts() == ["A collected answer with no code"]
    page.select_option("[name=state]", "")
    page.fill("[name=words]", "RANGES statistician")
    assert page.locator(".pages div > a:visible").all_inner_texts() == ["Reference ranges by test and sex"]

    copy_benchmark(edits=[("spec.yaml", "LBSTRESN < LBSTNRLO", "LBSTRESN <= LBSTNRLO")])
    outdated = find_index_entry()
    assert outdated.get_attribute("data-state") == "Outdated"
    assert "Statistician A approved an earlier version" in outdated.inner_text()


def test_dissent_needs_a_comment_and_drafts_survive(page, open_site, copy_benchmark, tmp_path):
    open_site(copy_benchmark())
    fill_review(page, "Statistician A", "agree", "disagree", "agree")
    page.click("text=Save review as a file")
    assert page.inner_text("#status") == "Please say why you disagree with question 2."
    page.keyboard.type("No units in the input.")
    page.click(LOW_RESULT_CELL)
    page.click("text=Comment on LBNRIND")
    page.keyboard.type("Add a result at a limit.")
    page.reload()
    review = download_review(page, tmp_path / "site")
    assert (review["overall"], review["answers"][1]["comment"]) == ("not approve", "No units in the input.")
    assert review["comments"] == [{"variable": "LBNRIND", "comment": "Add a result at a limit."}]

    assert open_site(copy_benchmark()).pages[0].review_status.state == "Dissent"
    assert "LBNRIND: Add a result at a limit." in page.inner_text(".reviews")
    open_site(copy_benchmark(edits=[("README.md", "is normal", "is low")]))
    assert page.is_visible("#changed") and not page.locator("input:checked").count()
    assert page.input_value("[name=data] textarea") == "No units in the input."


def test_a_cell_shows_its_explanation_and_its_records(page, open_site, copy_benchmark):
    open_site(copy_benchmark())
    page.click(LOW_RESULT_CELL)
    expect(page.locator("#explanation-title")).to_have_text("LBNRIND = LOW")
    assert '"LOW". 2 rows' in page.inner_text("#explanation") and "LBSTNRLO = 13.5" in page.inner_text("#explanation")
    assert get_marked_rows(page, "source") == [["Input LB_RAW", 3], ["Input DM", 3], ["Input LBRANGE", 3]]
    page.click("#output tbody tr:nth-child(4) td:nth-child(9)")
    assert get_marked_rows(page, "source")[-1] == ["Input LBRANGE", 4]
    page.click("#inputs td:text-is('PILOT7-005')")
    assert get_marked_rows(page, "same-subject") == [["Input LB_RAW", 5], ["Input DM", 5], ["Expected LB", 5]]


def test_a_review_can_be_completed_by_keyboard(page, open_site, copy_benchmark):
    open_site(copy_benchmark())

    def press_keys(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(selector):
        assert any(press_keys("Tab") or page.locator(selector).count() for _ in range(20))

    tab_to("#output :focus")
    press_keys("ArrowDown", "ArrowDown", "End", "Enter")
    assert page.inner_text("#explanation:focus h2") == "LBNRIND = HIGH"
    press_keys("Escape")
    assert page.inner_text(":focus") == "HIGH" and page.is_hidden("#explanation")
    press_keys("Tab", "ArrowRight")
    assert page.is_visible("text=Download the workbook")
    press_keys("Home")
    for question in "task", "data", "values":
        tab_to(f"[name=answer-{question}]:focus")
        press_keys("Space")
    tab_to("[name=reviewer]:focus")
    with page.expect_download() as download:
        press_keys("A", "Enter")
    assert json.loads(download.value.path().read_text(encoding="utf-8"))["overall"] == "approve"


def test_markup_in_values_labels_readmes_and_reviews_stays_text(page, open_site, copy_benchmark, save_review, tmp_path):
    markup = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
    edits = [(file, "POTASSIUM", markup) for file in ("input/lb_raw.csv", "input/lbrange.csv", "expected/lb.csv")]
    edits += [("spec.yaml", "Lab Test or Examination Short Name", markup), ("prompts/full.md", "LBNRIND", markup)]
    edits += [("README.md", "give each", f"{markup} [link](javascript:alert(3)) ![picture](picture.png)")]
    edits += [("README.md", "# Reference", f"# {markup}"), ("benchmark.yaml", "A test may", markup)]
    directory = copy_benchmark(edits=edits)
    save_review(tmp_path / "site", open_site(directory).pages[0], markup)
    site = open_site(directory)
    page.click("#output tbody tr:nth-child(6) td:nth-child(6)")
    for selector in (
        "h1",
        ".summary",
        "#inputs",
        "#output thead",
        "#explanation-title",
        "#explanation .tree",
        "#review",
        ".reviews",
    ):
        assert markup in page.inner_text(selector)
    assert page.locator("script").count() == 2 and not page.locator("img, [href^=javascript]").count()
    page.goto(site.index.as_uri())
    assert page.inner_text(".pages").count(markup) == 4 and page.locator("script, img").count() == 2


def test_a_discussion_is_prefilled_or_offered_for_pasting(page, open_site, copy_benchmark):
    open_site(copy_benchmark(), repository="owner/name", category="reviews")
    page.evaluate("addEventListener('click', event => event.target.href && event.preventDefault())")

    def get_discussion_fields(comment):
        page.fill("[name=task] textarea", comment)
        page.click("#discuss")
        address = urlsplit(page.get_attribute("#discuss", "href"))
        assert address[:3] == ("https", "github.com", "/owner/name/discussions/new")
        return {name: value for name, (value,) in parse_qs(address.query).items()}

    fill_review(page, "Statistician A", "disagree", "agree", "agree")
    fields = get_discussion_fields("a | b & c\nd")
    assert (fields["category"], fields["title"]) == ("reviews", "Review: sdtm-lb-ranges")
    assert r"| Disagree: a \| b \& c<br>d |" in fields["body"]
    assert fields["body"].endswith("| **Overall** | Not approve |")
    assert "body" not in get_discussion_fields("long " * 2000) and "long " * 1999 in page.input_value("#paste textarea")


def test_a_narrow_viewport_has_no_horizontal_overflow(page, open_site, copy_benchmark):
    page.set_viewport_size({"width": 360, "height": 740})
    site = open_site(copy_benchmark())
    for tab in page.locator(".tabs > *").all():
        tab.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.goto(site.index.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_second_tab_does_not_overwrite_a_draft(page, context, serve, write_study):
    server = serve(write_study())
    with context.new_page() as other:
        for tab in page, other:
            tab.goto(server.url.replace("/?", "/adsl.html?"))
        page.fill("[name=task] textarea", "From the first tab.")
        expect(other.locator("[name=task] textarea")).to_have_value("From the first tab.")
        other.fill("[name=reviewer]", "A")
    page.reload()
    expect(page.locator("[name=reviewer]")).to_have_value("A")
    assert page.input_value("[name=task] textarea") == "From the first tab."


def test_a_rebuild_is_offered_and_keeps_the_selection_and_the_draft(page, serve, write_study):
    path = write_study()
    server = serve(path)
    page.goto(server.url.replace("/?", "/adsl.html?"))
    page.fill("[name=task] textarea", "A draft.")
    page.click("#output td:text-is('b')")
    expect(page.locator("#explanation-title")).to_have_text("NOTE = b")
    path.write_text("columns: [")
    server.rebuild()
    expect(page.locator("#banner")).to_contain_text("The study cannot be built")
    assert page.is_hidden(".outcome")
    write_study(["S0,1,new", "S1,40,a", "S2,50,corrected"])
    server.rebuild()
    expect(page.locator("#banner")).to_contain_text("A newer build is ready")
    assert page.inner_text("#explanation-title") == "NOTE = b"
    page.click("#reload")
    expect(page.locator("#explanation-title")).to_have_text("NOTE = corrected")
    assert page.input_value("[name=task] textarea") == "A draft." and page.is_visible(".outcome")


def test_markup_stays_text_on_every_served_route(page, serve, write_study):
    markup = "</script><script>alert(1)</script><img src=x onerror=alert(2)>'"
    path = write_study([f"{markup},40,{markup}"], "label: Text", f'label: "{markup}"')
    base = serve(path, page).url.partition("?")[0]
    for route, parameters in [
        ("table", {"name": "ADSL", "filter.NOTE": markup}),
        ("table", {"name": "dm.csv", "subject": markup}),
        ("subject", {"id": markup}),
        ("table", {"name": "ADSL", "sort": markup, markup: markup}),
        ("table", {"name": markup}),
    ]:
        page.goto(f"{base}{route}?{urlencode(parameters)}")
        assert markup in page.inner_text("main")
        if page.locator("tbody td").count():
            for cell, selector in ("tbody td", ".actions a"), ("th[data-name=NOTE]", ".values"):
                page.locator(f"table.data {cell}").first.dispatch_event("click")
                expect(page.locator(selector)).to_contain_text(markup)
        assert page.locator("script, img").count() == 1
    page.goto(base)
    page.fill("#search", "onerror")
    expect(page.locator("#results a").first).to_have_text(markup)
    assert not page.locator("img").count()


def test_a_static_page_filters_rows_and_links_to_upstream_cells(page, tmp_path):
    yamaa.init(tmp_path / "study")
    page.goto(yamaa.review(tmp_path / "study", tmp_path / "site").index.as_uri())
    page.fill("#search", "ADLB.ADY")
    page.click("#results a")
    expect(page.locator("#explanation-title")).to_have_text("ADY")
    subject = page.locator("[name=subject] option").nth(2).inner_text()
    page.select_option("[name=subject]", subject)
    page.fill("[name=filter]", "gluc")
    rows = page.locator("#output tbody tr:visible")
    assert rows.count() and all(subject in each and "GLUC" in each for each in rows.all_inner_texts())
    index = page.locator("#output th[data-name=ADY]").evaluate("heading => heading.cellIndex")
    rows.first.locator("xpath=*").nth(index).click()
    page.locator(".sources:has(b:text-is('ADSL')) .record").dispatch_event("click")
    expect(page).to_have_title("ADSL · Review")
    expect(page.locator("#explanation")).to_contain_text(subject)
