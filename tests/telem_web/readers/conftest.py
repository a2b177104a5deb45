import pytest

from telem_web.readers import dispatch


@pytest.fixture
def read():
    """Reads a file in this process, as a worker would."""

    def read(body, content_type="text/html", whole=False):
        body = body.encode() if isinstance(body, str) else body
        url = "https://example.org/guides/tea"
        return dispatch.read(body, url=url, content_type=content_type, charset=None, whole=whole)

    return read


@pytest.fixture
def article(read):
    """Reads some HTML in the middle of an article, in a site with the usual furniture."""
    prose = "".join(
        f"<p>Green tea number {n} wants water well below the boil, and two minutes.</p>" for n in range(8)
    )

    def article(content, end=""):
        return read(f"""
            <body class="has-sidebar"><header><a href="/">Home</a></header><nav>Shop</nav>
            <div class="cookie-banner"><p>We use cookies.</p><button>Accept</button></div>
            <main><article><h1>Brewing</h1>{prose}{content}{prose.replace("Green", "Black")}</article></main>
            <div class="related"><a href="/x">Ten more teas</a></div><footer>Copyright</footer>{end}""").text

    return article
