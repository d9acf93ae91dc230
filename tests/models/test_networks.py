"""Encoders and heads: loaded, trained, exported and served."""

import numpy as np
import pytest
import torch
import transformers

from tingchao.core.errors import TingchaoError
from tingchao.models.backends.pytorch import TorchBackend
from tingchao.models.batching import Sequencer
from tingchao.models.manifest import Calibration
from tingchao.models.scoring import labels_of, scores_of, softmax
from tingchao.models.training.calibrating import fit_scores, fit_thresholds, opinions_on
from tingchao.models.training.descent import Schedule
from tingchao.models.training.examples import labelled
from tingchao.models.training.exporting import export
from tingchao.models.training.fitting import fit, predict
from tingchao.models.training.metrics import f1_scores, macro_f1, nlpcc_score
from tingchao.models.training.pretrained import from_pretrained

TEXTS = ("好", "天气真不错", "我们一起去公园看花", "不", "太差了", "这个地方再也不想来了，真的很失望")
QUICK = Schedule(epochs=60, learning_rate=3e-3, head_learning_rate=5e-3, dropout=0)


def rows_for(task, first, second):
    target = "公园" if task == "stance" else ""
    return [labelled(text, task, first if n < 3 else second, target) for n, text in enumerate(TEXTS)]


def logits_of(network, rows, task):
    return predict([network], rows, [task])[task]


@pytest.fixture(scope="module")
def bert(tiny_encoder):
    return tiny_encoder("bert")


@pytest.mark.parametrize(
    ("family", "settings"), [("bert", {}), ("ernie", {"use_task_id": True}), ("roberta", {})]
)
def test_the_encoder_computes_what_transformers_does(tiny_encoder, family, settings):
    folder = tiny_encoder(family, **settings)
    ids = torch.tensor([[2, 40, 41, 42, 3], [2, 50, 3, 0, 0]])
    ours = from_pretrained(folder, {"ethics": "plain"}).eval().encoder(ids, ids > 0)[-1]
    theirs = transformers.AutoModel.from_pretrained(folder)(ids, attention_mask=ids > 0).last_hidden_state
    assert torch.allclose(ours[ids > 0], theirs[ids > 0], atol=1e-5)


@pytest.mark.parametrize(
    ("task", "kind", "labels"),
    [
        ("bullying", "casc", ("none", "other")),
        ("ethics", "cnn", ("moral", "immoral")),
        ("category", "iernie", ("sports", "auto")),
        ("stance", "pbmsv", ("favor", "against")),
        ("stance", "plain", ("favor", "against")),
    ],
)
def test_each_head_learns_and_is_served_alike_padded_or_not(bert, task, kind, labels):
    rows = rows_for(task, *labels)
    network = from_pretrained(bert, {task: kind})
    fit(network, lambda _: rows, QUICK)
    model = export(network, rows)
    unpadded = opinions_on(model, rows)[task][:, 0]
    sequences = Sequencer(model.tokenizer, model.design.template)(
        [r.text for r in rows], [r.target for r in rows]
    )
    assert unpadded.argmax(1).tolist() == [row.label(task) for row in rows]
    assert TorchBackend(model).outputs(sequences)[task] == pytest.approx(unpadded, abs=0.15)


def test_parameters_that_happen_to_be_equal_are_exported_apart(bert):
    rows = rows_for("stance", "favor", "against")
    network = from_pretrained(bert, {"stance": "pbmsv"}).eval()
    first, second = network.heads["stance"].characters
    second.load_state_dict(first.state_dict())
    served = opinions_on(export(network, rows), rows)["stance"][:, 0]
    assert served == pytest.approx(logits_of(network, rows, "stance"), abs=0.05)


def test_encoders_that_do_not_suit_are_refused(tiny_encoder, tmp_path):
    with pytest.raises(TingchaoError, match="masked-language head"):
        from_pretrained(tiny_encoder("roberta"), {"stance": "pbmsv"})
    with pytest.raises(TingchaoError, match="Cannot load the encoder"):
        from_pretrained(str(tmp_path), {"ethics": "plain"})
    transformers.AutoConfig.for_model("gpt2").save_pretrained(tmp_path)
    with pytest.raises(TingchaoError, match="laid out like BERT"):
        from_pretrained(str(tmp_path), {"ethics": "plain"})


def test_interrupted_training_resumes_to_the_same_weights(bert, tmp_path):
    rows = rows_for("ethics", "moral", "immoral")

    def trained(checkpoint, examples):
        torch.manual_seed(0)
        network = from_pretrained(bert, {"ethics": "plain"})
        fit(network, examples, Schedule(epochs=4, learning_rate=1e-2), checkpoint=checkpoint)
        return logits_of(network, rows, "ethics")

    def only(epochs):
        return lambda epoch: dict.fromkeys(epochs, rows)[epoch]

    with pytest.raises(KeyError):
        trained(tmp_path / "checkpoint", only([0, 1]))
    assert trained(tmp_path / "checkpoint", only([2, 3])) == pytest.approx(trained(None, only(range(4))))


def test_training_stops_when_the_score_stalls_and_keeps_the_best_epoch(bert):
    rows, seen = rows_for("ethics", "moral", "immoral"), []
    network = from_pretrained(bert, {"ethics": "plain"})

    def score():
        seen.append(logits_of(network, rows, "ethics"))
        return float(len(seen) == 2)

    fit(network, lambda _: rows, QUICK, score=score)
    assert len(seen) == 4
    assert logits_of(network, rows, "ethics") == pytest.approx(seen[1])


def test_calibration_finds_the_true_mix_and_thresholds_help_a_rare_class():
    dice = np.random.default_rng(0)
    opinions = dice.normal(size=(4000, 2, 3)).astype(np.float32)
    truth = dice.multinomial(1, softmax(1.5 * opinions[:, 0].astype(float) + [-3, 0, 0])).argmax(1)
    fitted = fit_scores(opinions, truth, Calibration(network=0.5, ngrams=0.5))
    assert (fitted.network, fitted.ngrams) == pytest.approx((1.5, 0), abs=0.15)

    def merit(labels):
        return f1_scores(truth, labels, 3)[0]

    scores = scores_of(opinions, fitted)
    assert merit(labels_of(scores, fit_thresholds(opinions, fitted, merit))) > merit(
        labels_of(scores, fitted)
    )


def test_metrics_by_hand():
    assert macro_f1([0, 0, 1, 1], [0, -1, 1, 0], 3) == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert nlpcc_score([0, 1, 0, 1, 2], [0, 1, 0, 0, 2], list("aabbb")) == pytest.approx((1 + 1 / 3) / 2)
