"""Predictions, against the same pipelines in scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import dump_svmlight_file, load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import netemu

QUICK = {"engine": "sim", "topology": "complete:3", "protocol": "dsgt", "l2": 0.1}
PREPARED = {"standardize": True, "one_hot": True, "intercept": True}


def birds(count, seed):
    rng = np.random.default_rng(seed)
    island = rng.choice(["Dream", "Biscoe", "Torgersen"], count)
    mass, bill = rng.normal(4000, 800, count), rng.normal(44, 5, count)
    male = (mass - 4000) / 800 + (island == "Dream") + rng.normal(size=count) > 0
    sex = np.where(male, "male", "female")
    return pd.DataFrame({"mass": mass, "sex": sex, "island": island, "bill": bill, "tag": "x"})


def pipeline(model):
    text = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    return make_pipeline(encoder, StandardScaler(), PolynomialFeatures(1), model)


def logistic(rows):
    return pipeline(LogisticRegression(C=1 / (0.1 * rows), fit_intercept=False, tol=1e-12))


TRAIN, NEW = birds(90, 0), birds(40, 1)
FEATURES = ["mass", "island", "bill"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("birds")
    TRAIN.to_csv(folder / "birds.csv", index=False)
    settings = {"data": folder / "birds.csv", "label": "sex", "ignore": "tag", "step": 0.3}
    result = netemu.run(**QUICK, **PREPARED, **settings, iterations=400, out=folder / "run")
    (folder / "birds.csv").unlink()
    return result


def test_a_loaded_run_predicts_as_scikit_learn_without_its_training_file(trained):
    theirs = logistic(90).fit(TRAIN[FEATURES], TRAIN.sex)
    for result in (trained, netemu.load(trained.folder)):
        assert list(result.predict(NEW)) == list(theirs.predict(NEW[FEATURES]))
        assert result.classes == list(theirs.classes_)
        expected = theirs.predict_proba(NEW[FEATURES])
        np.testing.assert_allclose(result.predict_proba(NEW), expected, atol=1e-6)


def test_rows_may_come_in_any_usual_form(trained, tmp_path):
    expected = trained.predict_proba(NEW)
    NEW.to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    whole = NEW.iloc[:, ::-1], NEW.to_dict("records"), NEW.to_dict("list"), tmp_path / "new.csv"
    for rows in (*whole, NEW.rename(columns=str.upper), NEW[FEATURES].to_numpy(), NEW.to_numpy()):
        np.testing.assert_allclose(trained.predict_proba(rows), expected)
    for row in (NEW.iloc[0], NEW.iloc[0].to_dict(), NEW[FEATURES].iloc[0].tolist()):
        np.testing.assert_allclose(trained.predict_proba(row), expected[:1])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (NEW.drop(columns="bill"), "one column 'bill'; the model was trained on mass, island"),
        (NEW.assign(island="Skye"), "row 0, column island: 'Skye' is not one of Biscoe, Dream"),
        (NEW.assign(mass="heavy"), "column mass: 'heavy' is not a number"),
        (NEW.assign(bill=np.nan), "column bill: the value is missing"),
        (np.ones((3, 2)), "there are 2 columns"),
        ("absent.csv", "absent.csv"),
        (7, "no table"),
    ],
)
def test_rows_that_do_not_fit_are_refused(trained, rows, cause):
    with pytest.raises(netemu.InputError, match=cause):
        trained.predict(rows)


def test_least_squares_fills_gaps_with_the_training_means():
    def holed(frame):
        return frame[["mass"]].mask(frame.index.to_series() % 5 == 0)

    settings = {"problem": "least-squares", "missing": "mean", "step": 0.3, "iterations": 200}
    ours = netemu.run(data=(holed(TRAIN), TRAIN.bill), **QUICK, **PREPARED, **settings)
    steps = SimpleImputer(), StandardScaler(), PolynomialFeatures(1)
    theirs = make_pipeline(*steps, Ridge(9, fit_intercept=False)).fit(holed(TRAIN), TRAIN.bill)
    np.testing.assert_allclose(ours.predict(holed(NEW)), theirs.predict(holed(NEW)))


def test_an_mlp_and_one_class_against_the_rest_have_the_runs_accuracy():
    images, digits = load_digits(return_X_y=True)
    test, truth = images[300:400], digits[300:400]
    settings = {"data": (images[:300], digits[:300] + 10), "test": (test, truth + 10), "step": 0.1}
    settings |= QUICK | {"standardize": True, "iterations": 20}
    network = netemu.run(problem="mlp", hidden=[16], **settings)
    assert (network.predict(test) == truth + 10).mean() == network.summary["test_accuracy"] > 0.3
    assert network.predict(test[0]).shape == (1,)
    threes = netemu.run(positive=13, **settings)
    assert (threes.predict(test) == (truth == 3)).mean() == threes.summary["test_accuracy"]
    assert not threes.predict(test, x=np.zeros(64)).any()


def test_sparse_rows_and_their_file_are_scaled_as_in_training(tmp_path):
    rows = sparse.random_array((60, 1500), density=0.02, rng=0, format="csr")
    labels = np.arange(60) % 2
    settings = {"standardize": True, "intercept": True, "step": 0.01, "iterations": 5}
    result = netemu.run(data=(rows, labels), **QUICK, **settings)
    scaled = StandardScaler(with_mean=False).fit_transform(rows).toarray()
    np.testing.assert_allclose(result.transform(rows).toarray()[:, :-1], scaled)
    dump_svmlight_file(rows[:9], labels[:9], str(tmp_path / "new.libsvm"), zero_based=False)
    for same in (rows[:9].toarray(), tmp_path / "new.libsvm"):
        np.testing.assert_allclose(result.predict_proba(same), result.predict_proba(rows[:9]))


def test_a_folder_of_format_1_predicts():
    result = netemu.load(Path(__file__).parents[1] / "released/folders/dgd")
    rows = np.random.default_rng(0).normal(size=(20, result.x.shape[1]))
    assert list(result.predict(rows) == result.classes[1]) == list(rows @ result.x.mean(0) > 0)


@pytest.mark.parametrize(("label", "positive"), [("sex", None), ("species", "Chinstrap")])
def test_penguins_are_predicted_as_by_scikit_learn(shared, tmp_path, label, positive):
    penguins = pd.read_csv(shared / "tables/penguins.csv")
    penguins[::2].to_csv(tmp_path / "train.csv", index=False)
    settings = {"label": label, "positive": positive, "missing": "drop", "step": 0.2}
    settings |= {"data": tmp_path / "train.csv", "iterations": 800, "out": tmp_path / "run"}
    netemu.run(**QUICK, **PREPARED, **settings)
    (tmp_path / "train.csv").unlink()
    ours = netemu.load(tmp_path / "run")

    train, new = penguins[::2].dropna(), penguins[1::2].dropna().drop(columns=label)
    labels = train[label] == positive if positive else train[label]
    theirs = logistic(len(train)).fit(train.drop(columns=label), labels)
    assert list(ours.predict(new)) == list(theirs.predict(new))
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-6)
