import bz2
import gzip
import io
import random
import tarfile
from xml.etree import ElementTree
from xml.parsers import expat

import pytest
from click.testing import CliRunner

from yamaa import formats
from yamaa.commands.main import main
from yamaa.diagnostics import Error
from yamaa.formats.odm import xml_stream
from yamaa.formats.odm.reader import read_odm

ITEM = '<ItemData ItemOID="I" Value="1"/>'
DEFINITIONS = '<ItemDef OID="I" Name="Age"/><FormDef OID="F" Name="Form"/><ItemGroupDef OID="F" Name="Outer"/>'


def build_odm(items=ITEM, form="FormData FormOID", root="", version="1.3", definitions=DEFINITIONS):
    return f"""<ODM xmlns="http://www.cdisc.org/ns/odm/v{version}" xmlns:v="urn:v" xmlns:w="urn:w" {root}>
<Study OID="S"><MetaDataVersion OID="M">{definitions}</MetaDataVersion></Study>
<ReferenceData><ItemGroupData ItemGroupOID="R">{ITEM}</ItemGroupData></ReferenceData>
<ClinicalData StudyOID="S" MetaDataVersionOID="M"><SubjectData SubjectKey="001" v:Status="in">
<StudyEventData StudyEventOID="E" StudyEventRepeatKey="2"><{form}="F"><ItemGroupData ItemGroupOID="G">
{items}</ItemGroupData></{form.split()[0]}></StudyEventData></SubjectData></ClinicalData></ODM>"""


def build_tar(mode="w:gz", **members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, text in members.items():
            info = tarfile.TarInfo(name.replace("_", "."))
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("options", "version", "form"),
    [({}, "1.3", "Form"), ({"form": "ItemGroupData ItemGroupOID", "version": "2.0"}, "2.0", "Outer")],
)
def test_an_item_has_the_keys_and_names_of_what_encloses_it(source, options, version, form):
    [row] = read_odm(source("a.xml", build_odm(**options)).path).to_pylist()
    assert len(row) == 30
    assert [value for value in row.values() if value is not None] == [
        *(version, "S", "M", "001", "in", "E", "2", "F", form, "G", "I", "Age", "1", "true", "false", 1)
    ]


@pytest.mark.parametrize(
    ("item", "values"),
    [
        ('<ItemData Value=" &lt;1&#10;" ItemOID="I" v:ItemName="Own"/>', ("Own", " <1\n", "true", "false")),
        ('<ItemData ItemOID="I" Value=""/>', ("Age", "", "true", "false")),
        ('<ItemData ItemOID="J" IsNull="YES"/>', (None, None, "false", "true")),
        ('<ItemData ItemOID="I">\n <Value> a<![CDATA[<b>]]></Value> </ItemData>', ("Age", " a<b>", "true", "false")),
        (f'<ItemData ItemOID="I"><AuditRecord>x{ITEM}</AuditRecord></ItemData>', ("Age", None, "false", "false")),
    ],
)
def test_the_forms_of_a_value(source, item, values):
    frame = read_odm(source("a.xml", build_odm(f"{ITEM}{item}<v:Note>text</v:Note>{ITEM}")).path).to_polars()
    plain = ("Age", "1", "true", "false")
    assert frame.select("ItemName", "Value", "ValuePresent", "IsNull").rows() == [plain, values, plain]


