import pytest
from document_samples import use_corrector

from tongyin.documents.correcting import correct_file


@pytest.fixture
def corrected(tmp_path, monkeypatch):
    """Correct a document of this name and content with the corrector of known mistakes, and return the result."""
    use_corrector(monkeypatch)

    def run(name, content, **options):
        path, out = tmp_path / name, tmp_path / f"out-{name}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        correct_file(path, out, **options)
        return out.read_bytes().decode() if isinstance(content, str) else out.read_bytes()

    return run
