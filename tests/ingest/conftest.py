import pytest


@pytest.fixture
def ingest(workspace):
    """Ingest one file. Gives its items in file order, and the reasons for rejection by row."""

    def run(name, content, **config):
        workspace.write(f"data/sources/{name}", content)
        workspace.set(sources={"s": {"path": f"data/sources/{name}", **config}}).build("ingest")
        items = sorted(workspace.rows("ingest"), key=lambda item: item["row"])
        rejected = {row["row"]: row["reason"] for row in workspace.rows("ingest", "rejected")}
        counts = workspace.manifest("ingest")["counts"]
        assert counts == {
            "rows_read": len(items) + len(rejected),
            "kept": len(items),
            "rejected": len(rejected),
        }
        return items, rejected

    return run


@pytest.fixture
def workbook():
    """An XLSX file's bytes, from sheets of rows. A cell may be (value, number format)."""
    from io import BytesIO

    import openpyxl

    def make(merge=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for r, row in enumerate(rows, 1):
                for c, cell in enumerate(row, 1):
                    value, form = cell if isinstance(cell, tuple) else (cell, None)
                    written = sheet.cell(r, c, value)
                    written.number_format = form or written.number_format
            for area in merge:
                sheet.merge_cells(area)
        book.save(data := BytesIO())
        return data.getvalue()

    return make
