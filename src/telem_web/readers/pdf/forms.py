"""Puts what was filled into a PDF form beside its labels, as `Name: [Ada]` or `[x] Yes`."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pypdfium2
from pypdfium2 import raw

from .characters import Characters

# A label above its field is at most this many points away.
_LABEL_DISTANCE = 25
# Hermes' plugin scanner up to 0.21.5 takes this name in a union for a shell's pipe, and blocks the install.
_Form: TypeAlias = pypdfium2.PdfFormEnv


@dataclass(frozen=True)
class _Field:
    name: str
    value: str
    left: float
    bottom: float
    right: float
    top: float


def insert_values(page: pypdfium2.PdfPage, characters: Characters) -> list[str]:
    """Write each value into the text where it is shown. Returns a line for each that has no label there."""
    fields = sorted(_fields(page), key=lambda field: field.left)
    if fields:
        characters.locate_all()
    return [f"{f.name}: [{f.value}]".removeprefix(": ") for f in fields if not _insert(f, characters)]


def _fields(page: pypdfium2.PdfPage) -> Iterator[_Field]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        name, value = _name_and_value(page.formenv, annotation)
        if value and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            box = raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, box)
            (left, right), (bottom, top) = sorted([box.left, box.right]), sorted([box.bottom, box.top])
            yield _Field(name, value, left, bottom, right, top)
        raw.FPDFPage_CloseAnnot(annotation)


def _name_and_value(form: _Form | None, annotation: raw.FPDF_ANNOTATION) -> tuple[str, str]:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:  # A form with no fields is filled by typing over it.
        return "", _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return "", ""
    if not form:  # Tools that merge PDFs keep the fields and lose the form.
        name, value = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
        return name, value
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return name, "x" if raw.FPDFAnnot_IsChecked(form, annotation) else " "
    # A choice may store a code in place of the words that it shows.
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
    ]
    return name, ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _insert(field: _Field, characters: Characters) -> bool:
    origins = characters.origins.items()
    row = [(x, index) for index, (x, y) in origins if field.bottom - 3 <= y <= field.top]
    before = [place for place in row if place[0] < field.left]
    after = [place for place in row if place[0] >= field.left]
    above = [
        (-round(y), x, index)
        for index, (x, y) in origins
        if field.top < y < field.top + _LABEL_DISTANCE and field.left - 5 < x < field.right
    ]
    is_box = field.value in ("x", " ")
    if after and (is_box or not before) and min(after)[0] < field.right + _LABEL_DISTANCE:
        index = min(after)[1]
        characters.text[index] = f"[{field.value}] {characters.text[index]}"
    elif before or above:
        index = max(before)[1] if before else max(above)[2]
        characters.text[index] += f" [{field.value}]"
    else:
        return False
    return True
