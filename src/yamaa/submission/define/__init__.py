"""Define-XML: one model of the document, and a serializer for each version of the standard."""
