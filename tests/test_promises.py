"""Released names. Later releases may add to these lists, and never take from them."""

import pickle

import numpy as np
import pytest
from reference import cancer
from sklearn.naive_bayes import GaussianNB

import genbound as gb

RESULTS = {
    "lower upper estimate standard_error delta method status": lambda: gb.rademacher(np.eye(3)),
    "n n_fits arc classical path path_reason gap train_loss test_loss memorization information "
    "dimension space comparisons row_numbers mask_train_loss mask_test_loss learner loss "
    "loss_range random_state n_repeated_rows n_one_class_fits notes": lambda: gb.measure(
        GaussianNB(), *cancer(30), max_fits=4
    ),
    "risk_bound delta vacuous n n_rows loss loss_range observed_loss method inequality constants "
    "selected n_candidates assumptions comparisons learner data_hash random_state versions "
    "notes": lambda: gb.certify(GaussianNB(), *cancer(30)),
    "lower upper exact focal diameter covering_diameter scale cover packing cover_size_lower "
    "cover_size_upper lower_proof focal_points outliers curve slope metric n_points n_distinct "
    "row_numbers notes": lambda: gb.finite_dimension([0, 1, 3]),
    "table summary arc_rate rows_reused learner loss delta random_state notes": lambda: gb.study(
        GaussianNB(), *cancer(30), sizes=[30], repeats=1, max_fits=4
    ),
}


@pytest.mark.parametrize("fields", RESULTS, ids=lambda fields: fields[:20])
def test_schema_1_keeps_its_fields_and_results_pickle(fields):
    result = RESULTS[fields]()
    assert {"schema_version", *fields.split()} <= result.to_dict().keys()
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_every_public_name_loads_from_where_it_is_listed():
    assert [name for name in gb.__all__ if not getattr(gb, name).__doc__] == []
