"""Collect the items of an ODM document from the events of an XML parser."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NoReturn
from xml.parsers import expat

from yamaa.diagnostics import Condition
from yamaa.formats.odm.columns import CLINICAL, CONTAINERS, CONTEXT_COLUMNS, FORM, GROUP, ITEM
from yamaa.formats.odm.definitions import DefinitionNames, Definitions
from yamaa.formats.odm.errors import OdmError
from yamaa.formats.odm.xml_stream import NAMESPACE_SEPARATOR

type Attributes = dict[str, str]
type Context = tuple[str | None, ...]
"""The values of `CONTEXT_COLUMNS` inside an element."""
type _Container = tuple[Context, int, str | None]
"""A context, the rank of its innermost element in `CONTAINERS`, and its open item groups, or None outside a form."""
type _StartHandler = Callable[[Attributes], _State]
type _State = tuple[_StartHandlers, Callable[[], object] | None]
"""The handlers of an open element's children, and of its end."""

ROW_COLUMNS = ("context", "ItemOID", "ItemName", "Value", "IsNull")
"""The first is the index of the item's context."""
_VERSIONS = {f"http://www.cdisc.org/ns/odm/v{version}": version for version in ("1.3", "2.0")}
_SKIPPED_ELEMENTS = {"AuditRecord", "AuditRecords", "Signature", "Annotation", "AdminData", "ReferenceData"}
_DEFINITION_ELEMENTS = {level.definition for level in (*CONTAINERS.values(), ITEM)} - {""}
_RANKS = {name: rank for rank, name in enumerate(CONTAINERS, 1)}
_OFFSETS = {name: CONTEXT_COLUMNS.index(level.attributes[0]) for name, level in CONTAINERS.items()}
_EMPTY_CONTEXT = (None,) * len(CONTEXT_COLUMNS)
_IS_NULL = dict.fromkeys(("yes", "true", "1"), "true") | dict.fromkeys(("no", "false", "0"), "false")
_SNAPSHOT_HINT = "Export a snapshot of the study."


class _StartHandlers(dict[str, _StartHandler]):
    """The handler of each qualified element name, which `find_handler` supplies on first use."""

    def __init__(self, find_handler: Callable[[str], _StartHandler]) -> None:
        self._find_handler = find_handler

    def __missing__(self, name: str) -> _StartHandler:
        return self.setdefault(name, self._find_handler(name))


