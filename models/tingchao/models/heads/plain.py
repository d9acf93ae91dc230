"""The head that the papers' heads must beat: attention pooling and one linear layer."""

from torch import Tensor, nn

from tingchao.models.heads.base import Head, softmax_over_time
from tingchao.models.manifest import Shape


class Plain(Head):
    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.salience = nn.Linear(shape.width, 1, bias=False)
        self.classify = nn.Linear(shape.width, classes)
        nn.init.zeros_(self.salience.weight)  # starts as the mean

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        weights = softmax_over_time(self.salience(states), mask)
        # Not a matrix product, whose backward pass on a GPU goes through Triton and needs a C compiler.
        return self.classify.forward((weights * states).sum(1))
