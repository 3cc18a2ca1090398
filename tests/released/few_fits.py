"""A manual's programs leave the number of fits to genbound, which would spend seconds on each."""

import dataclasses
from unittest import mock

from genbound._measure.budget import Costs


def few_fits():
    """A context in which genbound chooses as it does for users, but at most 48 fits."""
    choose = Costs.budget

    def capped(*arguments, **options):
        budget = choose(*arguments, **options)
        return dataclasses.replace(budget, fits=min(budget.fits, 48))

    return mock.patch.object(Costs, "budget", capped)
