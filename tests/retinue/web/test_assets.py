import re
from pathlib import Path

import retinue.web
from retinue.web.assets import Assets

STATIC = Path(retinue.web.__file__).with_name("static")
SCRIPT = """/** One line. */
const pattern = "/**";

/**
 * Several lines, with a * in them.
 * @param {number} n
 */
const cast = (n) => /** @type {1} */ (n);
/** @type {1} */ (cast(1)).toFixed();
"""


def test_a_script_is_served_without_its_jsdoc_and_keeps_its_line_numbers(tmp_path):
    (tmp_path / "script.js").write_text(SCRIPT)
    served = Assets(tmp_path).files["script.js"].decode().splitlines()
    assert served == ["", 'const pattern = "/**";', "", "", "", "", "", *SCRIPT.splitlines()[-2:]]


def test_the_type_declarations_are_neither_served_nor_imported():
    files = Assets(STATIC).files
    assert "js/app/main.js" in files
    assert not [name for name, content in files.items() if "types" in name or b"/types." in content]


def test_every_route_that_the_app_declares_exists(server):
    def unnamed(route):
        return re.sub(r"\{\w+\}", "{}", route)

    declared = re.findall(r'^  "([A-Z]+) (/\S+)":', (STATIC / "js/types.d.ts").read_text(), re.MULTILINE)
    paths = server.get("/openapi.json")["paths"]
    served = {unnamed(f"{method.upper()} {path}") for path, methods in paths.items() for method in methods}
    assert declared
    assert {unnamed(f"{method} /api{path}") for method, path in declared} - served == set()
