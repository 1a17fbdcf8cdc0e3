"""Feed an XML document to expat in chunks, within limits that bound its memory."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, NoReturn
from xml.parsers import expat

from yamaa.diagnostics import Condition
from yamaa.formats.odm.errors import OdmError

CHUNK_BYTES = 4 << 20
MAX_MARKUP_BYTES = 16 << 20
"""The limit on one tag or comment, which expat buffers whole."""
NAMESPACE_SEPARATOR = " "
_DECLARATION_BYTES = 200


def create_parser() -> expat.XMLParserType:
    """Return a parser that refuses a DOCTYPE, so that a document can neither define nor fetch entities."""
    parser = expat.ParserCreate("utf-8", NAMESPACE_SEPARATOR)  # expat still recognizes UTF-16 by its first bytes
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _reject_doctype
    return parser


def parse_in_chunks(parser: expat.XMLParserType, document: IO[bytes], encoding: str | None) -> Iterator[None]:
    """Parse `document`, and yield after each chunk."""
    byte_count = 0
    try:
        for chunk in _read_chunks(document, encoding):
            parser.Parse(chunk)
            byte_count += len(chunk)
            # After an incomplete token, expat may defer parsing until its input has doubled.
            if byte_count - max(parser.CurrentByteIndex, 0) > 2 * MAX_MARKUP_BYTES:
                message = f"has a tag or comment of more than {MAX_MARKUP_BYTES >> 20} MB"
                raise OdmError(Condition.SOURCE_ODM_LIMIT_EXCEEDED, message)
            yield
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise OdmError(Condition.SOURCE_ODM_XML_MALFORMED, f"is corrupt or is not XML: {error}") from None


def _reject_doctype(*_: object) -> NoReturn:
    message = "has a DOCTYPE, which is not read because it can define entities"
    raise OdmError(Condition.SOURCE_ODM_XML_UNSUPPORTED, message, "Remove it.")


def _read_chunks(document: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Yield the document in a Unicode encoding, because expat lacks the multibyte encodings."""
    head = document.read(_DECLARATION_BYTES)
    chunks = chain([head], iter(partial(document.read, CHUNK_BYTES), b""))
    encoding = encoding or _read_declared_encoding(head)
    try:
        "".encode(encoding)  # refuses a codec that is not for text
        is_native = codecs.lookup(encoding).name.startswith(("utf-8", "utf-16"))
        yield from chunks if is_native else map(str.encode, codecs.iterdecode(chunks, encoding))
    except LookupError:
        message = f"is in the unknown encoding {encoding}"
        raise OdmError(Condition.SOURCE_ODM_XML_UNSUPPORTED, message, "Export it as UTF-8.") from None
    except UnicodeError:
        raise OdmError(Condition.SOURCE_ODM_XML_MALFORMED, f"is corrupt or is not {encoding} text") from None


def _read_declared_encoding(head: bytes) -> str:
    """A byte order mark takes precedence over the declaration."""
    parser, declared = create_parser(), list[str | None]()
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    with suppress(expat.ExpatError):
        parser.Parse(head)
    return (head.startswith(b"<?") and declared and declared[0]) or "utf-8"
