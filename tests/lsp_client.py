"""A minimal client of the Language Server Protocol, and an editor on top of it. It shares no code with the server."""

import json
import os
import re
import threading
from itertools import count
from pathlib import Path
from queue import SimpleQueue

TIMEOUT_SECONDS = 60


class RequestError(Exception):
    pass


def to_position(text, offset):
    lines = re.split(r"\r\n|\n|\r", text[:offset])
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def to_offset(text, position):
    start = [0, *(match.end() for match in re.finditer(r"\r\n|\n|\r", text))][position["line"]]
    return start + len(text[start:].encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le"))


class Editor:
    """A file is named by its path relative to `root`. In a search text, `|` marks the cursor."""

    def __init__(self, root, reader, writer, **initialize_params):
        self.root, self.writer = Path(root), writer
        self.texts, self.versions, self.published, self.notifications = {}, {}, {}, []
        self._ids, self._messages = count(1), SimpleQueue()
        threading.Thread(target=self._read_messages, args=[reader], daemon=True).start()
        params = {"processId": os.getpid(), "rootUri": self.root.as_uri(), "capabilities": {}} | initialize_params
        self.capabilities = self.request("initialize", params)["capabilities"]
        self.notify("initialized", {})

    def _read_messages(self, reader):
        with reader:
            while header := reader.readline():
                while reader.readline().strip():
                    pass
                self._messages.put(json.loads(reader.read(int(header.removeprefix(b"Content-Length:")))))

    def _send_message(self, message):
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.writer.flush()

    def _receive_message(self):
        message = self._messages.get(timeout=TIMEOUT_SECONDS)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        elif "method" in message:
            self.notifications.append(message)
        return message

    def notify(self, method, params):
        self._send_message({"method": method, "params": params})

    def request(self, method, params):
        self._send_message({"id": (request_id := next(self._ids)), "method": method, "params": params})
        while (message := self._receive_message()).get("id") != request_id:
            pass
        if "error" in message:
            raise RequestError(message["error"]["message"], message["error"]["code"], message["error"].get("data"))
        return message["result"]

    def shut_down(self):
        self.request("shutdown", None)
        self.notify("exit", None)
        self.writer.close()

    def get_uri(self, name):
        return (self.root / name).as_uri()

    def get_name(self, uri):
        return Path.from_uri(uri).relative_to(self.root).as_posix()

    def get_text(self, name):
        return self.texts[name] if name in self.texts else (self.root / name).read_bytes().decode()

    def set_text(self, name, text=None):
        """Open the file, or change its unsaved text."""
        text, is_open = self.get_text(name) if text is None else text, name in self.texts
        self.texts[name], self.versions[name] = text, next(self._ids)
        document = {"uri": self.get_uri(name), "version": self.versions[name]}
        if is_open:
            self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        else:
            self.notify("textDocument/didOpen", {"textDocument": document | {"languageId": "yaml", "text": text}})

    def replace_text(self, name, old, new):
        assert old in self.get_text(name)
        self.set_text(name, self.get_text(name).replace(old, new.replace("|", ""), 1))

    def close_file(self, name):
        del self.texts[name], self.versions[name]
        self.notify("textDocument/didClose", {"textDocument": {"uri": self.get_uri(name)}})

    def wait_for_diagnostics(self, name, predicate=lambda diagnostics: True):
        """Return the first diagnostics of the file's current version that satisfy `predicate`."""
        while True:
            published = self.published.get(self.get_uri(name))
            if (
                published
                and published.get("version") == self.versions.get(name)
                and predicate(published["diagnostics"])
            ):
                return published["diagnostics"]
            self._receive_message()

    def get_range_text(self, name, range):
        text = self.get_text(name)
        return text[to_offset(text, range["start"]) : to_offset(text, range["end"])]

    def find_position(self, name, search):
        if name not in self.texts:
            self.set_text(name)
        text = self.get_text(name)
        return to_position(text, text.index(search.replace("|", "")) + search.index("|"))

    def request_at(self, method, name, search, **params):
        position = self.find_position(name, search) if isinstance(search, str) else search
        params |= {"textDocument": {"uri": self.get_uri(name)}}
        if method == "codeAction":
            params |= {"range": {"start": position, "end": position}, "context": {"diagnostics": []}}
        else:
            params |= {"position": position}
        return self.request(f"textDocument/{method}", params)

    def apply_edit(self, workspace_edit):
        for uri, edits in workspace_edit["changes"].items():
            text = self.get_text(name := self.get_name(uri))
            spans = [
                (*(to_offset(text, each["range"][key]) for key in ("start", "end")), each["newText"]) for each in edits
            ]
            for start, end, new_text in sorted(spans, reverse=True):
                text = text[:start] + new_text + text[end:]
            self.set_text(name, text)
