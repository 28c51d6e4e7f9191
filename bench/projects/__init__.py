"""The small projects that the differential test edits, with one module for each language."""

from projects import go, python, rust, typescript

LANGUAGES = {"go": go.LANGUAGE, "rust": rust.LANGUAGE, "typescript": typescript.LANGUAGE, "python": python.LANGUAGE}
