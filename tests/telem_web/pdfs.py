"""Builds small PDFs."""


def pdf(pages, widgets=()):
    """A PDF whose pages are lists of lines, or text operators. `widgets` go on the first page."""
    objects = ["", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    objects += [f"<</Type/Annot/Subtype/Widget{widget}>>" for widget in widgets]
    fields = " ".join(f"{4 + index} 0 R" for index in range(len(widgets)))
    kids = []
    for lines in pages:
        shown = lines if isinstance(lines, str) else " ".join(f"({line}) '" for line in lines)
        stream = f"BT /F1 9 Tf 12 TL 20 780 Td {shown} ET"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        page = f"/MediaBox[0 0 600 800]/Resources<</Font<</F1 3 0 R>>>>/Contents {len(objects)} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R{page}/Annots[{'' if kids else fields}]>>")
        kids.append(f"{len(objects)} 0 R")
    objects[0] = f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{fields}]>>' if fields else ''}>>"
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
