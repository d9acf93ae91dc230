"""Makes the shipped model, stage by stage. A stage whose result is in the work folder is not run again."""

import argparse
import logging
import shutil
from pathlib import Path

from recipe import assembling, card, figures, heads, stance, student, teachers
from recipe.corpus import Corpus
from tingchao.models.bundle import SHIPPED

STAGES = {
    "compare_heads.json": heads.compare_heads,
    "pbmsv.json": stance.pbmsv,
    "first_teacher.pt": teachers.first_teacher,
    "second_teacher.pt": teachers.second_teacher,
    "teacher_labels.jsonl": teachers.teacher_labels,
    "post_model.pt": student.post_model,
    "first_stance_model.pt": stance.first_stance_model,
    "stance_model.pt": stance.stance_model,
    "bundle": assembling.bundle,
    "figures.json": figures.figures,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipe", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that the model card lists")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    for package in ("recipe", "tingchao"):
        logging.getLogger(package).setLevel(logging.INFO)

    options.work.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(options.data)
    for name, stage in STAGES.items():
        if not (options.work / name).exists():
            logging.getLogger("recipe").info("Making %s", name)
            stage(corpus, options.work, options.work / name)
    shutil.copytree(options.work / "bundle", SHIPPED, dirs_exist_ok=True)
    (SHIPPED / "MODEL_CARD.md").write_text(card.model_card(options.work), encoding="utf-8")


if __name__ == "__main__":
    main()
