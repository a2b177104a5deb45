import pytest

X_SQUARED = "<math><msup><mi>x</mi><mn>2</mn></msup></math>"


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<msup><mn>10</mn><mn>3</mn></msup>", "10^{3}"),
        ("<mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac>", r"2\frac{1}{2}"),
        ("<msqrt><mn>16</mn></msqrt><mroot><mn>8</mn><mn>3</mn></mroot>", r"\sqrt{16}\sqrt[3]{8}"),
        ("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>", "{a+b}^{2}"),
        (
            "<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><msub><mi>x</mi><mi>i</mi></msub>",
            "∑_{i}^{n}x_{i}",
        ),
        ("<mover><mi>x</mi><mo>¯</mo></mover><mi>sin</mi><mi>y</mi>", r"\overline{x} sin y"),
        ("<mfenced open='[' close=']'><mn>1</mn><mn>2</mn></mfenced>", "[1,2]"),
        ("<mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac>", r"{n \atop k}"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>", "{}^{14}C"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr><mtr><mtd><mn>3</mn></mtd></mtr></mtable>",
            r"\begin{matrix} 1 & 2 \\ 3 \end{matrix}",
        ),
        ("<mn>2</mn><mo>&InvisibleTimes;</mo><mn>3</mn><mphantom><mn>0</mn></mphantom>", "2 3"),
        ("<apply><power/><cn>10</cn><cn>3</cn></apply>", "power(10, 3)"),
        (
            "<semantics><mi>a</mi><annotation encoding=application/x-tex>\\alpha</annotation></semantics>",
            r"\alpha",
        ),
    ],
)
def test_mathml_becomes_tex(article, mathml, tex):
    assert f"\n\nSo ${tex}$ holds.\n\n" in article(f"<p>So <math>{mathml}</math> holds.</p>")


@pytest.mark.parametrize(
    "html",
    [
        '<math alttext="x^{2}"><mi>x</mi><mn>2</mn></math>',
        X_SQUARED.replace("<m", "<mml:m").replace("</m", "</mml:m"),
        '<script type="math/tex">x^{2}</script>',
        "<span class=MathJax_Preview>x2</span><span class=MathJax>x2</span>"
        '<script type="math/tex; mode=display">x^{2}</script>',
        f'<script type="math/mml">{X_SQUARED}</script>',
        f"<span class=katex><span>{X_SQUARED}</span><span class=katex-html>x2</span></span>",
        f"<mjx-container><svg></svg><mjx-assistive-mml>{X_SQUARED}</mjx-assistive-mml></mjx-container>",
        f"<span class=mwe-math-element><span hidden>{X_SQUARED}</span><img alt='x^{{2}}'></span>",
        '<img src=a.png alt="x^{2}">',
        '<img class=latex src=a.png alt="$x^{2}$">',
        '<span data-latex="x^{2}">x2</span>',
    ],
)
def test_a_formula_is_read_once_however_it_is_encoded(article, html):
    assert "\n\nSo $x^{2}$ holds.\n\n" in article(f"<p>So {html} holds.</p>")
    assert "\n\n$x^{2}$\n\n" in article(f"<div>{html}</div>")


@pytest.mark.parametrize(("source", "alt"), [("a.png", "E = mc²"), ("a.png", "πr²"), ("eq1.png", "a/b")])
def test_a_picture_of_a_formula_is_told_by_its_text_or_its_name(article, source, alt):
    assert f"\n\n${alt}$\n\n" in article(f'<p><img src="{source}" alt="{alt}"></p>')


def test_a_photograph_is_no_formula(article):
    assert "car" not in article('<p><img src="/uploads/formula-one.jpg" alt="A racing car"></p>')
