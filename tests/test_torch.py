import pickle
from functools import partial

import numpy as np
import pytest
from conftest import optional
from reference import cancer, diabetes

import genbound as gb

torch = optional("torch")
nn, TorchLearner = torch.nn, gb.torch.TorchLearner
X, Y = cancer(33)
MASKS = np.random.default_rng(0).random((5, 33)) < 0.5
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def mlp(outputs=2, *middle):
    return nn.Sequential(nn.Linear(30, 8), *middle, nn.ReLU(), nn.Linear(8, outputs))


def convolutional():
    return nn.Sequential(
        nn.Unflatten(1, (1, 5, 6)),
        nn.Conv2d(1, 3, 3),
        nn.BatchNorm2d(3),
        nn.Flatten(),
        nn.Linear(36, 2),
    )


def learner(build=mlp, **options):
    quick = {
        "optimizer": partial(torch.optim.SGD, lr=0.1, momentum=0.9),
        "epochs": 3,
        "batch_size": 16,
    }
    return TorchLearner(build, **{**quick, **options})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimizer": None},
        {"build": convolutional},
        {"build": partial(mlp, 1)},
        {"build": partial(mlp, 1), "loss": nn.BCEWithLogitsLoss()},
        {"build": lambda: mlp(2, nn.Dropout(0.5))},
    ],
)
def test_vectorised_training_gives_the_losses_of_one_at_a_time(options, device):
    network = learner(**options, device=device)
    tables = [gb.loss_table(network, X, Y, MASKS, loss="log", fast=fast) for fast in (True, False)]
    assert tables[0] == pytest.approx(tables[1], abs=1e-3)
    assert np.ptp(tables[0], axis=0).max() > 0.01
    path = gb.measure(network, X, Y, n=2).path
    assert path == "vectorised networks" or device == "cuda"  # a GPU draws dropout differently


def test_training_is_the_plain_pytorch_loop():
    features, target = diabetes(20)
    build = partial(nn.Linear, 10, 1)
    settings = {
        "optimizer": partial(torch.optim.SGD, lr=0.05),
        "batch_size": 40,
        "task": "regression",
        "random_state": 0,
    }
    start = learner(build, epochs=0, **settings).fit(features, target)._weights()
    design = np.c_[features, np.ones(40)]
    for _ in range(3):
        start = start - 0.05 * 2 * design.T @ (design @ start - target) / 40
    assert learner(build, **settings).fit(features, target).predict(features) == pytest.approx(
        design @ start, abs=1e-5
    )


def test_every_mask_starts_alike_and_the_users_generator_is_left_alone():
    seen = []

    def train(module, X, y):
        seen.append((module[0].weight.sum().item(), torch.randperm(9).tolist()))
        module[0].weight.data += 1

    shared = mlp()
    state = torch.get_rng_state()
    for build in (mlp, lambda: shared):
        seen.clear()
        gb.loss_table(TorchLearner(build, train=train), X, Y, MASKS)
        assert seen == [seen[0]] * 5
    assert torch.equal(state, torch.get_rng_state())


def test_tensors_datasets_and_text_labels_give_the_same_result():
    tensors = torch.tensor(X), torch.tensor(Y)
    forms = [
        (X, Y),
        tensors,
        (torch.utils.data.TensorDataset(*tensors),),
        (X, np.array(["a", "b"])[Y]),
    ]
    results = [gb.measure(learner(), *form, max_fits=20).to_dict() for form in forms]
    assert all(result == results[0] for result in results)
    assert (results[0]["space"], results[0]["arc"]["status"]) == ("parameters", "lower_bound")


class Branching(nn.Linear):
    def forward(self, x):
        return super().forward(x if x.sum() > 0 else -x)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"build": partial(Branching, 30, 2)}, "cannot be vectorised"),
        ({"optimizer": torch.optim.Adafactor}, "may mix"),
        ({"train": lambda module, X, y: None}, "loop of its own"),
    ],
)
def test_what_cannot_be_vectorised_trains_one_at_a_time(options, reason):
    result = gb.measure(learner(**options), X, Y, max_fits=4)
    assert result.path == "black box"
    assert reason in result.path_reason


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["holdout", "compression"])
def test_certify(method, device):
    data = torch.utils.data.TensorDataset(*map(torch.tensor, cancer(100)))
    certificate = gb.certify(learner(epochs=15, device=device), data, method=method)
    assert certificate.risk_bound < 0.4
    assert np.mean(pickle.loads(pickle.dumps(certificate.model)).predict(X) != Y) < 0.1


def test_a_store_knows_the_network(tmp_path):
    first = gb.measure(learner(), X, Y, max_fits=20, store=tmp_path)
    assert gb.measure(learner(), X, Y, max_fits=20, store=tmp_path).to_dict() == first.to_dict()
    with pytest.raises(ValueError, match="another learner"):
        gb.measure(learner(convolutional), X, Y, max_fits=20, store=tmp_path)


def test_too_few_outputs_are_refused():
    with pytest.raises(ValueError, match="3 classes, but the module has 2 outputs"):
        gb.measure(learner(), X, np.arange(66) % 3)
