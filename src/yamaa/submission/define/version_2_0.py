"""Serializes Define-XML 2.0, and reports the metadata that it cannot represent."""

from collections.abc import Iterator

from yamaa.compiler.metadata.items import ItemDef
from yamaa.compiler.model.project import Codelist, Terminology
from yamaa.compiler.model.submission import ItemMetadata, Origin, Pages
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.submission.define.serializer import Attributes, DefineSerializer
from yamaa.submission.package import PackageDataset, SubmissionPackage

_GUIDE_NAMES = {"ADaMIG": "ADaM-IG", "SDTMIG": "SDTM-IG", "SENDIG": "SEND-IG"}
_ORIGIN_TYPES: dict[tuple[str, str | None], str] = {
    ("Collected", "Investigator"): "CRF",
    ("Collected", "Vendor"): "eDT",
    ("Derived", "Sponsor"): "Derived",
    ("Assigned", "Sponsor"): "Assigned",
    ("Protocol", "Sponsor"): "Protocol",
    ("Predecessor", None): "Predecessor",
}
"""The origin types of 2.0 by the type and source that each implies. An origin without a source takes the first."""
_SEND_ORIGIN_TYPES: dict[tuple[str, str | None], str] = {
    ("Collected", "Investigator"): "COLLECTED",
    ("Derived", "Sponsor"): "DERIVED",
    ("Other", "Sponsor"): "OTHER",
    ("Not Available", None): "NOT AVAILABLE",
}


class Define20Serializer(DefineSerializer):
    namespace = "http://www.cdisc.org/ns/def/v2.0"

    def get_root_attributes(self) -> Attributes:
        return {}

    def get_metadata_version_attributes(self) -> Attributes:
        (guide,) = self.package.guides
        return {"def_StandardName": _GUIDE_NAMES.get(guide.name, guide.name), "def_StandardVersion": guide.version}

    def get_item_group_attributes(self, dataset: PackageDataset, leaf_id: str | None) -> Attributes:
        return {
            "def_Class": dataset.metadata.class_,
            "def_ArchiveLocationID": leaf_id,
            "def_CommentOID": self.document.comments.oids.get(dataset),
        }

    def get_item_ref_attributes(self, item: ItemDef) -> Attributes:
        return {}

    def get_origin_attributes(self, origin: Origin, item: ItemDef) -> Attributes:
        return {"Type": _find_origin_type(origin.type, origin.source, self.package)}

    def get_codelist_attributes(self, codelist: Codelist, standard: Terminology | None) -> Attributes:
        return {}

    def build_standards(self) -> None:
        return None

    def build_class(self, dataset: PackageDataset) -> None:
        return None


def validate_for_version_2_0(package: SubmissionPackage) -> Iterator[Diagnostic]:
    """Report each declaration that has no representation in Define-XML 2.0."""
    hint = "Remove it, or set define_version to a 2.1 release."
    for node, field, subject in _find_unrepresentable_fields(package):
        yield node.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, f"Define-XML 2.0 cannot record {subject}", field, hint
        )


def _find_unrepresentable_fields(package: SubmissionPackage) -> Iterator[tuple[Node, str, str]]:
    if len(package.guides) > 1:
        yield package.section, "standards", "more than one implementation guide"
    for guide in package.guides:
        if guide.status != "Final":
            yield guide, "status", f"the status {guide.status}"
    for owner in (*package.standards, *(each for each, _ in package.codelists), package.section.metadata_version):
        if owner and owner.comment:
            yield owner, "comment", "a comment on a standard, codelist or metadata version"
    for dataset in package.datasets:
        for field in ("subclass", "has_no_data", "non_standard"):
            if getattr(dataset.metadata, field):
                yield dataset.metadata, field, field
    for node in package.walk_metadata():
        match node:
            case Pages(title=str()):
                yield node, "title", "the title of a page reference"
            case ItemMetadata(has_no_data=True):
                yield node, "has_no_data", "has_no_data"
            case Origin() if not _find_origin_type(node.type, None, package):
                yield node, "type", f"the origin {node.type}"
            case Origin() if not _find_origin_type(node.type, node.source, package):
                yield node, "source", f"the origin {node.type} with the source {node.source}"


def _find_origin_type(type: str, source: str | None, package: SubmissionPackage) -> str | None:
    names = _SEND_ORIGIN_TYPES if package.name == "send" else _ORIGIN_TYPES
    return next((name for implied, name in names.items() if implied[0] == type and source in (None, implied[1])), None)
