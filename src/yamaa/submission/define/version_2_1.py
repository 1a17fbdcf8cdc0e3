"""Serializes Define-XML 2.1. Its releases differ only in `def:DefineVersion`."""

from xml.etree.ElementTree import Element

from yamaa.compiler.metadata.items import ItemDef, is_reproduced
from yamaa.compiler.model.project import Codelist, Guide, Terminology
from yamaa.compiler.model.submission import Origin
from yamaa.submission.define.elements import build_element
from yamaa.submission.define.model import get_standard_oid
from yamaa.submission.define.serializer import Attributes, DefineSerializer
from yamaa.submission.package import PackageDataset


class Define21Serializer(DefineSerializer):
    namespace = "http://www.cdisc.org/ns/def/v2.1"

    def get_root_attributes(self) -> Attributes:
        return {"def_Context": self.section.context}

    def get_metadata_version_attributes(self) -> Attributes:
        return {"def_CommentOID": self.document.comments.oids.get(self.section.metadata_version)}

    def get_item_group_attributes(self, dataset: PackageDataset, leaf_id: str | None) -> Attributes:
        metadata = dataset.metadata
        guide_name = metadata.standard or self.package.guides[0].reference_name
        return {
            "def_ArchiveLocationID": leaf_id,
            "def_StandardOID": None if metadata.non_standard else f"STD.{guide_name}",
            "def_IsNonStandard": metadata.non_standard or None,
            "def_CommentOID": self.document.comments.oids.get(dataset),
            "def_HasNoData": metadata.has_no_data or None,
        }

    def get_item_ref_attributes(self, item: ItemDef) -> Attributes:
        return {"def_HasNoData": item.metadata.has_no_data or item in self.package.items_without_data or None}

    def get_origin_attributes(self, origin: Origin, item: ItemDef) -> Attributes:
        is_sponsor = self.package.name == "adam" and origin.type != "Predecessor" and not is_reproduced(item.spec)
        return {"Type": origin.type, "Source": "Sponsor" if is_sponsor else origin.source}

    def get_codelist_attributes(self, codelist: Codelist, standard: Terminology | None) -> Attributes:
        is_non_standard = not standard and (codelist.external is None or codelist.external.non_standard)
        return {
            "def_StandardOID": standard and get_standard_oid(standard),
            "def_IsNonStandard": is_non_standard or None,
            "def_CommentOID": self.document.comments.oids.get(codelist),
        }

    def build_standards(self) -> Element:
        return build_element("def:Standards", map(self._build_standard, self.package.standards))

    def build_class(self, dataset: PackageDataset) -> Element:
        metadata = dataset.metadata
        subclass = build_element("def:SubClass", Name=metadata.subclass) if metadata.subclass else None
        return build_element("def:Class", subclass, Name=metadata.class_)

    def _build_standard(self, standard: Guide | Terminology) -> Element:
        return build_element(
            "def:Standard",
            OID=get_standard_oid(standard),
            Name=standard.name,
            Type="IG" if isinstance(standard, Guide) else "CT",
            PublishingSet=None if isinstance(standard, Guide) else standard.publishing_set,
            Version=standard.version,
            Status=standard.status if isinstance(standard, Guide) else "Final",
            def_CommentOID=self.document.comments.oids.get(standard),
        )
