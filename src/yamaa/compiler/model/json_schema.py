"""JSON Schema for editors, generated from the typed model."""

from inspect import cleandoc
from typing import Any, Literal

from yamaa.compiler.model.analysis_results import AnalysisResultsFile
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldType, FieldTypes, get_fields
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.project import CodelistFile, FunctionFile, ProjectLayer
from yamaa.compiler.model.spec import Layer
from yamaa.compiler.syntax.document import LocatedStr, YamlNode
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.diagnostics import Condition, Diagnostic, Error, dump_compact_json
from yamaa.types import Type
from yamaa.version import LANGUAGE_VERSION

Json = dict[str, Any]

FILE_MODELS = {
    "spec": Layer,
    "project": ProjectLayer,
    "codelists": CodelistFile,
    "function": FunctionFile,
    "analysis_results": AnalysisResultsFile,
}
_SCALARS = {
    str: ["string", "number"],
    LocatedStr: ["string", "number"],
    int: "integer",
    float: "number",
    bool: "boolean",
}
_LITERAL = {"type": ["string", "number", "boolean", "null"]}


def schema(type: str) -> str:
    """The JSON Schema of a `spec`, `project`, `codelists`, `function` or `analysis_results` file, on one line."""
    if type not in FILE_MODELS:
        raise Error(
            Diagnostic(
                Condition.UNEXPECTED_FILE_TYPE,
                f"{type} is not a file type",
                hint=f"Choose one of {', '.join(FILE_MODELS)}.",
            ),
            action=f"give the schema of {type}",
        )
    # Any layer may omit a field that another layer supplies, so no field is required.
    generator = _SchemaGenerator(marks_required=type not in ("spec", "project"))
    root = generator.generate_record(FILE_MODELS[type])
    root["properties"] |= {"yamaa": {"enum": [LANGUAGE_VERSION, float(LANGUAGE_VERSION)]}, "type": {"const": type}}
    header = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"yamaa {type}",
        "required": ["yamaa", "type"],
    }
    return dump_compact_json(header | root | {"definitions": generator.definitions})


class _SchemaGenerator:
    def __init__(self, *, marks_required: bool) -> None:
        self.marks_required = marks_required
        self.definitions: Json = {}

    def generate_union(self, types: FieldTypes) -> Json:
        return {"anyOf": [*map(self.generate_type, types)]} if len(types) > 1 else self.generate_type(types[0])

    def generate_type(self, field_type: FieldType) -> Json:
        if field_type.base is list:
            element_schema = self.generate_union(field_type.element_types)
            return {"anyOf": [{"type": "array", "items": element_schema}, element_schema]}
        if field_type.base is dict:
            return {"type": "object", "additionalProperties": self.generate_union(field_type.element_types)}
        if field_type.base is Literal:
            return {"enum": list(field_type.choices)}
        if field_type.base is YamlNode:
            return {}
        if field_type.base is Constant:
            return _LITERAL
        if field_type.annotation in (Type.BOOL, "aggregate"):
            return {"type": ["string", "boolean"]}
        return self.generate_reference(field_type.base) if field_type.is_node else {"type": _SCALARS[field_type.base]}

    def generate_reference(self, model: type[Node]) -> Json:
        name = model.keyword or model.__name__
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = (
                self.generate_tagged(model) if model in TAGGED_UNIONS else self.generate_record(model)
            )
        return {"$ref": f"#/definitions/{name}"}

    def generate_tagged(self, model: type[Node]) -> Json:
        models = TAGGED_UNIONS[model]
        properties = {
            key: {"description": _get_description(subclass), "allOf": [self.generate_reference(subclass)]}
            for key, subclass in models.items()
        }
        single_key_object = {
            "type": "object",
            "properties": properties,
            "additionalProperties": False,
            "minProperties": 1,
            "maxProperties": 1,
        }
        return {
            "anyOf": [_LITERAL, single_key_object, self.generate_object(Source)]
            if model is Expr
            else [{"enum": list(models)}, single_key_object]
        }

    def generate_record(self, model: type[Node]) -> Json:
        if not model.shorthand:
            return {"description": _get_description(model)} | self.generate_object(model)
        return {
            "description": _get_description(model),
            "anyOf": [self.generate_object(model), self.generate_union(get_fields(model)[model.shorthand].types)],
        }

    def generate_object(self, model: type[Node]) -> Json:
        properties = {name: self.generate_union(field.types) for name, field in get_fields(model).items()}
        required = [name for name, field in get_fields(model).items() if field.required and self.marks_required]
        return {"type": "object", "properties": properties, "additionalProperties": False} | (
            {"required": required} if required else {}
        )


def _get_description(model: type[Node]) -> str:
    return cleandoc(model.__doc__ or "")
