import pytest

from evalstrata.core.config.params import load_params
from evalstrata.core.errors import InputError

GOOD = """\
release:
  name: demo
  version: "1.10"
  date: "2027-01-02"
  reason: no
sources:
  own: {path: data/sources/own.jsonl}
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
    return load_params(tmp_path / "params.yaml")


def test_values_are_read_as_dvc_reads_them(tmp_path):
    from dvc.utils.serialize import load_yaml

    params = load(tmp_path, GOOD + "sample: {seed: 010}\ndedup:\n  threshold: 9e-1\n")
    theirs = load_yaml(tmp_path / "params.yaml")
    assert params.release.reason == theirs["release"]["reason"] == "no"
    assert params.sample.seed == theirs["sample"]["seed"] == 10
    assert params.dedup.threshold == theirs["dedup"]["threshold"] == 0.9


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_is_the_same(tmp_path, encoding):
    saved = (GOOD + "dedup:\n").replace("\n", "\r\n")
    assert load(tmp_path, saved, encoding) == load(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace('"1.10"', "1.10"), "line 3, field 'release.version'.*in quotes"),
        (GOOD.replace('"2027-01-02"', "2027-01-02"), "line 4, field 'release.date'.*in quotes"),
        (GOOD.replace('"1.10"', '"../up"'), "line 3.*cannot name a file"),
        (GOOD.replace("own:", "a/b:"), "cannot name a file"),
        (GOOD.replace("  name: demo\n", ""), "'release.name': missing"),
        (GOOD + "sampel: {}", "line 8.*Did you mean 'sample'"),
        (GOOD + "sample:\n  sede: 1", "line 9, field 'sample.sede'.*Did you mean 'seed'"),
        (GOOD.replace("path", "pathh"), "Did you mean 'path'"),
        (GOOD + "sample: {size: 0}", "whole number"),
        (GOOD + "sample: {}\nsample: {}", "duplicate key"),
        (GOOD + "\tsample: {}", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_aliases_work_but_a_bomb_is_refused(tmp_path):
    merged = GOOD.replace("own: {", "own: &own {") + "  other: {<<: *own}"
    assert load(tmp_path, merged).sources["other"].path == "data/sources/own.jsonl"
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12))
    for text in ("a0: &a0 [x]\n" + "\n".join(levels), "a: " + "[" * 500 + "]" * 500):
        with pytest.raises(InputError, match="past the limit"):
            load(tmp_path, text)
