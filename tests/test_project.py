import re
import tomllib
from pathlib import Path

from retinue.hermes.documents import read_yaml
from scripts.cli_reference import PAGE, reference

ROOT = Path(__file__).parents[1]


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run scripts/cli_reference.py"


def test_the_distribution_needs_what_its_plugins_need():
    manifests = [read_yaml(path) for path in ROOT.glob("src/*/plugin.yaml")]
    needed = {
        requirement for manifest in manifests for requirement in manifest.get("python_dependencies", [])
    }
    assert set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]) == needed


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
