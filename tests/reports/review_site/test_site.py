"""The content of the review pages."""

import json
import random
import re
import string
import subprocess
import zipfile
from itertools import combinations

import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files
from lxml import html

import yamaa
from yamaa.commands.main import main
from yamaa.diagnostics import format_count
from yamaa.reports.review_site import site as sites
from yamaa.reports.review_site.lineage import compute_layout


@pytest.fixture
def build_page(tmp_path):
    """Build a site and parse one of its pages."""

    def parse_page(path, file=None, **options):
        site = yamaa.review(path, tmp_path / "site", **options)
        return html.fromstring(site.files[file or site.pages[0].file].decode())

    return parse_page


def get_texts(page, path):
    return [" ".join(each.text_content().split()) for each in page.xpath(path)]


def read_all_bytes(directory):
    workbooks = [zipfile.ZipFile(path) for path in directory.glob("*.xlsx")]
    contents = [path.read_bytes() for path in directory.iterdir()]
    return b"".join(contents + [book.read(name) for book in workbooks for name in book.namelist()])


@pytest.mark.parametrize(
    ("name", "tabs"),
    [
        ("sdtm-lb-ranges", ["Your review", "Mapping spec", "Agent prompt", "yamaa code", "Solution without yamaa"]),
        ("negative-dm-unmapped-sex", ["Your review", "Mapping spec", "yamaa code"]),
    ],
)
def test_an_empty_tab_is_omitted(build_page, copy_benchmark, name, tabs):
    assert get_texts(build_page(copy_benchmark(name)), "//*[@class='tabs']/*") == tabs


def test_only_derived_columns_are_shaded(build_page, copy_benchmark):
    page = build_page(copy_benchmark())
    columns = zip(page.xpath("//*[@id='output']//col")[1:], page.xpath("//*[@id='output']//@data-name"), strict=True)
    assert [name for col, name in columns if col.get("class")] == ["LBSTRESU", "LBSTNRLO", "LBSTNRHI", "LBNRIND"]


def test_missing_empty_padded_and_control_text_look_different(build_page, write_study):
    empty = """{case: [{when: AGE = 0, then: "''"}, {otherwise: DM.NOTE}]}"""
    page = build_page(write_study(["S1,,", "S2,0,", 'S3,1," a b  "', 'S4,1,"a\tb"'], "DM.NOTE", empty))
    cells = [html.tostring(each, encoding=str)[4:-5] for each in page.xpath("//*[@id='output']//tbody/tr/td[3]")]
    assert cells == ["<i>\N{EN DASH}</i>", '<i class="empty">empty</i>', "<u> </u>a b<u>  </u>", r"a<kbd>\t</kbd>b"]


@pytest.mark.parametrize(
    ("otherwise", "counts"),
    [
        ("{when: AGE > 45, then: \"'OLD'\"}", ["no row", "1 row", "2 rows"]),
        ("otherwise: {cut: {source: AGE, breaks: [60], labels: [A, B]}}", ["no row", "3 rows", "2 rows", "no row"]),
        ("otherwise: {flag: AGE > 45}", ["no row", "3 rows", "1 row", "2 rows"]),
    ],
)
def test_an_unwritten_otherwise_a_class_and_a_flag_have_their_rows(build_page, write_study, otherwise, counts):
    page = build_page(write_study(["S1,40,", "S2,50,b", "S3,,b"], "otherwise: \"'ADULT'\"", otherwise))
    assert get_texts(page, "//table[@class='sheet']//*[self::p or self::li]/*[contains(@class, 'count')]") == counts


def test_rules_show_their_rows_and_columns_their_values(build_page, write_study):
    page = build_page(write_study(["S1,40,", "S2,50,b", "S3,,b"]))
    lines = get_texts(page, "//table[@class='sheet']//p[*[contains(@class, 'count')]]")
    assert lines == ['1. If AGE is less than 18: "CHILD". no row', '2. Otherwise: "ADULT". 3 rows']
    assert get_texts(page, "//tfoot//td") == ["3 values", "40 to 50 1 missing", "1 value 1 missing", "1 value"]
    assert get_texts(page, "//p[@id='ask-values']/b") == ["Would independent QC get these values?"]


def test_a_result_that_differs_is_shown_beside_the_expected_one(build_page, copy_benchmark):
    page = build_page(copy_benchmark(edits=[("expected/lb.csv", "0,40,HIGH", "0,40,NORMAL")]))
    assert get_texts(page, "//td[@class='differs']") == ["NORMAL", "HIGH"]
    assert "Differs from expected" in get_texts(page, "//*[@class='badges']/*")


