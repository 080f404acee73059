import pytest


@pytest.fixture
def write(tmp_path):
    """Write text to a new file, byte for byte. Each gets its own name, so no test meets the cache by chance."""

    def write(text):
        path = tmp_path / f"trace{len(list(tmp_path.iterdir()))}.txt"
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def refusal():
    """The message of the ValueError that a call raises, which must be one line."""

    def refusal(function, *args, **kwargs):
        with pytest.raises(ValueError) as caught:
            function(*args, **kwargs)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