def test_each_item_belongs_to_its_own_group_and_version(source):
    another = '</ItemGroupData><ItemGroupData ItemGroupOID="G" ItemGroupRepeatKey="{}">'.format
    first = build_odm(ITEM + another(2) + another(3) + ITEM * 2 + another(2) + ITEM)
    second = build_odm()[build_odm().index("<ClinicalData") :].replace('"M"', '"M2"')
    frame = formats.read_table(
        source("a.xml", first.removesuffix("</ODM>") + second, projection="ItemGroupRepeatKey ItemName")
    )
    assert frame.rows() == [(None, "Age"), ("3", "Age"), ("3", "Age"), ("2", "Age"), (None, None)]
    assert formats.read_table(source("a.xml", build_odm(""))).shape == (0, 30)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_odm(root='FileType="Transactional"'), "transactional"),
        (build_odm(ITEM + '<ItemData ItemOID="I" TransactionType="Remove"/>'), "transactional"),
        ('<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3"/>', "no_clinical_data"),
        (build_odm()[:-30], "xml_malformed"),
        ("", "xml_malformed"),
        ('<!DOCTYPE ODM [<!ENTITY a "aaaa">]>' + build_odm(), "xml_unsupported"),
        ('<?xml version="1.0" encoding="zlib"?>' + build_odm(), "xml_unsupported"),
        (build_odm(version="1.2"), "document_unsupported"),
        (build_odm(root='ODMVersion="1.30"'), "document_unsupported"),
        (build_odm(f'<FormData FormOID="H">{ITEM}</FormData>'), "layout_unsupported"),
        (build_odm().replace("<StudyEventData", f"{ITEM}<StudyEventData"), "layout_unsupported"),
        (build_odm('<ItemDataAny ItemOID="I" IsNull="Yes">1</ItemDataAny>'), "value_unsupported"),
        (build_odm(f'<ItemData ItemOID="I">{ITEM}</ItemData>'), "layout_unsupported"),
        (build_odm('<ItemData ItemOID="" Value="1"/>'), "attribute_missing"),
        (build_odm(form="FormData Other"), "attribute_missing"),
        (build_odm('<ItemData ItemOID="I" IsNull="maybe"/>'), "attribute_invalid"),
        (build_odm('<ItemData ItemOID="I" v:ItemName="a" w:ItemName="a"/>'), "attribute_ambiguous"),
        (build_odm('<ItemData ItemOID="I" Value="1"><Value>1</Value></ItemData>'), "value_unsupported"),
        (
            build_odm('<ItemData ItemOID="I" IsNull="1"/><ItemData ItemOID="I" IsNull="1" Value=""/>'),
            "value_unsupported",
        ),
        (build_odm('<ItemData ItemOID="I">1</ItemData>'), "value_unsupported"),
        (build_odm('<ItemData ItemOID="I"><Value><v:b/></Value></ItemData>'), "value_unsupported"),
        (build_odm(definitions=DEFINITIONS + '<ItemDef OID="I" Name="Sex"/>'), "metadata_conflict"),
        (build_odm("<v:a>" * 70 + "</v:a>" * 70), "limit_exceeded"),
        (build_odm("<Annotation>" * 70 + "</Annotation>" * 70), "limit_exceeded"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_in_a_document(source, read_error, content, cause):
    assert read_error(source("a.xml", content)).condition == f"source_odm_{cause}"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (build_tar(a_xml=build_odm(), notes=""), {}),
        (build_tar("w", a_xml="", b_xml=build_odm()), {"archive_member": "b.xml"}),
    ],
    ids=["gzip", "named"],
)
def test_an_archive_gives_its_one_document(source, content, options):
    assert read_odm(source("a.tar", content).path, **options).num_rows == 1


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (build_tar(a_xml="", b_xml=""), {}, "archive_member"),
        (build_tar(a_xml=""), {"archive_member": "b.xml"}, "archive_member"),
        (build_tar(a_xml=build_odm())[:-10], {}, "archive_invalid"),
        (gzip.compress(build_odm().encode()), {}, "archive_invalid"),
        (bz2.compress(build_tar("w", a_xml=build_odm())), {}, "compression_unsupported"),
        (build_tar(a_xml=build_odm(), b="", c=""), {"max_archive_members": 2}, "limit_exceeded"),
        (build_tar(a_xml=build_odm(), b="x" * 30_000), {"max_expanded_bytes": 20_000}, "limit_exceeded"),
        (build_tar(a_xml=build_odm("<v:a><v:a><v:a/></v:a></v:a>")), {"max_xml_depth": 8}, "limit_exceeded"),
    ],
    ids=range(8),
)
def test_errors_in_an_archive(source, content, options, cause):
    with pytest.raises(Error, match=rf"a\.tar .*source_odm_{cause}"):
        read_odm(source("a.tar", content).path, **options)


