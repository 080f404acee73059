import numpy as np


def assert_same(ours, theirs, path=""):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), path
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{path}/{key}")
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for n, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{path}/{n}")
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=path, strict=True)
