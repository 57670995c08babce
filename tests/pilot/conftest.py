import pytest

from evalstrata.commands.pilot_import import import_results
from evalstrata.evidence.runs import Reading
from evalstrata.stages.evidence import load_responses
from evalstrata.stages.ingest import current_items
from fake_server import FakeServer
from support import Workspace


class Piloted(Workspace):
    def sums(self, count=4, **changes):
        """Items q0, q1… with the keys 100, 101…; `changes` replaces fields by id."""
        items = [
            {"id": f"q{n}", "prompt": f"What is {n} plus 100?", "answer": str(n + 100)}
            | changes.get(f"q{n}", {})
            for n in range(count)
        ]
        return self.source("s", items)

    def take(self, *paths, name=None, facts=None, trust_ids=False, **reading):
        return import_results(
            self.project,
            paths,
            Reading(**reading),
            facts=facts or {},
            name=name,
            trust_ids=trust_ids,
        )

    def take_table(self, text, **options):
        return self.take(self.write("results.csv", text), **options)

    def evidence(self):
        return load_responses(self.project, current_items(self.project))

    def outcomes(self):
        rows = self.evidence().responses.sort_values(["model", "id", "repeat", "outcome"])
        return " ".join(f"{row.id[2:]}:{row.outcome}" for row in rows.itertuples())

    def stored(self):
        return {path.name: path.read_bytes() for path in self.project.evidence.rglob("*.*")}


@pytest.fixture
def pool(tmp_path):
    return Piloted(tmp_path / "set").sums()


@pytest.fixture
def server():
    with FakeServer() as fake:
        yield fake