def test_a_refused_archive_has_an_issue(source):
    with pytest.raises(Error) as raised:
        read_odm(source("a.tar", gzip.compress(b"text")).path)
    assert raised.value.errors[0].condition == "source_odm_archive_invalid"


def test_the_command_writes_the_item_table_or_nothing(source):
    archive, out = (
        source("a.tar", build_tar(a_xml="", b_xml=build_odm())).path,
        source("items.csv", projection="ItemOID Value"),
    )
    refused = CliRunner().invoke(main, ["read-odm", str(archive), str(out.path)])
    assert refused.exit_code == 1 and "a.xml, b.xml" in refused.output and not out.path.exists()
    done = CliRunner().invoke(main, ["read-odm", str(archive), str(out.path), "--archive-member", "b.xml"])
    assert done.exit_code == 0 and formats.read_table(out).rows() == [("I", "1")]


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "ISO-8859-1", "windows-1252", "gb18030"]
)
def test_a_document_is_read_in_the_encoding_that_it_declares(source, encoding):
    declared = encoding[:6].rstrip("-") if encoding.startswith("utf") else encoding
    text = f'<?xml version="1.0" encoding="{declared}"?>' + build_odm('<ItemData ItemOID="I" Value="\xb5g"/>')
    assert formats.read_table(source("a.xml", text.encode(encoding), projection="Value")).item() == "\xb5g"


NAMESPACE = "http://www.cdisc.org/ns/odm/v1.3"
WORDS = [
    "a",
    "7",
    " ",
    "\n",
    "\r\n",
    "\r",
    "\t",
    "/>",
    "\xb5\u65e5",
    "&amp;lt;",
    "&#10;",
    "&#x1F600;",
    "&#038;#9;",
    "&lt;",
]
WORDS += ["&quot;", "&apos;", "'", '"', " Value='x'", ' Value="y"', "?", "!", "+", "-->"]
NO_TAGS = [
    f"<!--\r\n{ITEM} <![CDATA[ ' &#0;-->",
    '<?note <!-- "\n<a>?>',
    "<!---->",
    "<![CDATA[]]>",
    "&#13;",
    "\n",
    "\r",
]
HIERARCHY = {
    "ClinicalData": ["StudyOID", "MetaDataVersionOID"],
    "SubjectData": ["SubjectKey", "v:StudySubjectID"],
    "StudyEventData": ["StudyEventOID", "StudyEventRepeatKey", "v:StartDate"],
    "FormData": ["FormOID", "v:FormName"],
    "ItemGroupData": ["ItemGroupOID", "ItemGroupRepeatKey"],
    "ItemData": ["ItemOID", "v:ItemName", "Value"],
}


def generate_random_xml(rng, names=("ODM", *HIERARCHY), own=""):
    """An element in any of the ways to write it. `own` is the prefix of ODM's namespace, and no other has it."""

    def join_random_choices(choices, most):
        return "".join(rng.choices(choices, k=rng.randint(0, most)))

    def generate_attribute(name):
        quote, space = rng.choice("'\""), rng.choice([" ", " ", "\n", "\r\n\t"])
        value = (
            (join_random_choices(WORDS, 3).replace(quote, "") or "x" * (name != "Value")) if rng.random() < 0.6 else "x"
        )
        return f"{space}{name}{rng.choice(['=', '=', f'{space}={space}'])}{quote}{value}{quote}"

    name, (first, *others) = names[0], HIERARCHY.get(names[0], ["FileOID"])
    scan_options = [
        first,
        *(each for each in [*others, "v:Id", "MyValue"] if each.endswith("OID") or rng.random() < 0.5),
    ]
    attributes = [generate_attribute(each) for each in scan_options]
    if name == "ODM" or rng.random() < 0.2:
        own = rng.choice(["", "o:"])
        attributes += [f" xmlns{':o' * bool(own)}='{NAMESPACE}'", f" xmlns{':o' * (not own)}='urn:o' xmlns:v='urn:v'"]
    foreign = "o:" * (not own)
    children = [f"<{foreign}ItemData ItemOID='x'/>", f"<{foreign}Value>x</{foreign}Value>"]
    children += [f"<{own}AuditRecord>x<{own}ItemData/>y<{own}Value>z</{own}Value></{own}AuditRecord>", *NO_TAGS]
    children = rng.choices(children, k=rng.randint(0, 2))
    if name != "ItemData":
        children += [generate_random_xml(rng, names[1:], own) for _ in range(rng.randint(name == "ODM", 3))]
    elif "Value" not in scan_options and rng.random() < 0.8:
        text = join_random_choices([*WORDS, *NO_TAGS, f"<![CDATA[&amp;\r\n<!--{ITEM}]]]>"], 4)
        children.append(f"<{own}Value>{text}</{own}Value >" if text else f"<{own}Value/>")
    rng.shuffle(attributes)
    rng.shuffle(children)
    start = f"<{own}{name}{''.join(attributes)}{join_random_choices([' ', chr(10)], 1)}"
    return f"{start}>{''.join(children)}</{own}{name}>" if children else f"{start}/>"