def test_a_negative_case_shows_its_error_record_and_hint(build_page, copy_benchmark):
    page = build_page(copy_benchmark("negative-dm-unmapped-sex"))
    (output_text,) = get_texts(page, "//*[@id='output']")
    assert all(each in output_text for each in ("expected error, unmapped_value", "'Mujer'", "Hint:", "Query the site"))
    assert get_texts(page, "//tr[@class='failing']/td[3]") == ["Mujer"]


@pytest.mark.parametrize(
    ("old", "new", "condition"),
    [("DM.AGE", "DM.AGEE", "unknown_field"), ("dm.csv", "no.csv", "resource_path_missing"), ("keys", "kees", "kees")],
)
def test_a_specification_that_cannot_run_has_a_page_that_says_why(
    build_page, write_study, tmp_path, old, new, condition
):
    assert condition in get_texts(build_page(write_study(old=old, new=new)), "//*[@id='output']")[0]
    assert str(tmp_path).encode() not in read_all_bytes(tmp_path / "site")


def test_a_failed_run_gives_a_warning(write_study, tmp_path):
    site = yamaa.review(write_study(old="DM.AGE", new="DM.AGEE"), tmp_path / "site")
    assert [row["condition"] for row in site.warnings.to_pylist()] == ["review_of_failure"]


def test_an_unreadable_benchmark_does_not_keep_the_others_from_the_site(copy_benchmark, tmp_path):
    copy_benchmark("negative-dm-unmapped-sex")
    site = yamaa.review(copy_benchmark(edits=[("benchmark.yaml", "lifecycle", "life")]).parent, tmp_path / "site")
    assert site.status == "failed" and [page.name for page in site.pages] == ["negative-dm-unmapped-sex"]


def test_a_large_dataset_is_a_stated_sample_whose_cells_cite_their_own_records(build_page, write_study):
    ages = random.Random(1).choices(range(90), k=900)
    ordered = "GROUP], order_by: [AGE]"
    page = build_page(write_study([f"S{n},{age},x" for n, age in enumerate(ages)], "GROUP]", ordered))
    sample = get_texts(page, "//*[@id='output']//tbody/tr/td[1]")
    assert f"A sample of 10 of 900 subjects: {', '.join(sorted(sample))}." in get_texts(page, "//p[@class='notice']")[0]
    assert sorted(get_texts(page, "//*[@id='inputs']//tbody/tr/td[1]")) == sorted(sample)
    page_data = json.loads(page.get_element_by_id("page-data").text)
    for subject, record in zip(sample, page.xpath("//*[@id='output']//tr/@data-record"), strict=True):
        index = page_data["cells"]["table-2"][record][1]
        while (step := page_data["lists"][index][0])[4]:
            index = step[4]
        assert (page_data["texts"][step[3]], step[7]) == (str(ages[int(subject[1:])]), int(subject[1:]) + 1)


def test_one_sample_has_the_requested_subjects_and_those_that_warnings_name(tmp_path):
    yamaa.init(directory := tmp_path / "study")
    for file in (directory / "raw" / f"{name}.csv" for name in ("subjects", "dosing", "labs")):
        header, *records = file.read_text().splitlines()
        copies = [f"{letter}{each[1:]}" for letter in string.ascii_letters[:40] for each in records]
        file.write_text("\n".join([header, *copies, ""]))
    spec = directory / "sdtm/dm.yaml"
    check = "verifications: [{assert: {require: \"USUBJID NOT LIKE '%-q1-002'\", severity: warning}}]\n"
    spec.write_text(spec.read_text().replace("\noutput:\n", "\noutput:\n  report: report.csv\n") + check)
    subjects = yamaa.project(directory / "project.yaml").run()["DM"].frame["USUBJID"]
    site = yamaa.review(directory, tmp_path / "site", subjects=[subjects[101]])
    pages = [html.fromstring(site.files[page.file]) for page in site.pages]
    samples = {get_texts(page, "//p[@class='notice']")[0] for page in pages}
    assert len(samples) == 1 and all(each in min(samples) for each in ("10 of 240", subjects[101], "-q1-002"))
    assert {*pages[0].xpath("//*[@id='inputs']//tr/@data-subject")} == {*get_texts(pages[0], "//p[@class='notice']/a")}
    links = html.fromstring(site.files["index.html"]).xpath("//a[@href='dm.html#focus=warnings']/text()")
    assert links == [format_count(len(pages[0].get_element_by_id("warnings")), "warning")]


