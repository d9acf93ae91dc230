import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tingchao.core.analysis import Passage
from tingchao.core.errors import TingchaoError
from tingchao.models import load_analyzer
from tingchao.models.bundle import SHIPPED


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def test_a_newer_format_is_refused(bundle):
    (bundle / "manifest.json").write_text(json.dumps({"format": 3, "layout": "unheard of"}))
    with pytest.raises(TingchaoError, match="newer tingchao"):
        load_analyzer(bundle)


@pytest.mark.parametrize("name", ["manifest.json", "weights.npz", "0.onnx", "1.onnx", "1.tokenizer.json"])
@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_half_copied_bundle_is_refused_at_once(bundle, name, damage):
    if damage == "missing":
        (bundle / name).unlink()
    else:
        (bundle / name).write_bytes((bundle / name).read_bytes()[:500])
    with pytest.raises(TingchaoError, match="not a whole model bundle"):
        load_analyzer(bundle)


def test_a_pickle_among_the_weights_is_not_run(bundle, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    with np.load(bundle / "weights.npz") as stored:
        names = list(stored)
    np.savez(bundle / "weights.npz", **{name: np.array([Trap()]) for name in names})
    with pytest.raises(TingchaoError, match="not a whole model bundle"):
        load_analyzer(bundle)
    assert not (tmp_path / "sprung").exists()


def test_a_format_1_bundle_answers_as_it_did_and_borrows_the_newer_tasks(analyzer):
    """Its `answers.json` is what the release that wrote it answered."""
    folder = Path(__file__).parent / "bundle_v1"
    expected = json.loads((folder / "answers.json").read_bytes())
    passages = [Passage(text, ("夜市",)) for text in expected]
    results = zip(load_analyzer(folder).analyze(passages), analyzer.analyze(passages), strict=True)
    for then, (own, shipped) in zip(expected.values(), results, strict=True):
        for task in ("bullying", "ethics", "category"):
            assert own.predictions[task].scores == pytest.approx(then[task]["scores"], abs=0.01)
        assert own.stance[0].scores == pytest.approx(then["stance"][0]["scores"], abs=0.01)
        assert (own.danger, own.emotion) == (shipped.danger, shipped.emotion)
        assert own.predictions.keys() >= shipped.predictions.keys()
