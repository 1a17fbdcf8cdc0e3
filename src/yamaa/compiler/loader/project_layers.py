"""Merges a project file with the ancestors that its `parent` names."""

from pathlib import Path

from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.layers import LayeredFileType, LayerReader, merge_layers, read_parent_chain
from yamaa.compiler.loader.path_validation import validate_target_path
from yamaa.compiler.model.project import SECTIONS, ProjectFile, ProjectLayer
from yamaa.compiler.syntax.document import DocumentStore
from yamaa.diagnostics import Error

PROJECT_FILE_TYPE = LayeredFileType("project", ProjectLayer, merged_records=("study", "environments", *SECTIONS))


def load_project_file(path: Path, documents: DocumentStore) -> tuple[ProjectFile, list[Path]]:
    """Return the merged project, and the paths of its layers with the oldest ancestor first."""
    reader = LayerReader(PROJECT_FILE_TYPE, documents)
    try:
        layers = reader.read_layers(path)
    except Error as error:
        raise Error(*reader.key_errors, *error.errors) from None
    if reader.key_errors:
        raise Error(*reader.key_errors)
    file: ProjectFile = decode_node(merge_layers(layers, PROJECT_FILE_TYPE), ProjectFile)
    for section in file.sections.values():
        if section.define:
            validate_target_path(section.define)
    return file, [layer.location.file for layer in layers]


def read_listed_paths(path: Path, documents: DocumentStore) -> list[Path]:
    """Return the specifications that the project `path` lists or inherits, even if it is otherwise invalid."""
    paths, decided_sections = list[Path](), set[str]()
    for layer in read_parent_chain(path, documents):
        for name, section in layer.fields.items():
            if name not in decided_sections and (specs := section.fields.get("specs")):
                decided_sections.add(name)
                paths += [entry.to_located_str().resolved_path for entry in specs.elements or [specs]]
        if cleared := layer.fields.get("clear"):
            decided_sections.update(entry.text for entry in cleared.elements or [cleared])
    return paths