def extract_items(element, names=tuple(HIERARCHY)):
    for child in element.findall(f"{{{NAMESPACE}}}{names[0]}"):
        row = {each.removeprefix("v:"): child.get(each.replace("v:", "{urn:v}")) for each in HIERARCHY[names[0]]}
        if names[1:]:
            yield from (row | inner for inner in extract_items(child, names[1:]))
        else:
            yield row | {"Value": child.findtext(f"{{{NAMESPACE}}}Value", row["Value"])}


@pytest.mark.parametrize("seed", range(20))
def test_any_serialization_in_any_chunks_gives_the_items_of_an_element_tree(source, monkeypatch, seed):
    rng, expected = random.Random(seed), []
    while not expected:
        content = f"<?xml version='1.0'?><!-- <a> -->{generate_random_xml(rng)}<?end?>\n".encode()
        expected = list(extract_items(ElementTree.fromstring(content)))
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", len(content) // rng.choice([1, 5, 25]))
    assert read_odm(source("a.xml", content).path).to_polars().select(*expected[0]).to_dicts() == expected


DAMAGE = [
    *"<&\0\1\2\4\uffff\udcff",
    *("<a>", "</a>", "<a+/>", "<a", "<>", "<q:a/>", "<a b/>", '<a b="1"c="2"/>', '<a b="<"/>', "<a b='1' b='2'/>"),
    *('<a v:b="" x:b="" xmlns:x="urn:v"/>', '<a b="<!---->"/>', "<a <?b?>/>", '<a b="1""/>', "<a b='/>", '<a b="&"/>'),
    *("&a;", "&amp", "&#0;", "&#xD800;", "&a<!---->mp;", "]]>", "<!-- -- -->", "<!--", "<![CDATA[", "<!a>", "<?xml?>"),
]


@pytest.mark.parametrize("damage", DAMAGE, ids=range(len(DAMAGE)))
def test_what_is_not_well_formed_is_rejected_with_the_expat_message(source, read_error, damage):
    for text in (
        build_odm(damage),
        build_odm(f"<Annotation>{damage}</Annotation>"),
        damage.removeprefix("<a>") + build_odm() + "<",
        build_odm() + damage,
    ):
        with pytest.raises(expat.ExpatError) as caught:
            expat.ParserCreate(None, " ").Parse(content := text.encode(errors="surrogateescape"), True)
        diagnostic = read_error(source("a.xml", content))
        assert diagnostic.condition == "source_odm_xml_malformed"
        assert str(caught.value) in diagnostic.message or content.startswith(b"\0")  # which is taken for UTF-16


@pytest.mark.parametrize(
    "text",
    [f"x{build_odm()}", f"{build_odm()}x", build_odm() * 2, f" <?xml version='1.0'?>{build_odm()}"],
    ids=range(4),
)
def test_content_outside_the_root_is_rejected(source, read_error, text):
    assert read_error(source("a.xml", text)).condition == "source_odm_xml_malformed"


