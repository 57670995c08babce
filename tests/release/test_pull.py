import hashlib
import json
import shutil

import pytest

from evalstrata.api.releases import load
from evalstrata.commands.pull import pull, repository
from evalstrata.core.errors import InputError
from release.helpers import contents, overwrite


@pytest.fixture
def served(published, tmp_path):
    """A repository that is read as a stranger would read it: by URL, with a folder remote."""
    shutil.copytree(published.root / ".dvc/cache/files", tmp_path / "remote/files")
    config = f"[core]\nremote = storage\n['remote \"storage\"']\nurl = {tmp_path}/remote\n"
    published.write(".dvc/config", config)
    published.commit()
    return published


def stored_at(tmp_path, data, suffix=""):
    name = hashlib.md5(data).hexdigest() + suffix
    return tmp_path / "remote/files/md5" / name[:2] / name[2:]


def test_load_returns_the_pinned_items(served):
    digest = served.manifest("freeze")["digest"]
    frame = load(served.root.as_uri(), "1.0.0", digest=digest)

    assert list(frame.id) == list(served.manifest("freeze")["items"])
    assert frame.attrs["digest"] == digest
    with pytest.raises(InputError, match="has the digest"):
        load(served.root.as_uri(), "1.0.0", digest="0" * 64)
    with pytest.raises(InputError, match=r"not published there.*1\.0\.0"):
        load(served.root.as_uri(), "1.0.1")
    with pytest.raises(InputError, match="not published there"):
        load(served.root.as_uri(), "1.0.0", rev="HEAD~2")


def test_a_damaged_or_absent_copy_is_never_delivered(served, tmp_path):
    lines = (served.project.releases / "1.0.0/items.jsonl").read_bytes()
    overwrite(stored_at(tmp_path, lines), lines.replace(b'"answer":"20"', b'"answer":"21"', 1))
    out = tmp_path / "out" / "release"

    with pytest.raises(InputError, match=r"items\.jsonl, item quiz/q00"):
        pull(served.root.as_uri(), "1.0.0", out)
    shutil.rmtree(tmp_path / "remote")
    with pytest.raises(InputError, match="dvc push"):
        pull(served.root.as_uri(), "1.0.0", out)
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize("path", ["../../escaped", "data/../../../escaped", "run.sh"])
def test_a_listing_cannot_write_outside_the_folder(served, tmp_path, path):
    pointer = served.project.releases / "1.0.0.dvc"
    [listing] = [
        each
        for each in (tmp_path / "remote").rglob("*.dir")
        if each.parent.name + each.name in pointer.read_text()
    ]
    entries = json.loads(listing.read_bytes())
    data = json.dumps([*entries, entries[0] | {"relpath": path}]).encode()
    forged = stored_at(tmp_path, data, ".dir")
    forged.parent.mkdir(exist_ok=True)
    forged.write_bytes(data)
    old, new = (each.parent.name + each.name for each in (listing, forged))
    pointer.write_text(pointer.read_text().replace(old, new))
    served.commit()

    with pytest.raises(InputError):
        pull(served.root.as_uri(), "1.0.0", tmp_path / "a/b/release")
    assert contents(tmp_path / "a") == {}
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("version", ["..", "../1.0.0", "/tmp/x", "a\\b", ""])
def test_a_version_cannot_name_another_folder(version):
    with pytest.raises(InputError, match="cannot name a file"):
        pull(".", version)


def test_pull_never_overwrites(served, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    assert pull(str(served.root), "1.0.0", out).ok
    assert pull(str(served.root), "1.0.0", out).ok

    before = contents(served.root / "data")
    with pytest.raises(InputError, match="is in use"):
        pull(str(served.root), "1.0.0", served.root / "data")
    assert contents(served.root / "data") == before


def test_an_error_does_not_repeat_a_password():
    url = "https://someone:hunter2@example.invalid/set.git"

    with pytest.raises(InputError) as refused, repository(url):
        raise ConnectionError(f"no answer from {url}")
    assert "example.invalid/set.git" in str(refused.value)
    assert "hunter2" not in str(refused.value)