@pytest.mark.parametrize(
    ("options", "condition"), [({}, "no_such_row"), ({"data": False, "subjects": "S1"}, "value_not_permitted")]
)
def test_a_subject_that_cannot_be_shown_is_rejected(write_study, tmp_path, options, condition):
    with pytest.raises(yamaa.Error) as error:
        yamaa.review(write_study(), tmp_path / "site", **{"subjects": ["S3"]} | options)
    assert get_conditions(error.value) == [condition] and not (tmp_path / "site").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("", ""), ("DM.NOTE}", "L.NOTE}"), ("output:", "rows: [{id: all, dataset: DM}]\noutput:")],
    ids=["merged records", "lookup", "duplicate key"],
)
def test_all_conflicting_records_are_marked_and_explained_by_the_legend(build_page, write_study, old, new):
    path = write_study(["S1,40,a", "S2,50,b", "S1,40,c"], old, new)
    if "L." in new:
        path.write_text(path.read_text() + "intermediates: [{id: L, dataset: DM, key: [USUBJID]}]\n")
    page = build_page(path)
    assert page.xpath("//tr[@class='failing']/@data-record") == ["1", "3"]
    assert "stops the run" in get_texts(page, "//*[@class='legend']")[0]


@pytest.mark.parametrize(("reducer", "expected_records"), [("ONLY", ["1", "2"]), ("GEOMEAN", ["2"])])
def test_a_failing_aggregate_marks_its_records(build_page, write_study, reducer, expected_records):
    aggregate = f"{{aggregate: {{key: [NOTE], expr: {reducer}(OTHER.AGE)}}}}}}"
    path = write_study(["S1,40,a", "S2,0,a", "S3,50,b"], "DM.AGE}", aggregate)
    path.write_text(
        path.read_text().replace("input: {", "base: DM\ninput: {OTHER: {path: dm.csv, types: {AGE: int}}, ")
    )
    rows = build_page(path).xpath("//*[@aria-label='Input OTHER']//tr[@class='failing']/@data-record")
    assert rows == expected_records


def test_the_revision_history_has_no_row_counts(build_page, write_study):
    path = write_study()
    for arguments in "init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm First":
        subprocess.run(["git", *arguments.split()], cwd=path.parent, check=True)
    page = build_page(write_study(old="AGE < 18", new="AGE < 45"))
    (history,) = page.xpath("//*[@aria-label='Revision history']")
    assert "less than 18" in history.text_content() and not history.find_class("count")


def test_a_readme_keeps_its_lists(build_page, copy_benchmark):
    page = build_page(
        copy_benchmark(edits=[("README.md", "give each", "pH is\nmeasured:\n\n- first\n- second\n\nGive each")])
    )
    assert get_texts(page, "(//dd)[1]/p")[0] == "pH is measured:"
    assert get_texts(page, "(//dd)[1]//li") == ["first", "second"]


