"""The Markdown reference, as a CommonMark parser reads it."""

import html
import re
from pathlib import Path

from markdown_it import MarkdownIt

from tests.generator.support import enum, pt2gen, struct, write_schema
from tests.paths import ROOT


def as_html(path):
    return MarkdownIt("commonmark").enable("table").render(path.read_text("utf-8"))


def rows(page):
    return [
        [html.unescape(re.sub(r"</?(code|a)\b.*?>", "", x)) for x in cells]
        for row in re.findall(r"<tr>(.*?)</tr>", page, re.S)
        if (cells := re.findall(r"<td>(.*?)</td>", row))
    ]


def assert_links_lead_to_their_types(page):
    targets = {}
    heading = r'(?:<p><a id="(.*?)"></a></p>\n)?<h\d>(.*?)</h\d>'
    for anchor, name in re.findall(heading, page):
        targets.setdefault(anchor or name.lower(), name)
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', page)
    assert links and all(targets[anchor] == name for anchor, name in links)


def reference(folder, types):
    schema = write_schema(folder / "schema.yaml", types)
    pt2gen("generate", schema, "--emit=markdown", "--out", folder / "ref", "--restamp")
    return as_html(folder / "ref/README.md")


def test_the_reference_of_torch_dates_each_part():
    page = as_html(ROOT / "generated/reference/README.md")
    assert_links_lead_to_their_types(page)
    found = {row[0]: row for row in rows(page)}
    assert found["guards_code"][1:4] == ["List[str]", "[]", "8.14"]
    assert found["as_tensors"][1:3] == ["List[TensorArgument]", "5.1"]


def test_every_feature(tmp_path):
    page = reference(
        tmp_path, Path(__file__).with_name("every_feature.yaml").read_bytes()
    )
    assert_links_lead_to_their_types(page)
    assert ["class", "Color", '"red"', "1.0", "In code: color."] in rows(page)
    assert ["note", "Optional[str]", "may be absent", "1.0", ""] in rows(page)
    assert "<strong>Deprecated:</strong> Use Circle." in page


def test_a_schema_s_text_stays_text(tmp_path):
    text = "1. <b>x</b> | *y* _z_ [a](b) &amp; \\| ``` --> # \\"
    field = {"type": "Types", "doc": f"{text} `a|b` `c`"}
    types = {
        "A": struct({text: field}) | {"doc": text},
        "a": struct(x="A"),
        "_b_": struct(x="a"),
        "Types": enum(X=1),
    }
    page = reference(tmp_path, types)
    assert_links_lead_to_their_types(page)
    assert [text, "Types", "required", "1.0", f"{text} a|b c"] in rows(page)
    assert f"<p>{html.escape(text)}</p>" in page and "<b>" not in page


def test_versions_follow_renames_and_outlast_a_freeze(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").write_text(
        '[tool.pt2gen]\nemit = "markdown"\nout = "ref"\nhistory = "schemas"\n'
    )
    releases = [
        {"A": struct(x="int", back="str")},
        {"A": struct(y={"type": "int", "was": "x"})},
        {"B": struct(y="int", back=("str", "")) | {"was": "A"}},
    ]
    for major, types in enumerate(releases, 1):
        write_schema(Path("schema.yaml"), types, (major, 0))
        pt2gen("generate", "--restamp")
        pt2gen("freeze")
        pt2gen("check")
    page = as_html(Path("ref/README.md"))
    assert [(x[0], x[3]) for x in rows(page)] == [("y", "1.0"), ("back", "3.0")]
    assert "written as an object. Since 1.0." in page