class ItemHandler:
    """Appends to `contexts` and `cells` as `parser` reports elements. The caller may clear both between chunks."""

    def __init__(self, parser: expat.XMLParserType, max_depth: int, definitions: Definitions) -> None:
        self.contexts: list[Context] = []
        self.cells: list[int | str | None] = []
        """The values of `ROW_COLUMNS`, row after row. A tuple for each row would keep the garbage collector busy."""
        self.has_clinical_data = self.has_late_definitions = self.has_plain_items = self.has_typed_items = False
        self._parser, self._max_depth = parser, max_depth
        self._definitions, self._study_oid, self._version_oid = definitions, "", ""
        self._names: DefinitionNames = {}
        self._containers: list[_Container] = []
        self._text: list[str] = []
        self._values: list[str] = []
        container_handlers = _StartHandlers(self._find_container_handler)
        skip_handlers = _StartHandlers(lambda _: self._skip_element)
        self._skipped: _State = skip_handlers, None
        self._skipped_in_item: _State = skip_handlers, self._resume_item_text
        self._in_metadata: _State = container_handlers, None
        self._in_container: _State = container_handlers, self._containers.pop
        self._in_item: _State = _StartHandlers(self._find_item_handler), self._end_item
        self._in_value: _State = _StartHandlers(_reject_element_in_value), self._end_value
        self._states: list[_State] = [(_StartHandlers(lambda name: partial(self._start_root, name)), None)]
        """Those of the document and of each open element."""
        parser.StartElementHandler, parser.EndElementHandler = self._start_element, self._end_element

    def _start_element(self, name: str, attributes: Attributes) -> None:
        try:
            if len(states := self._states) > self._max_depth:
                raise OdmError(Condition.SOURCE_ODM_LIMIT_EXCEEDED, f"elements nest more than {self._max_depth} deep")
            states.append(states[-1][0][name](attributes))
        except OdmError as error:
            raise self._add_line_number(error) from None

    def _end_element(self, _name: str) -> None:
        if end_handler := self._states.pop()[1]:
            end_handler()

    def _add_line_number(self, error: OdmError) -> OdmError:
        return OdmError(error.condition, f"line {self._parser.CurrentLineNumber}: {error.message}", error.hint)

    def _skip_element(self, _attributes: Attributes) -> _State:
        return self._skipped

    def _get_local_name(self, name: str) -> str:
        """Return the local name of an element in the ODM namespace, and an empty string for any other."""
        namespace, _, local_name = name.rpartition(NAMESPACE_SEPARATOR)
        return local_name if namespace == self._namespace else ""

    def _start_root(self, name: str, attributes: Attributes) -> _State:
        self._namespace, _, local_name = name.rpartition(NAMESPACE_SEPARATOR)
        version = _validate_root(self._namespace, local_name, attributes)
        self._containers.append(((version, attributes.get("FileOID"), *_EMPTY_CONTEXT[2:]), 0, None))
        return self._in_metadata

    def _find_container_handler(self, name: str) -> _StartHandler:
        if (element := self._get_local_name(name)) in _SKIPPED_ELEMENTS:
            return self._skip_element
        if element.startswith("ItemData"):
            return partial(self._start_item, element)
        return partial(self._start_container if element in CONTAINERS else self._start_metadata, element)

    def _start_metadata(self, element: str, attributes: Attributes) -> _State:
        if element and "TransactionType" in attributes:
            _validate_transaction_type(attributes["TransactionType"])
        version = (self._study_oid, self._version_oid)
        if element in _DEFINITION_ELEMENTS:
            oid = _get_required_attribute(element, "OID", attributes)
            self.has_late_definitions |= self.has_clinical_data
            self._definitions.add_name(version, element, oid, attributes.get("Name"))
        elif element == "Study":
            self._study_oid = attributes.get("OID", "")
        elif element == "MetaDataVersion":
            self._version_oid = attributes.get("OID", "")
        elif element == "Include":
            included = (attributes.get("StudyOID", ""), attributes.get("MetaDataVersionOID", ""))
            self.has_late_definitions |= self.has_clinical_data
            self._definitions.add_include(version, included)
        return self._in_metadata

    def _start_container(self, element: str, attributes: Attributes) -> _State:
        if "TransactionType" in attributes:
            _validate_transaction_type(attributes["TransactionType"])
        (context, parent_rank, group_path), level, rank = self._containers[-1], CONTAINERS[element], _RANKS[element]
        if rank <= parent_rank and level is not GROUP:
            message = f"{element} is inside {[*CONTAINERS][parent_rank - 1]}"
            raise OdmError(Condition.SOURCE_ODM_LAYOUT_UNSUPPORTED, message)
        if level is CLINICAL:
            study_oid, version_oid = (_get_required_attribute(element, name, attributes) for name in level.attributes)
            self._names, self.has_clinical_data = self._definitions.resolve_names((study_oid, version_oid)), True
        elif not parent_rank:
            return self._in_metadata
        elif level is not GROUP or attributes.get("ItemGroupOID") != "":  # REDCap leaves some group OIDs empty
            _get_required_attribute(element, level.attributes[0], attributes)
        values = [*map(attributes.get, _find_column_attributes(element, *attributes))]
        if level.definition and values[name_index := len(level.attributes)] is None:
            values[name_index] = self._names.get((level.definition, attributes[level.attributes[0]]))
        if level is GROUP:
            context, group_path = _make_group_context(context, group_path, values, attributes)
        else:
            offset, group_path = _OFFSETS[element], "" if level is FORM else None
            context = (*context[:offset], *values, *context[offset + len(values) :])
        self._containers.append((context, rank, group_path))
        return self._in_container

    def _start_item(self, element: str, attributes: Attributes) -> _State:
        oid, value, name, is_null = attributes.get("ItemOID"), attributes.get("Value"), None, "false"
        has_other_attributes = len(attributes) != (oid is not None) + (value is not None)
        if has_other_attributes and "TransactionType" in attributes:
            _validate_transaction_type(attributes["TransactionType"])
        context, rank, group_path = self._containers[-1]
        if group_path is None:
            if not rank:
                return self._skipped
            raise OdmError(Condition.SOURCE_ODM_LAYOUT_UNSUPPORTED, f"{element} is outside FormData and ItemGroupData")
        oid = oid or _get_required_attribute(element, "ItemOID", attributes)
        if has_other_attributes:
            name = attributes.get(_find_column_attributes(element, *attributes)[1])
            is_null = _read_is_null(attributes["IsNull"]) if "IsNull" in attributes else is_null
        if name is None and self._names:
            name = self._names.get((ITEM.definition, oid))
        self._item = context, oid, name, value, is_null, element != "ItemData"
        self._parser.CharacterDataHandler = self._text.append
        return self._in_item

    def _find_item_handler(self, name: str) -> _StartHandler:
        element = self._get_local_name(name)
        if element.startswith("ItemData") or element in CONTAINERS:
            raise OdmError(Condition.SOURCE_ODM_LAYOUT_UNSUPPORTED, f"{element} is inside an item")
        return self._start_value if element == "Value" else self._skip_element_in_item

    def _start_value(self, _attributes: Attributes) -> _State:
        self._value_text: list[str] = []
        self._parser.CharacterDataHandler = self._value_text.append
        return self._in_value

    def _skip_element_in_item(self, _attributes: Attributes) -> _State:
        self._parser.CharacterDataHandler = None
        return self._skipped_in_item

    def _resume_item_text(self) -> None:
        self._parser.CharacterDataHandler = self._text.append

    def _end_value(self) -> None:
        self._values.append("".join(self._value_text))
        self._parser.CharacterDataHandler = self._text.append

    def _end_item(self) -> None:
        """Append a row for each value of the item, or one row if it has no value."""
        self._parser.CharacterDataHandler = None
        (context, oid, name, value, is_null, is_typed), contexts = self._item, self.contexts
        if not contexts or contexts[-1] is not context:
            contexts.append(context)
        if is_typed:
            self.has_typed_items = True
        else:
            self.has_plain_items = True
        if self._text or self._values or is_typed or is_null == "true":
            for each in self._collect_values():
                self.cells += len(contexts) - 1, oid, name, each, is_null
        else:
            self.cells += len(contexts) - 1, oid, name, value, is_null

    def _collect_values(self) -> list[str] | list[None]:
        (_, oid, _, attribute_value, is_null, is_typed), text, values = self._item, "".join(self._text), self._values
        self._text, self._values, conflict = [], [], ""
        if is_typed and not values and (text or (is_null == "false" and attribute_value is None)):
            values = [text]
        elif text.strip(" \t\r\n"):
            conflict = "has text outside its value"
        if attribute_value is not None:
            conflict = "has a Value attribute and a value as content" if values else conflict
            values = [attribute_value]
        if values and is_null == "true":
            conflict = "is null and has a value"
        if conflict:
            raise self._add_line_number(OdmError(Condition.SOURCE_ODM_VALUE_UNSUPPORTED, f"item {oid} {conflict}"))
        return values or [None]


