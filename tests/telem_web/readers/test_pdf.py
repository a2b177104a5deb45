from pathlib import Path

import pytest

from tests.telem_web.pdfs import pdf

SAMPLES = Path(__file__).parent / "samples"


def lines(reading):
    return reading.text.splitlines()[2:]


@pytest.mark.parametrize("font", ["dejavu", "naskh"])
def test_a_page_printed_by_chromium_keeps_its_scripts_and_reading_order(read, font):
    assert lines(read((SAMPLES / f"chromium-{font}.pdf").read_bytes())) == [
        "The dose is 10^3^ mg of H~2~O, or 5×10^−6^ m^2^.^12^ Next.",
        "مرحبا بكم في موقعنا الجديد لا سلام الله.",
        "السعر 1,250.50 ريال (شامل الضريبة) من Google Cloud في عام 2024، بنسبة 15% أو ٢٠٢٤.",
        "שלום עולם זהו מבחן 123",
        "The word مرحبا بكم means welcome.",
        "كَتَبَ الوَلَدُ الدَّرْسَ",
        "این یک متن فارسی است که میخواهیم",
        "الاسم العمر 30",
        "Drop cap and small text",
    ]


@pytest.mark.parametrize(
    ("operators", "text"),
    [
        ("(Give 10) Tj /F1 6 Tf 4 Ts (3) Tj /F1 9 Tf 0 Ts ( mg) Tj", "Give 10^3^ mg"),
        ("(Give 10) Tj 4 Ts (3) Tj 0 Ts ( mg) Tj", "Give 10^3^ mg"),
        ("/F1 6 Tf 4 Ts (1) Tj /F1 9 Tf 0 Ts (5 patients) Tj", "^1^5 patients"),
        ("(Dose) Tj /F1 7 Tf 90 2 Td (30) Tj", "Dose 30"),
    ],
    ids=["smaller", "only raised", "a footnote", "the next cell"],
)
def test_raised_text_is_a_superscript_only_beside_its_base(read, operators, text):
    assert lines(read(pdf([operators]))) == [text]


def test_a_forms_values_stand_beside_their_labels(read):
    box = "/FT/Btn/AP<</N<</Yes 3 0 R/Off 3 0 R>>>>"
    widgets = [
        "/FT/Tx/T(f1)/V(Ada Lovelace)/Rect[60 766 200 776]",
        "/FT/Ch/Ff 131072/T(f2)/V(GB)/Opt[[(FR)(France)][(GB)(Britain)]]/Rect[60 754 200 764]",
        f"{box}/T(f3)/V/Yes/AS/Yes/Rect[8 742 16 750]",
        f"{box}/T(f4)/V/Off/AS/Off/Rect[8 730 16 738]",
        "/FT/Tx/T(f5)/V(None so far)/Rect[20 700 200 714]",
        "/FT/Tx/T(f6)/V(secret)/F 2/Rect[20 400 200 414]",
        "/FT/Tx/T(f7)/TU(Total)/V(12.50)/Rect[20 300 200 314]",
    ]
    assert lines(read(pdf([["Name:", "Country:", "Member", "Student", "Remarks"]], widgets))) == [
        "Name: [Ada Lovelace]",
        "Country: [Britain]",
        "[x] Member",
        "[ ] Student",
        "Remarks [None so far]",
        "Total: [12.50]",
    ]
