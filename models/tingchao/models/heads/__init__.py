"""The classifiers that sit on an encoder: a plain one, and one from each paper."""

from tingchao.models.heads.base import Head
from tingchao.models.heads.casc import Casc
from tingchao.models.heads.ernie_cnn import ErnieCnn
from tingchao.models.heads.iernie import Iernie
from tingchao.models.heads.pbmsv import Pbmsv
from tingchao.models.heads.plain import Plain
from tingchao.models.manifest import HeadKind

HEADS: dict[HeadKind, type[Head]] = {
    "plain": Plain,
    "cnn": ErnieCnn,
    "casc": Casc,
    "pbmsv": Pbmsv,
    "iernie": Iernie,
}
