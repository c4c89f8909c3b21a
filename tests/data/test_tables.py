import numpy as np
import pandas as pd
import pytest

import netemu
from netemu.data import labels
from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError

FEATURES = [[1.5, -2.0], [0.25, 1200.5], [3.0, 4.0]]
ROWS = "1.5,-2,0\n0.25,1200.5,1\n3,4,0\n"
MANY = "1,2,0\n3,4,1\n" * 150


@pytest.fixture
def read(tmp_path):
    def read(content, **keys):
        path = tmp_path / "rows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, Reading(**keys))

    return read


SPELLINGS = {
    "plain": ROWS,
    "header": "a,b,y\n" + ROWS,
    "mark and CRLF": "\ufeff" + ROWS.replace("\n", "\r\n"),
    "Windows-1252 header": ("größe,é,y\n" + ROWS).encode("cp1252"),
    "UTF-16": ROWS.encode("utf-16"),
    "tabs": ROWS.replace(",", "\t"),
    "bars": ROWS.replace(",", " | "),
    "aligned": "\n  a     b   y\n  1.5  -2   0\n\n  0.25 1200.5 1 \n  3\t4   0",
    "decimal commas": "sep=;\na;b;y\n1,5;-2;0\n0,25;1.200,5;1\n3;4;0\n",
    "quoted decimal commas": '"1,5",-2,0\n"0,25","1200,5",1\n3,4,0\n',
    "thousands and minus": '1.5,−2,0\n0.25,"1,200.5",1\n3,4,0\n',
    "title, comments and gaps": "Survey 2020,,\n\na,b,y\n# first\n" + ROWS + ",,\n\n",
    "trailing separators": ROWS.replace("\n", ",\n"),
    "pandas index": ",a,b,y\n0,1.5,-2,0\n1,0.25,1200.5,1\n2,3,4,0\n",
    "R row names": '"a" "b" "y"\n"1" 1.5 -2 0\n"2" 0.25 1200.5 1\n"3" 3 4 0\n',
    "text labels": "1.5,-2,no\n0.25,1200.5,yes \n3,4, no\n",
    "labels 1 and 2": "1.5,-2,1\n0.25,1200.5,2\n3,4,1.0\n",
    "true and false": "1.5,-2,FALSE\n\n0.25,1200.5,TRUE\n3,4,FALSE\n",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(read, spelling):
    data = read(SPELLINGS[spelling])
    assert data.features.tolist() == FEATURES
    assert labels.signs(data, None, None).tolist() == [-1, 1, -1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("a,b,y\n", "has no rows"),
        (b"\x00\x01\x02" * 9, "not text in UTF-8"),
        ("a,b,y\n\n1,2,0\n3,?,1\n", "line 4, column b: the value is missing.*missing=drop"),
        (ROWS + "#N/A,1,0\n", "line 4, column 1: the value is missing"),
        (ROWS + "1,inf,0\n", "line 4, column 2: the value is missing or infinite"),
        (ROWS + "1,2\n", "line 4: the label is missing"),
        ("yes,,\nno,1,2\nyes,3,4\nyes,5,6\n", "line 1, column 1: 'yes' is not a number"),
        (ROWS + "1,2,0,7\n", "line 4 has more cells"),
        (MANY + "1,2,0,7\n", "line 301, saw 4"),
        (ROWS + "1,2x,0\n", "line 4, column 2: '2x' is not a number; correct it"),
        ("a,b,y\n1,red,0\n2,blue,1\n", "line 2, column b: 'red'.*one_hot=true.*ignore=b"),
        (ROWS * 2 + "1,2,7\n", "line 7: the label 7 is a third class.*positive=0"),
        ("1,2,0\n3,4,0\n", "every label of rows.csv is 0"),
        ("1,x,0\n" + ROWS, "line 1 .* could be a header or a row"),
        ("0,1,2\n" + ROWS, "line 1 .* could be a header or a row"),
        ("1,234;2;0\n5,678;3;1\n", "line 1, column 1: 1,234 could have a decimal comma"),
        ("1,5;2;0\n1.5;3;1\n", "line 2, column 1: 1.5 does not have the decimal mark"),
        (ROWS + '1,"2,0\n', "rows.csv: EOF inside string"),
    ],
)
def test_a_doubtful_table_gets_one_line_that_names_the_place(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        labels.signs(read(content), None, None)
    assert "\n" not in str(caught.value)


def test_settings_resolve_what_is_ambiguous(read):
    assert read("1,234;0\n5,678;1\n", decimal=",").features.tolist() == [[1.234], [5.678]]
    assert read("1,234;0\n5,678;1\n", decimal=".").features.tolist() == [[1234], [5678]]
    assert read("0,1,2\n" + ROWS, header=True).features.tolist() == FEATURES
    assert read("0,1,2\n" + ROWS, header=False).features.tolist() == [[0, 1], *FEATURES]


@pytest.mark.parametrize("label", ["Mass", "mass", 2, "2", -2])
def test_the_label_column_by_name_or_number(read, label):
    data = read("a,Mass,y\n" + ROWS, label=label, ignore=["y"])
    assert (data.labels.tolist(), data.features.tolist()) == ([-2, 1200.5, 4], [[1.5], [0.25], [3]])


@pytest.mark.parametrize(("label", "message"), [("mas", "did you mean mass"), (0, "from 1 to 3")])
def test_an_unknown_label_column(read, label, message):
    with pytest.raises(InputError, match=message):
        read("a,mass,y\n" + ROWS, label=label)


def test_missing_values_are_dropped_or_filled_only_on_request(read):
    dropped = read(ROWS + "?,1,1\n7,8,1\n", missing="drop")
    assert (dropped.features.tolist(), dropped.dropped) == ([*FEATURES, [7, 8]], 1)
    assert dropped.place(3) == "rows.csv, line 5"
    assert read("1,0\nNA,1\n4,1\n", missing="mean").features.tolist() == [[1], [2.5], [4]]


def test_numbers_survive_a_csv_file(read):
    rows = np.random.default_rng(0).normal(size=(200, 4))
    data = read(pd.DataFrame(rows, columns=list("abcy")).to_csv())
    assert data.features == pytest.approx(rows[:, :3], rel=1e-12)


def test_data_frames_with_and_without_separate_labels():
    frame = pd.DataFrame({"y": ["u", "v"], "a": [1, 2], "b": [True, False], "c": ["q", "p"]})
    whole = load(frame.astype({"c": "category"}), Reading(label="y", one_hot=True))
    pair = load((frame.drop(columns="y"), frame["y"]), Reading(one_hot=True))
    for data in (whole, pair):
        assert data.features.tolist() == [[1, 1, 0, 1], [2, 0, 1, 0]]
        assert data.labels.tolist() == ["u", "v"]


def test_a_folder_has_one_file_an_agent(tmp_path):
    (tmp_path / "site10.csv").write_text("a,c,y\n1,p,0\n")
    (tmp_path / "site2.csv").write_text("c;y;a\nq;1;2\nq;0;3\n")
    (tmp_path / "README.md").write_text("Two sites")
    in_order = load(tmp_path, Reading(one_hot=True, label="y"), ["x", "y"])
    by_name = load(tmp_path, Reading(one_hot=True, label="y"), ["site10", "site2"])
    assert (in_order.sizes, by_name.sizes) == ((2, 1), (1, 2))
    assert by_name.features.tolist() == [[1, 1, 0], [2, 0, 1], [3, 0, 1]]
    assert by_name.place(2) == "site2.csv, line 3"
    (tmp_path / "site3.csv").write_text("a,d,y\n1,2,0\n")
    with pytest.raises(InputError, match="differ in the column c"):
        load(tmp_path, Reading())


@pytest.mark.parametrize(
    ("file", "advice", "shape"),
    [
        ("heart_scale", {}, (270, 13)),
        ("agaricus.txt.test", {}, (1611, 126)),
        ("sonar.csv", {}, (208, 60)),
        ("breast-cancer-wisconsin.csv", {"missing": "drop"}, (683, 9)),
        ("penguins.csv", {"one_hot": True, "missing": "drop"}, (333, 10)),
    ],
)
def test_public_tables_load_as_they_are_or_as_advised(shared, file, advice, shape):
    path = shared / "tables" / file
    if advice:
        with pytest.raises(InputError) as caught:
            load(path, Reading())
        assert all(f"problem.{k}={v}".lower() in str(caught.value) for k, v in advice.items())
    data = load(path, Reading(**advice))
    assert data.features.shape == shape
    assert set(labels.signs(data, None, None)) == {-1, 1}


def test_numbers_among_words_that_recur_are_categories(read):
    cars = "doors,y\n" + "2,0\n3,1\n4,0\n5more,1\n" * 2
    np.testing.assert_array_equal(read(cars, one_hot=True).features, np.tile(np.eye(4), (2, 1)))
    with pytest.raises(InputError, match="one_hot=true"):
        read(cars)
    with pytest.raises(InputError, match="'2x' is not a number; correct it"):
        read(cars + "2x,0\n", one_hot=True)


def test_one_hot_encodes_a_data_frames_categories_that_are_numbers():
    frame = pd.DataFrame({"ward": pd.Categorical([7, 2, 5]), "y": [0, 1, 0]})
    result = netemu.run(data=frame, one_hot=True, topology="ring:3", engine="sim", iterations=1)
    np.testing.assert_array_equal(result.transform([{"ward": 5}]), [[0, 1, 0]])