def test_a_long_text_is_read_but_a_long_tag_is_rejected(source, read_error, monkeypatch):
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", 100)
    monkeypatch.setattr(xml_stream, "MAX_MARKUP_BYTES", 1000)
    content = build_odm(f'<ItemData ItemOID="I"><Value>{"x" * 9000}</Value></ItemData>')
    assert formats.read_table(source("a.xml", content, projection="Value")).item() == "x" * 9000
    content = build_odm(f'<ItemData ItemOID="I" Value="{"x" * 9000}"/>')
    assert read_error(source("a.xml", content)).condition == "source_odm_limit_exceeded"


@pytest.mark.parametrize("quote", "'\"")
@pytest.mark.parametrize("text", ["a", "5'11\"", "a=\"b\" c='d'", "\"a\" > 'b' > c"])
def test_quotes_in_text_are_not_those_of_attributes(source, monkeypatch, quote, text):
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", 500)
    items = '<ItemData ItemOID="I=" v:ItemName=">"><Value>@</Value></ItemData><ItemData ItemOID="I" IsNull="1"/>' * 9
    content = build_odm(items, definitions='<ItemDef OID="I" Name="a = b>"/>').replace('"', quote).replace("@", text)
    frame = formats.read_table(source("a.xml", content, projection="ItemName Value IsNull"))
    assert frame.rows() == [(">", text, "false"), ("a = b>", None, "true")] * 9


@pytest.mark.parametrize("chunk", [61, 97, 10_000])
@pytest.mark.parametrize(
    ("before", "invalid_xml", "expected"),
    [
        ("", '<ItemData ItemOID="I" IsNull="maybe"/>', "IsNull is"),
        ('<ItemData ItemOID="I" Value="1">', "<Value/></ItemData>", "item I has a Value attribute and"),
        ('<ItemData ItemOID="I"><Value>', "</Value>x</ItemData>", "item I has text"),
        ('<ItemData ItemOID="I">', "<v:a/>x</ItemData>", "item I has text"),
        ("<v:a>" * 58, "<v:a/>" + "</v:a>" * 58, "elements nest"),
    ],
    ids=range(5),
)
def test_the_first_error_is_reported_with_its_line(
    source, read_error, monkeypatch, chunk, before, invalid_xml, expected
):
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", chunk)
    before = f'<ItemData\nItemOID="I" Value="\r"/><v:a><![CDATA[\n]]></v:a>{before}{"".join(NO_TAGS)}'
    text = build_odm(f"{before}{invalid_xml}\n<ItemData/>")
    line = len(text.partition(before)[0].splitlines()) + len(f"{before}.".splitlines())
    assert f"line {line}: {expected}" in read_error(source("a.xml", text.encode())).message


def test_a_value_is_whole_wherever_a_chunk_ends(source, monkeypatch):
    value = "a\r\n<!-- -->\xb5<![CDATA[<]]><?b?>&amp;"
    content = build_odm(f'<ItemData ItemOID="I"><Value>{value}</Value></ItemData>').encode()
    for end in range(content.index(b"<Value>"), content.index(b"</ItemData>")):
        monkeypatch.setattr(xml_stream, "CHUNK_BYTES", end)
        assert formats.read_table(source("a.xml", content, projection="Value")).item() == "a\n\xb5<&"


def build_subject(content, metadata=""):
    clinical_data = '<ClinicalData StudyOID="S" MetaDataVersionOID="M"><SubjectData SubjectKey="1">'
    return f'<ODM xmlns="{NAMESPACE}">{metadata}{clinical_data}{content}</SubjectData></ClinicalData></ODM>'


