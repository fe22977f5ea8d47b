import json

import numpy as np
import pytest

from henka.evaluation import Accuracy
from henka_service.backtest.accuracy import recommend
from tests.backtest.history import POINTS, backtest, noisy, stamp, write


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "data.csv", {'cpu{host="a"}': noisy(0, (900, 910)), "disk": noisy(1, (1200, 1210))})


def labelled(data, text, *options, name="labels.csv", exits=0):
    (data.parent / name).write_text(text)
    return backtest(data, "--labels", data.parent / name, *options, exits=exits)


def test_precision_recall_and_delay(data):
    rows = [f"cpu,{stamp(897)},{stamp(910)}", f"cpu,{stamp(600)},{stamp(610)}", f"disk,{stamp(900)},{stamp(910)}"]
    printed = labelled(data, "\n".join(["name,start,end", *rows])).stdout
    assert "Caught 1 of 3 labelled events, with 1 false alert: precision 0.50, recall 0.33, median delay 3m." in printed
    assert "Recommended: false_alerts: 1/30d" in printed


def test_a_label_with_no_name_is_caught_by_any_stream(data):
    printed = labelled(data, f"start,end\n{stamp(900)},{stamp(910)}\n{stamp(1198)},\n").stdout
    assert "Caught 2 of 2 labelled events, with 0 false alerts" in printed


def test_marked_alerts_are_labels_and_json_lines_stay_alerts(data):
    marked = [
        {"name": "cpu", "labels": {"host": "a"}, "start": stamp(900), "end": stamp(910), "verdict": "useful"},
        {"name": "disk", "labels": {}, "start": stamp(1200), "end": stamp(1210), "verdict": "noise"},
        {"name": "cpu", "labels": {"host": "z"}, "start": stamp(900), "end": stamp(910)},
    ]
    result = labelled(data, "\n".join(map(json.dumps, marked)), "--format", "jsonl", name="marked.jsonl")
    assert [json.loads(line)["name"] for line in result.stdout.splitlines()] == ["cpu", "disk"]
    assert "Caught 1 of 1 labelled event, with 1 false alert" in result.stderr
    assert "left out 1 label with no data to fall on, such as row 3" in result.stderr


def test_an_export_of_marked_alerts_is_both_data_and_labels(tmp_path):
    times = [stamp(row) for row in range(POINTS)]
    window = {"start": stamp(900), "end": stamp(910), "times": times}
    flows = noisy(1, (900, 910)).tolist()
    marked = [
        {"name": "cpu", "labels": {"host": "a"}, "verdict": "useful", "values": noisy(0, (900, 910)).tolist()},
        {"name": "pump", "labels": {}, "verdict": "noise", "values": [{"flow": it, "rpm": 5} for it in flows]},
    ]
    (path := tmp_path / "marked.jsonl").write_text("\n".join(json.dumps(it | window) for it in marked))
    assert "Caught 1 of 1 labelled event, with 1 false alert" in backtest(path, "--labels", path).stdout


def test_a_column_of_flags_is_labels_and_not_a_stream(tmp_path):
    flags = np.isin(np.arange(POINTS), [700, *range(900, 910)])
    result = backtest(write(tmp_path / "x.csv", {"x": noisy(0, (900, 910)), "anomaly": flags}), "--labels", "anomaly")
    assert "of 1 stream," in result.stderr
    assert "Caught 1 of 2 labelled events, with 0 false alerts" in result.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,when\ncpu,2026-03-02\n", "labels need the columns start and end"),
        (f"start,end\n{stamp(9)},{stamp(8)}\n", "in row 2 is before its start"),
        (f"start,end\n{stamp(9)},soon\n", "cannot read 'soon' in row 2"),
        (f"name,start\nmemory,{stamp(9)}\n", "no label falls on the data"),
        ("start\n2020-01-01\n", "no label falls on the data"),
        (f"start,verdict\n{stamp(9)},maybe\n", "useful or noise"),
    ],
)
def test_bad_labels(data, text, cause):
    assert cause in labelled(data, text, exits=2).stderr


def test_the_best_f1_is_recommended_and_a_tie_changes_nothing():
    def accuracy(caught, false):
        return Accuracy(np.array([0.0] * caught + [np.nan] * (4 - caught)), false)

    results = {"1/90d": accuracy(1, 0), "1/30d": accuracy(1, 0), "1/7d": accuracy(3, 1), "1/1d": accuracy(4, 9)}
    assert recommend(results, "1/30d") == "1/7d"
    del results["1/7d"], results["1/1d"]
    assert recommend(results, "1/30d") == "1/30d"
