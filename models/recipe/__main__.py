"""Makes the shipped model, stage by stage. A stage whose result is in the work folder is not run again."""

import argparse
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from recipe import (
    assembling,
    card,
    direct,
    figures,
    linear,
    papers,
    pretraining,
    stance,
    stance_lessons,
    student,
    teachers,
    variations,
    vocabulary,
)
from recipe.corpus import Corpus
from recipe.workshop import Workshop
from tingchao.models.bundle import SHIPPED

logger = logging.getLogger("recipe")

Stages = dict[str, Callable[[Workshop, Path], None]]

_DIRECT: Stages = {"post_model.pt": direct.post_model, "stance_model.pt": direct.stance_model}
_WITH_TEACHERS: Stages = {
    "transfer_texts.json": variations.transfer_texts,
    "transfer_pairs.json": stance_lessons.transfer_pairs,
    "pretrained_bert.pt": pretraining.pretrained_bert,
    **dict.fromkeys(teachers.TEACHERS, teachers.teacher),
    "teacher_answers.pt": teachers.teacher_answers,
    "post_model.pt": student.post_model,
    "stance_teacher.pt": stance.stance_teacher,
    "stance_answers.pt": stance.stance_answers,
    "stance_model.pt": stance.stance_model,
}
_FINISHING: Stages = {
    "ngrams.npz": linear.ngrams,
    "bundle": assembling.bundle,
    "figures.json": figures.figures,
    "MODEL_CARD.md": card.model_card,
}
_ON_REQUEST: Stages = {"compare_heads.json": papers.compare_heads, "pbmsv.json": papers.pbmsv}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipe", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that the model card lists")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("--teachers", action="store_true", help="distil six layers from BERT; for a GPU")
    parser.add_argument("--only", nargs="+", metavar="RESULT", help=f"such as {', '.join(_ON_REQUEST)}")
    parser.add_argument("--ship", action="store_true", help="then replace the shipped weights and their card")
    parser.add_argument("--effort", type=float, default=1.0, help="the share of rows to train on")
    parser.add_argument("--bert", default="google-bert/bert-base-chinese", help="a hub name or a folder")
    parser.add_argument("--minilm", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    for package in ("recipe", "tingchao"):
        logging.getLogger(package).setLevel(logging.INFO)

    options.work.mkdir(parents=True, exist_ok=True)
    training, layers = (_WITH_TEACHERS, 6) if options.teachers else (_DIRECT, 4)
    route: Stages = {"vocabulary.json": vocabulary.vocabulary, **training, **_FINISHING}
    stages = route | _ON_REQUEST
    if unknown := set(options.only or ()) - stages.keys():
        parser.error(f"no stage makes {min(unknown)}. Choose from {', '.join(stages)}")
    shop = Workshop(Corpus(options.data), options.work, options.bert, options.minilm, layers, options.effort)
    for name in options.only or route:
        if not (shop.work / name).exists():
            logger.info("Making %s", name)
            stages[name](shop, shop.work / name)
    if options.ship:
        shutil.copytree(shop.work / "bundle", SHIPPED, dirs_exist_ok=True)
        shutil.copy(shop.work / "MODEL_CARD.md", SHIPPED)


if __name__ == "__main__":
    main()