def test_invalid_yaml_has_a_location_without_data(build_page, write_study):
    path = write_study(old="keys: [USUBJID]", new="keys: [USUBJID")
    project = write_files(path.parent, {"project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [adsl.yaml]}'})
    assert re.search(r"adsl.yaml:\d", get_texts(build_page(project, data=False), "//*[@id='output']")[0])


def test_a_page_that_is_too_large_shows_fewer_rows(write_study, tmp_path, monkeypatch):
    monkeypatch.setattr(sites, "_PAGE_BYTE_LIMIT", 200_000)
    site = yamaa.review(write_study([f"S{n},1,{n}{'x' * 900}" for n in range(150)]), tmp_path / "site")
    assert len(site.files["adsl.html"]) < 200_000 and b"of 150 subjects" in site.files["adsl.html"]


def test_a_project_has_a_graph_and_links_subjects_to_raw_inputs(tmp_path):
    yamaa.init(tmp_path / "study")
    site = yamaa.review(tmp_path / "study", tmp_path / "site")
    index, lb = (html.fromstring(site.files[name]) for name in ("index.html", "lb.html"))
    assert {"raw/labs.csv feeds LB", "LB feeds ADLB", "ADSL feeds ADLB"} <= {*get_texts(index, "//path/title")}
    built, collected = ({*lb.xpath(f"(//*[@id='{id}']//table)[1]//tr/@data-subject")} for id in ("output", "inputs"))
    assert built == collected
    assert 'yamaa.project("project.yaml").run()["LB"].output' in get_texts(lb, "//pre[@class='python']")[0]
    assert not [*(tmp_path / "study").glob("output/*")]


@pytest.mark.parametrize("seed", range(5))
def test_graph_edges_point_right_and_nodes_do_not_overlap(seed):
    rng, dependencies = random.Random(seed), {}
    for number in range(9):
        dependencies[f"D{number}"] = rng.sample([*dependencies, "a.csv", "b.csv", "c.csv"], 2)
    positions = compute_layout(dependencies).node_positions
    assert all(positions[start][0] < positions[end][0] for end, inputs in dependencies.items() for start in inputs)
    assert all(a[0] != b[0] or abs(a[1] - b[1]) >= 28 for a, b in combinations(positions.values(), 2))


@pytest.mark.parametrize(
    ("records", "old", "new"),
    [
        (["SECRET1,70707,SECRET"], "", ""),
        (["SECRET1,SECRET,SECRET"], "", ""),
        (["SECRET1,70707,SECRET", "SECRET1,1,SECRET"], "", ""),
        (["SECRET1,70707,SECRET"], "derivation: DM.NOTE", "derivation: {mapping: {source: DM.NOTE, dict: {a: b}}}"),
        (["SECRET1,70707,SECRET"], "DM.AGE}", "DM.AGE, verifications: [{range: {max: 9, severity: warning}}]}"),
    ],
    ids=["built", "unreadable value", "repeated key", "unmapped value", "warning"],
)
def test_no_data_leaves_no_value_even_of_an_earlier_site(write_study, save_review, tmp_path, records, old, new):
    path, directory = write_study(records, old, new), tmp_path / "site"
    page = yamaa.review(path, directory).pages[0]
    assert re.search(rb"SECRET|70707", read_all_bytes(directory))
    save_review(path.parent / "reviews", page, "A", comments=[{"variable": "AGE", "comment": "SECRET1 is too old"}])
    site = yamaa.review(path, directory, data=False)
    assert not re.search(rb"SECRET|70707", read_all_bytes(directory))
    assert site.pages[0].review_status.state == "In review" and not site.has_data


def test_no_data_leaves_out_expected_values_and_their_differences(copy_benchmark, tmp_path):
    yamaa.review(copy_benchmark(edits=[("expected/lb.csv", "0,40,HIGH", "0,40,SECRET")]), tmp_path / "site", data=False)
    assert not re.search(rb"SECRET|PILOT7|POTASSIUM", read_all_bytes(tmp_path / "site"))


def test_github_is_named_only_on_request(build_page, copy_benchmark):
    directory = copy_benchmark()
    assert build_page(directory).xpath("//@src | //@href[starts-with(., 'http')]") == []
    page = build_page(directory.parent, repository="https://github.com/owner/name.git", branch="a b")
    start = "https://github.com/owner/name/edit/a%20b/sdtm-lb-ranges/"
    files = {"README.md", "spec.yaml", "input/dm.csv", "expected/lb.csv", "prompts/full.md", "solutions/result.R"}
    assert files <= {link.removeprefix(start) for link in page.xpath("//a[@class='edit']/@href")}
    assert page.xpath("//@src") == []
    (script,) = build_page(directory, repository="owner/name", giscus="R_1,C_2").xpath("//script[@src]")
    assert [script.get(f"data-{each}") for each in ("repo-id", "category-id", "term")] == ["R_1", "C_2", directory.name]
    assert script.get("data-category") is None  # giscus expects a category's name there, not its slug


@pytest.mark.parametrize("options", [{"repository": "name"}, {"giscus": "a,b"}, {"repository": "a/b", "giscus": "a"}])
def test_invalid_github_options_are_rejected(write_study, tmp_path, options):
    with pytest.raises(yamaa.Error) as error:
        yamaa.review(write_study(), tmp_path / "site", **options)
    assert get_conditions(error.value) == ["value_not_permitted"]


def test_the_same_files_give_the_same_bytes(copy_benchmark, tmp_path):
    assert yamaa.review(copy_benchmark(), tmp_path / "a").files == yamaa.review(copy_benchmark(), tmp_path / "b").files


def test_a_benchmark_may_have_several_specifications(build_page, write_study):
    second = "domain: TWO\nkeys: [ID]\ninput: {ADSL: {path: adsl.csv, schema: adsl.yaml}}\n"
    second += "output: {path: two.csv, columns: [ID]}\ncolumns: [{name: ID, type: str, derivation: ADSL.USUBJID}]"
    metadata = "{lifecycle: draft, standard: TEST, domain: TWO, "
    metadata += "entries: {python: [{specification: adsl.yaml}, {specification: two.yaml}]}}"
    directory = write_files(
        write_study().parent, {"two.yaml": second, "README.md": "# Two", "expected/two.csv": "ID\nS1\nS2\n"}
    ).parent
    (directory / "benchmark.yaml").write_text(metadata)
    page = build_page(directory)
    assert page.xpath("//*[@id='output']//table/@aria-label") == ["Built ADSL", "Expected TWO"]
    assert page.xpath("//a[@download]/@href") == ["study.xlsx", "study.2.xlsx"]


@pytest.mark.parametrize(
    ("options", "output_text"), [([], "contains subject data"), (["--no-data"], "no subject data")]
)
def test_the_command_says_whether_there_is_subject_data(write_study, tmp_path, options, output_text):
    result = CliRunner().invoke(main, ["review", str(write_study()), "-o", str(tmp_path / "site"), *options])
    assert result.exit_code == 0 and output_text in result.output and (tmp_path / "site" / "index.html").is_file()
