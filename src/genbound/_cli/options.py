"""Groups of flags that several commands share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from cyclopts import Parameter, Token

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]


def _whole_numbers(kind: Any, tokens: Sequence[Token]) -> int | list[int]:
    """cyclopts would round 0.05 to 0."""
    numbers = []
    for token in tokens:
        try:
            number = float(token.value)
        except ValueError:
            number = math.nan
        if not number.is_integer():
            raise ValueError("It must be a whole number.")
        numbers.append(int(Decimal(token.value)))
    return numbers if get_origin(kind) is list else numbers[0]


WHOLE = Parameter(converter=_whole_numbers)
Whole = Annotated[int, WHOLE]
WholeOrNone = Annotated[int | None, WHOLE]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    drop
        A column to leave out. Repeat the flag for more.
    text
        A column to take as categories although it holds numbers. Repeat the flag for more.
    decimal
        The decimal mark, where the file leaves it in doubt.
    """

    drop: Repeated = ()
    text: Repeated = ()
    decimal: Literal["point", "comma"] | None = None


@Parameter(name="*", group="Learner")
@dataclass(frozen=True, kw_only=True)
class Model:
    """
    Parameters
    ----------
    model
        A preset, which imputes, encodes and scales for itself: tree (the default), forest,
        boosting, knn, logistic, ridge, svm, mlp, sgd, stump, tube or box. Or an import path such
        as sklearn.tree:DecisionTreeClassifier, which is used as it is.
    param
        KEY=VALUE for the model, such as max_depth=3. Repeat the flag for more.
    task
        By default, text or at most 20 different whole numbers make a target a class.
    loss
        By default zero_one for classes and squared for numbers.
    """

    model: Repeated = ()
    param: Repeated = ()
    task: Literal["classification", "regression"] | None = None
    loss: Literal["zero_one", "log", "brier", "squared", "absolute"] | None = None


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """
    Parameters
    ----------
    json
        Print the result as JSON, and nothing else, on standard output.
    html
        Also write the result to this file, as one page that needs no network.
    """

    json: Annotated[bool, Parameter(show_default=False)] = False
    html: Path | None = None
