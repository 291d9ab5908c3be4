"""Files, documents and formulas: whole writes, and quick refusals past each limit."""

import gzip
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tropism.core import files
from tropism.core.documents import Document, read_data, read_document, write_yaml
from tropism.core.errors import InputError
from tropism.core.expressions import parse

CAPPED = """
import resource, sys
from tropism.core import documents, errors, files
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    readers = {".xml": files.read_xml, ".xlsx": files.open_archive}
    read = readers.get(files.suffix(path), documents.read_data)
    try:
        print("read", len(read(path)))
    except errors.InputError as error:
        print(error)
"""


def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    aliases = ["a0: &a0 [x, x]", *(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]" for i in range(1, 40))]
    entities = "".join(f'<!ENTITY e{i} "{f"&e{i - 1};" * 10}">' for i in range(1, 12))
    cases = {
        "deep.json": (b"[" * 10**6, "limit of 100"),
        "deep.yaml": (b"[" * 10**5, "depth"),
        "deep.toml": (b"a = " + b"[" * 10**5, "limit of 100"),
        "aliases.yaml": ("\n".join(aliases).encode(), "5,000,000 values"),
        "packed.json.gz": (gzip.compress(b" " * 2**24) * 100, "limit of 32 MiB"),
        "deep.xml": (b"<a>" * 10**5, "depth"),
        "entities.xml": (
            f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a b="&e11;"/>'.encode(),
            "not well-formed",
        ),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w") as archive:
        archive.writestr("sheet", b"")
        archive.infolist()[0].file_size = 2**31
    cases["large.xlsx"] = b"", "limit of 1024 MiB"
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *cases], cwd=tmp_path, text=True)
    for line, (name, (_, cause)) in zip(lines.splitlines(), cases.items(), strict=True):
        assert line.startswith(name) and cause in line


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["m.npz", "m.json"])
def test_a_model_carries_its_kind_and_version(tmp_path, name):
    files.write_model(tmp_path / name, "toy", 2, {"weights": np.arange(3)})
    assert list(files.read_model(tmp_path / name, "toy", 3)["weights"]) == [0, 1, 2]
    for kind, version, cause in (
        ("toy", 1, "newer format"),
        ("other", 2, "expected tropism.other"),
    ):
        with pytest.raises(InputError, match=cause):
            files.read_model(tmp_path / name, kind, version)


class Pump(Document):
    flow: float


class Plant(Document):
    pumps: list[Pump]


def test_a_documents_fault_names_its_line_and_field(tmp_path):
    (path := tmp_path / "p.yaml").write_text(
        "pumps:\n  - flow: 1\n  - flwo: 2\n", encoding="utf-16"
    )
    with pytest.raises(InputError, match=r'line 3: pumps\.1\.flwo: unknown key; missing: "flow"'):
        read_document(path, Plant)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.b", "not allowed"),
        ("open('f')", "unknown function"),
        ("a ^ 2", r"\*\*"),
        ("-" * 200 + "a", "limit of 100"),
        ("a+" * 6000 + "a", "10,000"),
    ],
)
def test_a_formula_outside_the_whitelist_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            ["a", "9", "1e308", "'s'", "**", "/", "-", "<", "==", " and ", "(", ")", "max(", ","]
        ),
        max_size=9,
    )
)
def test_any_formula_has_a_value_or_is_refused(words):
    with suppress(InputError):
        assert np.shape(parse("".join(words), ["a"]).evaluate({"a": 2.0})) == ()


def test_yaml_with_long_keys_is_read_back(tmp_path):
    data = {"a": {f"long name with spaces {n} " * 3 + "x": "v" for n in range(9)}}
    write_yaml(tmp_path / "a.yaml", data)
    assert read_data(tmp_path / "a.yaml") == data
