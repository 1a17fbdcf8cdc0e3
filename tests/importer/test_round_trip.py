import pytest
from define_documents import parse_valid_define

import yamaa
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.metadata.items import get_item_defs
from yamaa.compiler.syntax.document import read_document


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    yamaa.init(directory)
    project = yamaa.project(directory / "project.yaml")
    project.run().save()
    project.submission().save()
    return directory


def read_imported_variables(path):
    loaded = SpecLoader().load_spec(path)
    for column in loaded.output_columns.values():
        (item,) = get_item_defs(loaded.spec, column)
        metadata = item.metadata
        yield (
            (loaded.spec.domain, loaded.spec.submission.structure, column.name, column.label, item.data_type),
            (item.display_format, metadata.codelist, metadata.significant_digits, item.length),
            [(origin.type, origin.description) for origin in metadata.origins],
            metadata.method and metadata.method.description.strip(),
        )


def read_defined_variables(path):
    root = parse_valid_define(path).getroot()
    elements = {element.get("OID"): element for element in root.iterfind(".//*[@OID]")}
    prefix, text = f"{{{root.nsmap['def']}}}", "{*}Description/{*}TranslatedText"
    for reference in root.iterfind(".//{*}ItemGroupDef/{*}ItemRef"):
        dataset, item = reference.getparent(), elements[reference.get("ItemOID")]
        codelist = next((each.get("CodeListOID")[3:] for each in item.iterfind("{*}CodeListRef")), None)
        sizes = [int(size) if (size := item.get(name)) else None for name in ("SignificantDigits", "Length")]
        names = dataset.get("Name"), dataset.get(prefix + "Structure"), item.get("Name")
        yield (
            (*names, item.findtext(text), item.get("DataType")),
            (item.get(prefix + "DisplayFormat"), codelist, *sizes),
            [(origin.get("Type"), origin.findtext(text)) for origin in item.iterfind("{*}Origin")],
            reference.get("MethodOID") and elements[reference.get("MethodOID")].findtext(text),
        )


@pytest.mark.parametrize("section", ["sdtm", "adam"])
def test_our_own_define_gives_back_the_metadata_that_it_came_from(imported, example, section):
    study = imported(example / "output" / section / "define.xml")
    paths = study.read("project.yaml")[section]["specs"]
    assert paths == read_document(example / "project.yaml").to_plain()[section]["specs"]
    variables = [each for path in paths for each in read_imported_variables(study.directory / path)]
    assert variables == [*read_defined_variables(example / "output" / section / "define.xml")]
    assert not study.warnings
    assert {diagnostic.condition for diagnostic in study.check().errors} <= {
        "missing_derivation",
        "core_mandatory_conflict",
    }
