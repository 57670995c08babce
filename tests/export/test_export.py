import json
import subprocess
import sys
import venv

from evalstrata.release.store import open_release
from support import run

JUDGE = """
import json, runpy, sys
export = runpy.run_path(sys.argv[1])
print(json.dumps({id: export["judge"](id, reply).outcome for id, reply in json.loads(sys.argv[2])}))
"""


def exported(folder):
    return [json.loads(line) for line in (folder / "items.jsonl").read_bytes().splitlines()]


def test_an_export_judges_as_we_do_where_evalstrata_is_not_installed(drafted, replies, tmp_path):
    assert "Left out 1" in drafted.cli("export").stdout
    released = open_release(drafted.project.build("freeze")).items.to_pylist()
    prompts = {item["id"]: item["input"] for item in released if item["id"] != "s/poem"}
    assert {row["item_id"]: row["input"] for row in exported(drafted.root / "tasks")} == prompts

    venv.create(tmp_path / "bare", symlinks=True)
    given = json.dumps([(name, reply) for name, (_, reply, _) in replies.items()])
    script = drafted.root / "tasks/exported.py"
    done = run(tmp_path / "bare/bin/python", "-c", JUDGE, script, given, cwd=tmp_path)
    assert json.loads(done.stdout) == {name: outcome for name, (*_, outcome) in replies.items()}


def test_another_version_of_a_scorer_is_refused(drafted):
    drafted.cli("export")
    task = drafted.root / "tasks/task.json"
    task.write_text(task.read_text().replace('"version": "1"', '"version": "0"'))
    done = subprocess.run([sys.executable, task.with_name("exported.py")], capture_output=True)
    assert b"another is installed" in done.stderr


def test_exporting_again_keeps_logs_and_a_strangers_folder_is_refused(drafted):
    drafted.cli("export")
    log = drafted.write("tasks/logs/run.json", "{}")
    drafted.cli("export", "--level", "medium")
    assert [row["item_id"] for row in exported(drafted.root / "tasks")] == ["s/code"]
    assert log.exists()
    assert len(list(drafted.root.glob("tasks/ids/*"))) == 1
    assert "no export" in drafted.cli("export", "-o", "data", ok=False).stderr
    assert "must not change" in drafted.cli("export", "-o", "data/build/freeze/x", ok=False).stderr


def test_two_exports_at_once_leave_one_whole(drafted):
    commands = (["evalstrata", "export", "--level", level] for level in ("easy", "medium"))
    running = [subprocess.Popen(command, cwd=drafted.root) for command in commands]
    assert [process.wait() for process in running] == [0, 0]
    task = json.loads((drafted.root / "tasks/task.json").read_bytes())["task"]
    assert {row["level"] for row in exported(drafted.root / "tasks")} == {task.rpartition("_")[2]}


def test_the_pilot_plan_can_be_exported(drafted):
    assert "pilot plan" in drafted.cli("export", "--plan", ok=False).stderr
    drafted.cli("pilot", "plan", "--per-level", "1")
    done = json.loads(drafted.cli("export", "--plan", "--json").stdout)
    assert (done["task"], done["items"] + done["left_out"]) == ("demo_pilot", 2)
