"""The columns of the item table, and the elements and attributes that supply them."""

from typing import NamedTuple

from yamaa.formats.reader import PhysicalField
from yamaa.types import Type


class Level(NamedTuple):
    """An element of the clinical data hierarchy."""

    attributes: tuple[str, ...]
    """The attributes that supply the columns of the same name. The first identifies the element."""
    vendor_columns: dict[str, str]
    """The column that an attribute in any other namespace supplies, by its local name."""
    definition: str = ""
    """The metadata element whose `Name` is the default of the first vendor column."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.attributes, *self.vendor_columns.values())


CLINICAL = Level(("StudyOID", "MetaDataVersionOID"), {})
SUBJECT = Level(("SubjectKey",), {"StudySubjectID": "StudySubjectID", "Status": "SubjectStatus"})
EVENT = Level(
    ("StudyEventOID", "StudyEventRepeatKey"),
    {
        "EventName": "EventName",
        "StartDate": "StartDate",
        "Status": "EventStatus",
        "WorkflowStatus": "EventWorkflowStatus",
    },
    "StudyEventDef",
)
FORM = Level(
    ("FormOID", "FormRepeatKey"),
    {
        "FormName": "FormName",
        "FormLayoutOID": "FormLayoutOID",
        "Status": "FormStatus",
        "WorkflowStatus": "FormWorkflowStatus",
        "OpenQueries": "OpenQueries",
    },
    "FormDef",
)
GROUP = Level(("ItemGroupOID", "ItemGroupRepeatKey"), {"ItemGroupName": "ItemGroupName"}, "ItemGroupDef")
ITEM = Level(("ItemOID",), {"ItemName": "ItemName"}, "ItemDef")

CONTAINERS = {
    "ClinicalData": CLINICAL,
    "SubjectData": SUBJECT,
    "StudyEventData": EVENT,
    "FormData": FORM,
    "ItemGroupData": GROUP,
}
"""From the outermost to the innermost."""
CONTEXT_COLUMNS = (
    "ODMVersion",
    "FileOID",
    *(name for level in CONTAINERS.values() for name in level.columns),
    "TransactionType",
)
"""The columns that an item takes from the elements around it."""
NAME_COLUMNS = {next(iter(level.vendor_columns.values())) for level in (EVENT, FORM, GROUP, ITEM)}
"""The columns whose default is in the metadata."""
ITEM_FIELDS = (
    *map(PhysicalField, (*CONTEXT_COLUMNS, *ITEM.columns, "Value", "ValuePresent", "IsNull")),
    PhysicalField("SourceOrdinal", Type.INT),
)
