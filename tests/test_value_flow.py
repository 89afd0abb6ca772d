"""Which uses of a value from a simulated GPU make the verdict uncertain. `read()` stands for the conversion."""

import sys
import textwrap
from unittest import mock

import pytest

from tfmemprof._core import Uncertainty
from tfmemprof.runtime import value_flow

SHAPE, BRANCH = Uncertainty.SHAPE, Uncertainty.BRANCH
HEADER = "import json, logging, sys\nimport numpy as np\n"
CASES = {
    "size": ("count = int(read(logits))\ntf.ones([count])", SHAPE),
    "size on a line that prints": ("count = int(read()); print(count)\ntf.ones([count])", SHAPE),
    "size from a float": ("fraction = float(read())\nwidth = int(fraction * 100) + 1\nlayers.Dense(width)", SHAPE),
    "size through a sum": ("total = 0\nfor _ in range(2):\n    total += int(read())\ntf.zeros(total)", SHAPE),
    "size through a list": ("sizes = []\nsizes.append(read())\ntf.zeros(max(sizes))", SHAPE),
    "size through a dict": ("state = {}\nstate['size'] = read()\ntf.zeros(state['size'])", SHAPE),
    "size through a return": ("def count():\n    return int(read())\ntf.zeros(count())", SHAPE),
    "size through a lambda": ("count = lambda: int(read())\ntf.zeros(count())", SHAPE),
    "size through an argument": ("def fill(name, size):\n    tf.zeros(size)\nfill('x', read())", SHAPE),
    "size through a global": ("def measure():\n    global size\n    size = read()\nmeasure()\ntf.zeros(size)", SHAPE),
    "size through an attribute": ("model.size = read()\ndef build(other):\n    tf.zeros(other.size)", SHAPE),
    "size through a branch": ("size = 1\nif read() > 0.5:\n    size = 4096\ntf.zeros(size)", SHAPE),
    "rows selected by scores": ("rows = np.ones(1)[np.array([read()]) > 0.5]\nmodel.fit(rows)", SHAPE),
    "length of a selection": ("scores = np.array([read()])\ntf.zeros(len(scores[scores > 0.5]))", SHAPE),
    "model in a list": ("models = [model]\nmodels[0].predict(np.ones(int(read())))", SHAPE),
    "work under a condition": ("loss = read()\nif loss > 0.1:\n    model.fit()", BRANCH),
    "work in a function under a condition": ("def tune():\n    model.fit()\nif read() > 0.1:\n    tune()", BRANCH),
    "iteration count": ("for _ in range(int(read())):\n    model(1)", BRANCH),
    "comprehension": ("outputs = [model(1) for _ in range(int(read()))]", BRANCH),
    "break": ("for _ in range(3):\n    if read() < 0.1:\n        break", BRANCH),
    "exit": ("if read() > 0.1:\n    sys.exit()", BRANCH),
    "printed": ("loss = float(read())\nprint(f'{loss:.3f}')\nlogging.info('%s', loss)\nmodel.fit()", None),
    "averaged": ("losses = []\nlosses.append(read())\nprint(np.mean(losses))\nmodel.fit()", None),
    "written": ("with open('/dev/null', 'w') as file:\n    file.write(json.dumps({'loss': read()}))", None),
    "best so far": ("best = 1\nloss = read()\nif loss < best:\n    best = loss\n    print('better')", None),
    "same name in another function": (
        "def report():\n    x = read()\n    print(x)\ndef run(x):\n    model(x)\nreport()",
        None,
    ),
    "reported by a function": ("def show(value):\n    print(value)\nshow(read())\nmodel.fit()", None),
    "weights copied": ("model.set_weights(read())", None),
    "class of a prediction": (
        "def classify():\n    import keras\n    print(keras.ops.argmax(scores))\nscores = read()",
        None,
    ),
    "size from an argmax": (
        "def fill():\n    import keras\n    tf.ones(keras.ops.argmax(scores))\nscores = read()",
        SHAPE,
    ),
    "saved if best": ("if read() < 1:\n    model.save_weights('best')", None),
    "written to a path": ("import pathlib\n(pathlib.Path('/dev') / 'null').write_text(str(read()))", None),
    "discarded": ("read()\nmodel.fit()", None),
}


@pytest.mark.parametrize("name", CASES)
def test_a_value_is_followed_to_its_uses(name, tmp_path):
    source, expected = CASES[name]
    (path := tmp_path / "job.py").write_text(HEADER + textwrap.dedent(source))
    results = []

    def read(*_):
        results.append(value_flow.find_uncertainty(sys._getframe(1)))
        return 0.0

    names = {name: mock.Mock() for name in ("tf", "model", "layers", "logits")}
    exec(compile(path.read_text(), str(path), "exec"), {"__name__": "job", "read": read, **names})
    assert set(results) == {expected}


def test_code_without_source_is_uncertain():
    namespace = {"__name__": "job", "read": lambda: value_flow.find_uncertainty(sys._getframe(1))}
    assert eval("read()", namespace) == SHAPE
