"""The Python names of release 260f817, with their arguments and defaults, as its stubs and errors.py gave them."""

import ast
from importlib import resources
from pathlib import Path

import dusknet
import pytest

RELEASED = Path(__file__).parents[1] / "release/python.txt"


def arguments(function):
    """Each as `name`, or `name=default`: first the positional ones, then those passed by keyword."""
    given = function.args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    return [
        [name.arg + (f"={ast.unparse(value)}" if value else "") for name, value in zip(names, values, strict=True)]
        for names, values in [(positional, defaults), (given.kwonlyargs, given.kw_defaults)]
    ]


def declarations(body, prefix=""):
    """Yields a name, its positional arguments (a class's bases), and its keyword arguments."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, [ast.unparse(base) for base in node.bases], []
            yield from declarations(node.body, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef) and (node.name == "__init__" or not node.name.startswith("_")):
            yield prefix + node.name, *arguments(node)


def installed():
    package = resources.files("dusknet")
    return [
        found
        for name in ("_native.pyi", "errors.py")
        for found in declarations(ast.parse((package / name).read_text()).body)
    ]


@pytest.mark.parametrize("line", RELEASED.read_text().splitlines())
def test_calls_that_worked_still_do(line):
    name, positional, keywords = ast.literal_eval(line)
    assert hasattr(dusknet, name.split(".")[0])

    def accepts(own_positional, own_keywords):
        added = own_positional[len(positional) :] + [word for word in own_keywords if word not in keywords]
        kept = all(own in (old, f"{old}=None") for own, old in zip(own_positional, positional, strict=False))
        whole = len(own_positional) >= len(positional) and all(
            old in own_keywords
            or (old == "nms_threshold=0.45" and "nms_threshold=None" in own_keywords)  # the model's own
            for old in keywords
        )
        return kept and whole and all("=" in word for word in added)

    assert any(accepts(*rest) for own, *rest in installed() if own == name)