@lru_cache(maxsize=1024)
def _find_column_attributes(element: str, *names: str) -> tuple[str, ...]:
    """Return the attribute that supplies each column of a container or item whose attributes are `names`.

    It is an empty string for a vendor column that has none.
    """
    level = CONTAINERS.get(element, ITEM)
    sources = dict.fromkeys(level.vendor_columns.values(), "")
    for name in names:
        if column := level.vendor_columns.get(name.partition(NAMESPACE_SEPARATOR)[2]):
            if sources[column]:
                raise OdmError(Condition.SOURCE_ODM_ATTRIBUTE_AMBIGUOUS, f"{element} has {column} in two namespaces")
            sources[column] = name
    if level is ITEM and "Value" not in names and any(name.endswith(f"{NAMESPACE_SEPARATOR}Value") for name in names):
        raise OdmError(Condition.SOURCE_ODM_VALUE_UNSUPPORTED, f"{element} has its Value in another namespace")
    return (*level.attributes, *sources.values())


def _make_group_context(
    parent: Context, group_path: str | None, values: list[str | None], attributes: Attributes
) -> tuple[Context, str]:
    """Return the context and the path of an item group whose columns have `values`, and whose parent has `group_path`.

    The outermost group is also the form, unless it is inside `FormData`. The repeat key of a nested group is prefixed
    with the groups between it and the form, so that two instances never have the same keys.
    """
    (oid, repeat_key, name), transaction_type = values, attributes.get("TransactionType")
    outer = parent[: _OFFSETS["ItemGroupData"]]
    if group_path is None:
        offset = _OFFSETS["FormData"]
        return (*outer[:offset], *values, *outer[offset + len(values) :], *values, transaction_type), ""
    context = (*outer, oid, group_path + (repeat_key or "") if group_path else repeat_key, name, transaction_type)
    return context, f"{group_path}{oid}[{repeat_key}]/" if repeat_key else f"{group_path}{oid}/"


