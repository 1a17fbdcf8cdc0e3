"""Connects the features to the Language Server Protocol."""

__lazy_modules__ = ["yamaa.lsp.preview"]

import asyncio
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from yamaa.diagnostics import Diagnostic, SourceLocation
from yamaa.lsp.buffers import Buffers, Cursor, Edit, RangeConverter, uri_to_path
from yamaa.lsp.completion import complete_cursor
from yamaa.lsp.hover import describe_cursor
from yamaa.lsp.navigation import build_outline, find_column, find_definitions, find_references
from yamaa.lsp.preview import preview_column
from yamaa.lsp.quick_fixes import iterate_quick_fixes
from yamaa.lsp.rename import RenameError, rename_column
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.workspace import Workspace
from yamaa.version import __version__

PREVIEW_COMMAND = "yamaa.preview"

_YAML_SUFFIXES = (".yaml", ".yml")


class Server(LanguageServer):
    def __init__(self, **options: Any) -> None:
        super().__init__("yamaa", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full, **options)
        self.state = Workspace(self.publish_diagnostics)
        self.open_uris: dict[Path, str] = {}
        self.shows_previews = True
        """False if the client displays the result of `PREVIEW_COMMAND` itself."""
        for method, handler, feature_options in _FEATURES:
            self.feature(method, feature_options)(handler)
        self.command(PREVIEW_COMMAND)(execute_preview)

    def get_uri(self, path: Path) -> str:
        """An open file keeps the client's spelling of its URI."""
        return self.open_uris.get(path) or path.as_uri()

    def get_converter(self, buffers: Buffers) -> RangeConverter:
        return RangeConverter(buffers, self.workspace.position_codec)

    def locate_cursor(
        self, uri: str, position: lsp.Position, *, updates_catalog: bool = True
    ) -> tuple[Snapshot, Cursor]:
        snapshot = self.state.create_snapshot(updates_catalog=updates_catalog)
        return snapshot, self.get_converter(snapshot.buffers).to_cursor(uri_to_path(uri) or Path(), position)

    def to_location(self, location: SourceLocation, buffers: Buffers) -> lsp.Location:
        return lsp.Location(self.get_uri(location.file), self.get_converter(buffers).to_range(location))

    def to_workspace_edit(self, edits: Iterable[Edit], buffers: Buffers) -> lsp.WorkspaceEdit:
        changes: dict[str, list[lsp.TextEdit]] = {}
        for location, text in edits:
            target = self.to_location(location, buffers)
            changes.setdefault(target.uri, []).append(lsp.TextEdit(target.range, text))
        return lsp.WorkspaceEdit(changes)

    def to_diagnostic(self, diagnostic: Diagnostic, buffers: Buffers) -> lsp.Diagnostic:
        assert diagnostic.location
        related = [
            lsp.DiagnosticRelatedInformation(self.to_location(rule.definition, buffers), f"In the rule {rule.name}")
            for rule in diagnostic.location.rules
        ]
        return lsp.Diagnostic(
            self.get_converter(buffers).to_range(diagnostic.location),
            "\n".join(filter(None, [diagnostic.message, diagnostic.hint])),
            lsp.DiagnosticSeverity.Error if diagnostic.severity == "error" else lsp.DiagnosticSeverity.Warning,
            str(diagnostic.condition),
            source="yamaa",
            related_information=related or None,
        )

    def publish_diagnostics(self, path: Path, diagnostics: list[Diagnostic], buffers: Buffers) -> None:
        uri, converted = self.get_uri(path), [self.to_diagnostic(each, buffers) for each in diagnostics]
        version = self.workspace.get_text_document(uri).version if path in self.open_uris else None
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, converted, version))


def serve() -> None:
    """Serve one client on standard input and output, until it disconnects."""
    # Whatever a project's function prints during a preview must not enter the protocol stream.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as protocol_output:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        Server().start_io(stdout=protocol_output)


def handle_initialize(ls: Server, params: lsp.InitializeParams) -> None:
    uris = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri or ""]
    ls.state.roots = [path for uri in uris if uri and (path := uri_to_path(uri))]
    ls.shows_previews = not (params.initialization_options or {}).get("displaysPreviews")


def handle_initialized(ls: Server, params: lsp.InitializedParams) -> None:
    workspace = ls.client_capabilities.workspace
    if workspace and (watching := workspace.did_change_watched_files) and watching.dynamic_registration:
        options = lsp.DidChangeWatchedFilesRegistrationOptions([lsp.FileSystemWatcher("**/*")])
        registration = lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([registration]))


def handle_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    if path := uri_to_path(params.text_document.uri):
        ls.open_uris[path] = params.text_document.uri
        ls.state.open_file(path, params.text_document.text)


def handle_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    if path := uri_to_path(params.text_document.uri):
        ls.state.texts[path] = params.content_changes[-1].text
        ls.state.mark_changed([path])