def build_group(oid, content=ITEM, repeat_key=None):
    attribute = f' ItemGroupRepeatKey="{repeat_key}"' * bool(repeat_key)
    return f'<ItemGroupData ItemGroupOID="{oid}"{attribute}>{content}</ItemGroupData>'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f'<FormData FormOID="F">{build_group("G", repeat_key=2)}</FormData>', [("F", "G", "2")]),
        (f'<FormData FormOID="F">{build_group("")}{ITEM}</FormData>', [("F", None, None)] * 2),
        (build_group("F", ITEM + build_group("G") + ITEM), [("F", "F", None), ("F", "G", None), ("F", "F", None)]),
        (
            build_group("F", "".join(build_group(oid, build_group("G", repeat_key=1)) for oid in "AB")),
            [("F", "G", "A/1"), ("F", "G", "B/1")],
        ),
        (build_group("F", build_group("A", build_group("B", build_group("G")), 2)), [("F", "G", "A[2]/B/")]),
    ],
    ids=["no events", "no group", "items in a form", "sections", "repeating section"],
)
def test_each_layout_gives_distinct_keys_to_distinct_groups(source, content, expected):
    projection = "StudyEventOID FormOID ItemGroupOID ItemGroupRepeatKey"
    rows = formats.read_table(source("a.xml", build_subject(content), projection=projection)).rows()
    assert rows == [(None, *row) for row in expected]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ('<ItemDataInteger ItemOID="I">12</ItemDataInteger>', ["12"]),
        ('<ItemDataString ItemOID="I"> a&amp;</ItemDataString>', [" a&"]),
        ('<ItemDataString ItemOID="I"/>', [""]),
        ('<ItemDataAny ItemOID="I" IsNull="Yes"/>', [None]),
        ('<ItemDataBase64Binary ItemOID="I" v:Name="a"><![CDATA[c2Nhbg==]]></ItemDataBase64Binary>', ["c2Nhbg=="]),
        ('<ItemData ItemOID="I"><Value>A</Value> <Value>B</Value><Query><Value>?</Value></Query></ItemData>', [*"AB"]),
    ],
)
def test_typed_items_and_several_values_give_a_record_for_each_value(source, item, expected):
    frame = read_odm(source("a.xml", build_odm(item + ITEM)).path).to_polars()
    assert frame.select("SourceOrdinal", "Value").rows() == [*enumerate([*expected, "1"], 1)]


def test_a_version_has_the_names_of_those_that_it_includes(source):
    include = '<Include StudyOID="S" MetaDataVersionOID="{}"/>'.format
    versions = {
        "M0": f'{include("M")}<ItemDef OID="I" Name="Old"/><ItemDef OID="J" Name="Inherited"/>',
        "M1": f'{include("M0")}<ItemDef OID="I" Name="New"/>',
        "M": include("M1"),
    }
    metadata = "".join(f'<MetaDataVersion OID="{oid}">{text}</MetaDataVersion>' for oid, text in versions.items())
    content = build_subject(build_group("G", ITEM + ITEM.replace('"I"', '"J"')), f'<Study OID="S">{metadata}</Study>')
    assert formats.read_table(source("a.xml", content, projection="ItemName")).rows() == [("New",), ("Inherited",)]


def test_definitions_after_the_clinical_data_supply_names(source):
    metadata = f'<Study OID="S"><MetaDataVersion OID="M">{DEFINITIONS}</MetaDataVersion></Study></ODM>'
    scan_options = source("a.xml", build_subject(build_group("G")).replace("</ODM>", metadata), projection="ItemName")
    assert formats.read_table(scan_options).item() == "Age"
    with pytest.raises(Error, match="definitions after ClinicalData"):
        list(formats.read_batches(scan_options, 1))


def test_batches_are_read_before_the_document_ends(source, monkeypatch):
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", 200)
    batches = formats.read_batches(source("a.xml", build_odm(ITEM * 50) + "<", projection="SourceOrdinal"), 2)
    assert [next(batches).rows() for _ in range(2)] == [[(1,), (2,)], [(3,), (4,)]]
    with pytest.raises(Error, match="source_odm_xml_malformed"):
        list(batches)


@pytest.mark.parametrize("value", [-1, 0, 100.0, True, None, "100"])
@pytest.mark.parametrize("name", ["max_archive_members", "max_expanded_bytes", "max_xml_depth"])
def test_a_limit_must_be_a_positive_integer(source, name, value):
    with pytest.raises(Error, match=f"{name} must be .*value_not_permitted"):
        read_odm(source("a.xml", build_odm()).path, **{name: value})