def _validate_root(namespace: str, name: str, attributes: Attributes) -> str:
    """Return the ODM version."""
    if name != "ODM" or namespace not in _VERSIONS:
        message = f"the root is {name} in the namespace {namespace!r}"
        raise OdmError(Condition.SOURCE_ODM_DOCUMENT_UNSUPPORTED, message, "Export the study as ODM 1.3 or 2.0.")
    version = attributes.get("ODMVersion", _VERSIONS[namespace])
    if not f"{version}.".startswith(f"{_VERSIONS[namespace]}."):
        message = f"ODMVersion {version} does not match the namespace {namespace}"
        raise OdmError(Condition.SOURCE_ODM_DOCUMENT_UNSUPPORTED, message)
    if (file_type := attributes.get("FileType", "Snapshot")) != "Snapshot":
        is_valid = file_type == "Transactional"
        condition = Condition.SOURCE_ODM_TRANSACTIONAL if is_valid else Condition.SOURCE_ODM_ATTRIBUTE_INVALID
        raise OdmError(condition, f"FileType is {file_type!r}", _SNAPSHOT_HINT)
    _validate_transaction_type(attributes.get("TransactionType", "Insert"))
    return version


def _validate_transaction_type(value: str) -> None:
    if value not in ("Insert", "Update", "Upsert", "Context"):
        condition = Condition.SOURCE_ODM_TRANSACTIONAL if value == "Remove" else Condition.SOURCE_ODM_ATTRIBUTE_INVALID
        raise OdmError(condition, f"TransactionType is {value!r}", _SNAPSHOT_HINT)


def _read_is_null(text: str) -> str:
    if (is_null := _IS_NULL.get(text.lower())) is None:
        raise OdmError(Condition.SOURCE_ODM_ATTRIBUTE_INVALID, f"IsNull is {text!r}, not Yes or No")
    return is_null


def _reject_element_in_value(_name: str) -> NoReturn:
    raise OdmError(Condition.SOURCE_ODM_VALUE_UNSUPPORTED, "Value contains an element")


def _get_required_attribute(element: str, name: str, attributes: Attributes) -> str:
    if not (value := attributes.get(name)):
        raise OdmError(Condition.SOURCE_ODM_ATTRIBUTE_MISSING, f"{element} has no {name}")
    return value
