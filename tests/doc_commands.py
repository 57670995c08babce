"""Running the commands that a Markdown page shows."""

from pathlib import Path

from markdown_it import MarkdownIt

from support import run


def code_blocks(page, language="sh"):
    """The text of each fenced block in that language, in order."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


class Shell:
    """Runs blocks one by one, and fails if any command does. A `cd` carries over to the next."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, block):
        """Run a block, and return all that it printed."""
        script = f"set -euo pipefail\n{block}\nprintf '\\0%s' \"$PWD\""
        done = run("bash", "-c", script, cwd=self.folder)
        printed, _, folder = done.stdout.rpartition("\0")
        self.folder = Path(folder)
        return printed + done.stderr
