"""The examples in the README and the docs give what they show."""

import json
import re
import shlex
from pathlib import Path

import pytest

from qeserve.bundles.bundle import SHIPPED, read_manifest
from running import Server, qeserve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def numbers_apart(text):
    """The JSON with its fractions taken out, and the fractions."""
    fractions = []
    return json.loads(text, parse_float=lambda number: fractions.append(float(number))), fractions


def test_curl_calls_give_their_output():
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"^```sh\n(curl [^`]*)```\s*```json\n([^`]*)```", text, re.MULTILINE)
    assert examples
    with Server() as server:
        for call, output in examples:
            *_, address, _, body = shlex.split(call)
            answer = server.client.post(address.removeprefix("localhost:8000"), content=body).text
            (shape, values), (shown_shape, shown) = map(numbers_apart, (answer, output))
            assert shape == shown_shape
            # int8 rounds differently on another processor, by as much as the manifest allows.
            tolerance = read_manifest(SHIPPED / shape["model"]["name"]).tolerance if values else 0
            assert values == pytest.approx(shown, abs=tolerance)


def test_the_readmes_file_example(tmp_path):
    (tmp_path / "pairs.csv").write_text("source,translation\nGood morning!,Guten Morgen!\n")
    [line] = re.findall(r"^qeserve (score pairs\.csv.*)", PAGES[0].read_text(), re.MULTILINE)
    qeserve(*shlex.split(line, comments=True), cwd=tmp_path)
    assert (tmp_path / "scored.csv").read_text().endswith(",true\n")


def test_python_examples_run():
    examples = [block for page in PAGES for block in blocks(page, "python")]
    assert examples
    for example in examples:
        exec(example, {})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
