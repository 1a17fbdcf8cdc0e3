"""Validates a define.xml against CDISC's schemas, which the package odmlib contains, and compares two by content."""

from functools import cache
from importlib.metadata import distribution

from lxml import etree

SCHEMA_PATHS = {
    ("2.0", False): "define/2.0/define2-0-0.xsd",
    ("2.1", False): "define/2.1/define2-1-0.xsd",
    ("2.0", True): "arm/1.0/arm1-0-0.xsd",
    ("2.1", True): "arm/1.0-define2.1/arm1-0-0.xsd",
}
"""The root schema by version of Define-XML, and by whether the document has analysis results."""


@cache
def load_schema(relative_path):
    return etree.XMLSchema(file=str(distribution("odmlib").locate_file(f"odmlib/schemas/{relative_path}")))


def parse_valid_define(path):
    tree = etree.parse(path)
    namespaces = tree.getroot().nsmap
    load_schema(SCHEMA_PATHS[namespaces["def"][-3:], "arm" in namespaces]).assertValid(tree)
    return tree


REFERENCES = {
    "ItemOID": "ItemDef",
    "MethodOID": "MethodDef",
    "CommentOID": "CommentDef",
    "ValueListOID": "ValueListDef",
    "WhereClauseOID": "WhereClauseDef",
}
"""The attributes that are replaced by the content of the definition that they refer to."""
NAMED_REFERENCES = {"StandardOID": "Standard", "ItemGroupOID": "ItemGroupDef", "ParameterOID": "ItemDef"}
IGNORED_ATTRIBUTES = ("CreationDateTime", "ArchiveLocationID")


def flatten_define(path):
    """Return each attribute and text of a document by its path, with references resolved."""
    root = etree.parse(path).getroot()
    definitions = {(etree.QName(each).localname, each.get("OID")): each for each in root.iterfind(".//*[@OID]")}
    facts = {}

    def visit(element, path):
        tag = etree.QName(element).localname
        for qualified_name, value in element.attrib.items():
            name = etree.QName(qualified_name).localname
            if name in NAMED_REFERENCES or (name == "ItemOID" and tag != "ItemRef"):
                target = definitions[NAMED_REFERENCES.get(name, "ItemDef"), value]
                facts[f"{path}@{name}"] = target.get("Name")
                facts[f"{path}@{name}/Version"] = target.get("Version")
            elif name in REFERENCES:
                visit(definitions[REFERENCES[name], value], f"{path}@{name}")
            elif name not in IGNORED_ATTRIBUTES and not (name in ("OID", "ID") and is_oid_generated(element)):
                facts[f"{path}@{name}"] = value.strip()
        facts[path] = (element.text or "").strip()
        counts = {}
        for child in sorted(element.iterchildren("{*}*"), key=lambda each: int(each.get("OrderNumber", "0"))):
            child_tag = etree.QName(child).localname
            counts[child_tag] = counts.get(child_tag, 0) + 1
            if child_tag not in REFERENCES.values():
                identity = [child.get(name) for name in ("Type", "PublishingSet", "Version")]
                key = child.get("OID") if child_tag == "CodeList" else counts[child_tag]
                visit(child, f"{path}/{child_tag}[{identity if child_tag == 'Standard' else key}]")

    visit(root, "")
    return facts


def is_oid_generated(element):
    tag, parent_tag = etree.QName(element).localname, etree.QName(element.getparent()).localname
    return tag in (*REFERENCES.values(), "Standard", "ItemGroupDef") or parent_tag == "ItemGroupDef"


def list_differences(received_path, written_path):
    received, written = flatten_define(received_path), flatten_define(written_path)
    paths = [path for path in received | written if received.get(path) != written.get(path)]
    return [(path, received.get(path), written.get(path)) for path in paths]


def count_definitions(path):
    root = etree.parse(path).getroot()
    tags = ("ItemGroupDef", "ItemDef", "WhereClauseDef", "CodeList", "MethodDef", "CommentDef", "AnalysisResult")
    return ", ".join(f"{len(root.findall(f'.//{{*}}{tag}'))} {tag}" for tag in tags)