def handle_save(ls: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    ls.state.mark_inputs_changed()


def handle_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if (path := uri_to_path(params.text_document.uri)) and path in ls.open_uris:
        del ls.open_uris[path], ls.state.texts[path]
        ls.state.mark_changed([path])


def handle_file_changes(ls: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    paths = [path for change in params.changes if (path := uri_to_path(change.uri)) and ".git" not in path.parts]
    if yaml_paths := [path for path in paths if path.suffix in _YAML_SUFFIXES]:
        ls.state.mark_changed(yaml_paths)
    if len(yaml_paths) < len(paths):
        ls.state.mark_inputs_changed()


def handle_completion(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position, updates_catalog=False)
    if not snapshot.catalog.get_type(cursor.file):  # the edit may have made it a yamaa file
        snapshot = ls.state.create_snapshot()
    return complete_cursor(snapshot, cursor)


def handle_hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position)
    if not (description := describe_cursor(snapshot.repair(cursor.file), cursor)):
        return None
    content = lsp.MarkupContent(lsp.MarkupKind.Markdown, description[0])
    return lsp.Hover(content, ls.to_location(description[1], snapshot.buffers).range)


def handle_definition(ls: Server, params: lsp.DefinitionParams) -> list[lsp.Location]:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position)
    definitions = find_definitions(snapshot.repair(cursor.file), cursor)
    return [ls.to_location(each.location, snapshot.buffers) for each in definitions]


def handle_references(ls: Server, params: lsp.ReferenceParams) -> list[lsp.Location]:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position)
    include_declarations = params.context.include_declaration
    references = find_references(snapshot.repair(cursor.file), cursor, include_declarations=include_declarations)
    return [ls.to_location(each.location, snapshot.buffers) for each in references]


def handle_outline(ls: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    snapshot, (path, _, _) = ls.locate_cursor(params.text_document.uri, lsp.Position(0, 0))
    document = snapshot.read_document(path) or snapshot.repair(path).read_document(path)
    is_known = snapshot.catalog.get_type(path)
    return build_outline(document, ls.get_converter(snapshot.buffers)) if document and is_known else []


def handle_prepare_rename(ls: Server, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position)
    column = find_column(snapshot, cursor)
    return ls.to_location(column.location, snapshot.buffers).range if column else None


def handle_rename(ls: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    snapshot, cursor = ls.locate_cursor(params.text_document.uri, params.position)
    try:
        return ls.to_workspace_edit(rename_column(snapshot, cursor, params.new_name), snapshot.buffers)
    except RenameError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed) from None


def handle_code_action(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri, start = params.text_document.uri, params.range.start
    snapshot, cursor = ls.locate_cursor(uri, start)
    actions = []
    for diagnostic in ls.state.get_diagnostics(cursor.file):
        converted = ls.to_diagnostic(diagnostic, snapshot.buffers)
        if converted.range.start <= params.range.end and start <= converted.range.end:
            for title, edit in iterate_quick_fixes(snapshot, diagnostic):
                workspace_edit = ls.to_workspace_edit([edit], snapshot.buffers)
                actions.append(lsp.CodeAction(title, lsp.CodeActionKind.QuickFix, [converted], edit=workspace_edit))
    if not params.context.only and (column := find_column(snapshot, cursor)):
        title = f"Preview {column.symbol.name} (reads the data and runs the project's functions)"
        command = lsp.Command(title=title, command=PREVIEW_COMMAND, arguments=[uri, start.line, start.character])
        actions.append(lsp.CodeAction(title, command=command))
    return actions


async def execute_preview(ls: Server, uri: str, line: int, character: int) -> str:
    snapshot, cursor = ls.locate_cursor(uri, lsp.Position(line, character))
    if column := find_column(snapshot, cursor):
        text = await asyncio.to_thread(preview_column, snapshot, column.symbol)
    else:
        text = "The cursor is not on a column of a specification that can be loaded."
    if ls.shows_previews:
        ls.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, text))
    return text


_FEATURES: list[tuple[str, Callable[..., object], object]] = [
    (lsp.INITIALIZE, handle_initialize, None),
    (lsp.INITIALIZED, handle_initialized, None),
    (lsp.TEXT_DOCUMENT_DID_OPEN, handle_open, None),
    (lsp.TEXT_DOCUMENT_DID_CHANGE, handle_change, None),
    (lsp.TEXT_DOCUMENT_DID_SAVE, handle_save, None),
    (lsp.TEXT_DOCUMENT_DID_CLOSE, handle_close, None),
    (lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, handle_file_changes, None),
    (lsp.TEXT_DOCUMENT_COMPLETION, handle_completion, lsp.CompletionOptions(trigger_characters=["."])),
    (lsp.TEXT_DOCUMENT_HOVER, handle_hover, None),
    (lsp.TEXT_DOCUMENT_DEFINITION, handle_definition, None),
    (lsp.TEXT_DOCUMENT_REFERENCES, handle_references, None),
    (lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, handle_outline, None),
    (lsp.TEXT_DOCUMENT_PREPARE_RENAME, handle_prepare_rename, None),
    (lsp.TEXT_DOCUMENT_RENAME, handle_rename, None),
    (lsp.TEXT_DOCUMENT_CODE_ACTION, handle_code_action, None),
]
