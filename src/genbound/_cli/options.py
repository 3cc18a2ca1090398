"""Groups of flags that several commands share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from cyclopts import Parameter, Token

from genbound._tables.hints import Hints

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
class Reading(Hints):
    """
    Parameters
    ----------
    drop
        A column to leave out. Repeat the flag for more.
    text
        A column to take as categories, each cell exactly as typed. Repeat the flag for more.
    decimal
        The decimal mark, where a column leaves it in doubt.
    separator
        The character between cells, or tab or space.
    encoding
        The text's encoding, if it is not UTF-8, UTF-16 or cp1252.
    sheet
        A workbook's sheet, by name or number; by default the visible one that holds the target.
    header_row
        The row that names the columns, counting from 1; 0 if none does.
    missing
        A cell that stands for no value, in place of NA, N/A, NaN, null and ?. Repeat the flag for
        more; '' leaves only empty cells.
    day_first
        Whether 01/02/2024 is in February.
    """

    drop: Repeated = ()
    text: Repeated = ()
    header_row: WholeOrNone = None
    missing: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = ()
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None


@Parameter(name="*", group="The rows")
@dataclass(frozen=True, kw_only=True)
class Grouping:
    """
    Parameters
    ----------
    group
        A column, such as a customer's ID, whose rows are split and counted together.
    independent
        Declare that the rows are independent draws, whatever copies, IDs or dates suggest.
    """

    group: str | None = None
    independent: Annotated[bool, Parameter(show_default=False)] = False


@Parameter(name="*", group="The rows")
@dataclass(frozen=True, kw_only=True)
class Design(Grouping):
    """
    Parameters
    ----------
    group
        A column, such as a customer's ID, whose rows are split and counted together.
    time
        A column of dates or numbers, which is then no feature. The later rows test the model.
    independent
        Declare that the rows are independent draws, whatever copies, IDs or dates suggest.
    """

    time: str | None = None

    @property
    def unused(self) -> dict[str, str]:
        """The columns that are no features, by their flags."""
        named = {"--group": self.group, "--time": self.time}
        return {flag: name for flag, name in named.items() if name is not None}


@Parameter(name="*", group="The rows")
@dataclass(frozen=True, kw_only=True)
class Sample(Design):
    """
    Parameters
    ----------
    group
        A column, such as a customer's ID, whose rows are split and counted together.
    time
        A column of dates or numbers, which is then no feature. The later rows test the model.
    independent
        Declare that the rows are independent draws, whatever copies, IDs or dates suggest.
    weights
        A column with each row's weight, such as one over its chance of being labelled.
    weight_cap
        The largest weight that your way of sampling can give a row.
    against
        A column with the predictions, scores or values of the model in use.
    """

    weights: str | None = None
    weight_cap: float | None = None
    against: str | None = None

    @property
    def unused(self) -> dict[str, str]:
        named = {"--weights": self.weights, "--against": self.against}
        return super().unused | {flag: name for flag, name in named.items() if name is not None}


@Parameter(name="*", group="Learner")
@dataclass(frozen=True, kw_only=True)
class Model:
    """
    Parameters
    ----------
    model
        A preset, which imputes, encodes and scales for itself: tree (the default), forest,
        boosting, knn, logistic, ridge, svm, mlp, sgd, stump, tube or box; xgboost or lightgbm,
        if installed. Or an import path such as sklearn.tree:DecisionTreeClassifier, which is used
        as it is.
    param
        KEY=VALUE for the model, such as max_depth=3. Repeat the flag for more.
    task
        By default, text or at most 20 different whole numbers make a target a class.
    loss
        By default zero_one for classes and squared for numbers. ramp and logistic measure sgd.
    """

    model: Repeated = ()
    param: Repeated = ()
    task: Literal["classification", "regression"] | None = None
    loss: Literal["zero_one", "log", "brier", "squared", "absolute", "ramp", "logistic"] | None = (
        None
    )


@Parameter(name="*", group="A fitted model")
@dataclass(frozen=True, kw_only=True)
class Loading:
    """
    Parameters
    ----------
    trust_pickle
        Load a pickle, joblib or PyTorch file, and so run any code that it holds.
    trees
        Which rounds of an XGBoost booster that was stopped early are in use.
    trust_type
        A class or function, such as mymodule.clean, that a .skops file may use. Repeat the flag
        for more.
    """

    trust_pickle: Annotated[bool, Parameter(show_default=False)] = False
    trees: Literal["best", "all"] | None = None
    trust_type: Repeated = ()


@Parameter(name="*", group="A fitted model")
@dataclass(frozen=True, kw_only=True)
class ModelOutputs:
    """
    Parameters
    ----------
    outputs
        What its numbers are, if it does not say: logits are cut at 0, and probabilities at 0.5.
    classes
        The label of its first output or class number. Repeat the flag for the others, in order.
    """

    outputs: Literal["logits", "probabilities"] | None = None
    classes: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = ()


@Parameter(name="*", group="Retraining")
@dataclass(frozen=True, kw_only=True)
class Work:
    """
    Parameters
    ----------
    max_fits
        The most trainings for each measurement. By default as many as take about 20 s, and at most
        2,000 where several are compared. The rows are never cut.
    delta
        The chance that an interval misses.
    seed
        One seed gives one result.
    n_jobs
        Workers; by default every core for a large job whose table is not huge. The result does not
        depend on it.
    store
        A folder that takes each fit as it ends. The same command then resumes a broken run.
    scheduler
        The address of a Dask scheduler whose workers do the training.
    black_box
        Use no fast path.
    """

    max_fits: WholeOrNone = None
    delta: float = 0.05
    seed: Whole = 0
    n_jobs: WholeOrNone = None
    store: Path | None = None
    scheduler: str | None = None
    black_box: Annotated[bool, Parameter(show_default=False)] = False


@Parameter(name="*", group="What to guarantee")
@dataclass(frozen=True, kw_only=True)
class Promise:
    """
    Parameters
    ----------
    metric
        error, accuracy, recall, precision, false_positive_rate, selection_rate, f1, macro_f1,
        balanced_error, auc, top:K, within:T, within:P%, quantile:Q, mae, rmse, loss or mean. Each
        may end in _change, _difference or _ratio. Repeat the flag for more; all hold together.
    positive
        The label that recall and its kin speak of, unless that is 1. It is also class 1 of a model
        that knows its two classes only by number.
    by
        A column, for each of whose values every metric is guaranteed too. Repeat the flag for more.
    require
        A rule such as 'recall>=0.9'. If one is not guaranteed, the exit status is 3.
    threshold
        Predict the positive class where its score, or the model's probability, is at least this.
    """

    metric: Repeated = ()
    positive: str | None = None
    by: Repeated = ()
    threshold: float | None = None
    require: Repeated = ()


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """
    Parameters
    ----------
    details
        Print every number and note, and not only the answer and what is behind it.
    json
        Print the result as JSON, and nothing else, on standard output.
    html
        Also write the result to this file, as one page that needs no network.
    """

    details: Annotated[bool, Parameter(show_default=False)] = False
    json: Annotated[bool, Parameter(show_default=False)] = False
    html: Path | None = None
