import io

import pytest
from django.core.management import call_command


@pytest.fixture
def run(db, tmp_path):
    """Saves the content as a file, imports it, and gives what the command printed."""

    def run(content, *options, command="import_orders"):
        path, printed = tmp_path / "export.csv", io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command(command, str(path), *options, stdout=printed, stderr=io.StringIO())
        return printed.getvalue()

    return run
