"""A project file, and the codelist and function files that it lists."""

from dataclasses import field
from typing import Literal

from yamaa.compiler.model.analysis_results import AnalysisResultsSource
from yamaa.compiler.model.guards import AllowedName
from yamaa.compiler.model.ops.base import ColumnType
from yamaa.compiler.model.spec import File
from yamaa.compiler.model.submission import Note
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Node

StandardName = Literal[
    "ADaM-OCCDSIG", "ADaMIG", "ADaMIG-MD", "ADaMIG-NCA", "ADaMIG-popPK", "BIMO", "CDISC/NCI", "SDTMIG", "SDTMIG-AP",
    "SDTMIG-MD", "SENDIG", "SENDIG-AR", "SENDIG-DART", "SENDIG-GENETOX",
]  # fmt: skip
PublishingSet = Literal["ADaM", "CDASH", "DEFINE-XML", "SDTM", "SEND"]
DefineVersion = Literal[
    "2.0.0", "2.1.0", "2.1.1", "2.1.2", "2.1.3", "2.1.4", "2.1.5", "2.1.6", "2.1.7", "2.1.8", "2.1.9", "2.1.10",
    "2.1.11",
]  # fmt: skip
SECTIONS = ("sdtm", "adam", "send")


class Term(Node, shorthand="value"):
    """One permitted value."""

    value: Constant
    decode: str | None = None
    rank: int | None = None
    order: int | None = None
    alias: str | None = None
    extended: bool = False


class Dictionary(Node):
    """A terminology that is kept elsewhere, such as MedDRA."""

    dictionary: str
    version: str
    href: str | None = None
    non_standard: bool = False


class Codelist(Node):
    """The permitted values of a column. With `verbatim`, `format_name` need not suit `data_type`."""

    id: LocatedStr
    name: LocatedStr
    data_type: Literal["text", "integer", "float"] = "text"
    extensible: bool = False
    alias: str | None = None
    format_name: str | None = None
    items: list[Term] | None = None
    external: Dictionary | None = None
    verbatim: bool = False
    comment: Note | None = None


class Terminology(Node):
    """The publication that codelists come from. Two versions of one publishing set each need an `id`."""

    name: StandardName
    publishing_set: PublishingSet
    version: str
    id: LocatedStr | None = None
    comment: Note | None = None

    @property
    def reference_name(self) -> str:
        return self.id or f"CT_{self.publishing_set}"


class CodelistSource(Node):
    """Codelists of one standard, or without `standard` the sponsor's own."""

    codelists: list[Codelist]
    standard: Terminology | None = None


class CodelistFile(File, CodelistSource):
    """Codelists in a file of their own."""


class Parameter(Node):
    """A parameter of a project function. Unless it `accepts_missing`, a missing argument gives a missing result."""

    name: LocatedStr
    type: Literal["str", "int", "float", "bool", "date", "datetime", "time"]
    required: bool = True
    default: Constant | None = None
    accepts_missing: bool = False


class FunctionTest(Node):
    """A call and its result, tested before the function is used."""

    id: LocatedStr
    covers: list[LocatedStr]
    args: dict[LocatedStr, Constant]
    result: Constant


class FunctionFile(File):
    """A function that the project implements itself."""

    name: LocatedStr
    description: str
    params: list[Parameter]
    returns: ColumnType
    implementations: dict[LocatedStr, LocatedStr]
    tests: list[FunctionTest]
    may_return_missing: bool = False
    comparison_decimals: int = 4


class Environment(Node):
    """The lock file that pins the packages behind project functions."""

    lock: LocatedStr


class Environments(Node):
    """An environment for each language."""

    python: Environment | None = None
    r: Environment | None = None


class StudyMetadata(Node):
    """The define.xml metadata of the study."""

    id: LocatedStr
    name: LocatedStr
    description: LocatedStr
    protocol_name: LocatedStr


class Guide(Node):
    """An implementation guide that the datasets follow. Two versions of one guide each need an `id`."""

    name: StandardName
    version: str
    status: Literal["Draft", "Final", "Provisional"]
    id: LocatedStr | None = None
    comment: Note | None = None

    @property
    def reference_name(self) -> LocatedStr:
        """The value of `submission.standard` that selects this guide."""
        return self.id or LocatedStr.from_text(self.name, self.get_field_location("name"))


class Document(Node):
    """A file that define.xml links to."""

    id: LocatedStr
    kind: Literal["annotated_crf", "supplemental", "other"]
    title: LocatedStr
    link: LocatedStr


class MetadataVersion(Node):
    """Names the metadata of one define.xml."""

    id: LocatedStr
    name: LocatedStr
    description: LocatedStr | None = None
    oid: LocatedStr | None = None
    comment: Note | None = None


class Section(Node):
    """The specifications of one model, and the define.xml and transport files to write for them."""

    specs: list[LocatedStr]
    define: LocatedStr | None = None
    transport: Literal["xpt", "dataset_json", "dataset_ndjson"] | None = None
    standards: list[Guide] | None = None
    terminologies: list[Terminology] = field(default_factory=list)
    define_version: DefineVersion = "2.1.11"
    documents: list[Document] = field(default_factory=list)
    context: Literal["Submission", "Other"] = "Submission"
    file_oid: LocatedStr | None = None
    study_oid: LocatedStr | None = None
    metadata_version: MetadataVersion | None = None
    originator: LocatedStr | None = None
    source_system: LocatedStr | None = None
    source_system_version: LocatedStr | None = None
    stylesheet: LocatedStr | None = None
    infer_metadata: bool = False
    xml_lang: LocatedStr | None = None
    xml_lang_scope: Literal["all", "outside_analysis_results", "none"] = "all"


class AdamSection(Section):
    """The ADaM section, which may also list Analysis Results Metadata, inline or as files."""

    analysis_results: list[LocatedStr | AnalysisResultsSource] = field(default_factory=list)


class ProjectFile(File):
    """The specifications of a study and what they share."""

    study: StudyMetadata | None = None
    codelists: list[LocatedStr | CodelistSource] = field(default_factory=list)
    functions: list[LocatedStr] = field(default_factory=list)
    environments: Environments | None = None
    allow: list[AllowedName] = field(default_factory=list)
    sdtm: Section | None = None
    adam: AdamSection | None = None
    send: Section | None = None

    @property
    def sections(self) -> dict[str, Section]:
        """The sections that are present, in the order in which they run."""
        return {name: section for name in SECTIONS if (section := getattr(self, name))}


class ProjectLayer(ProjectFile):
    """One file of a project. What it leaves out comes from `parent`, less what it clears."""

    parent: LocatedStr | None = None
    clear: list[LocatedStr] = field(default_factory=list)
