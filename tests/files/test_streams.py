import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.errors import InputError
from henka_service.files.names import parse_name, spell
from henka_service.series import Series

T0, T1, T2 = 1772409600000, 1772409660000, 1772409720000


@pytest.mark.parametrize(
    ("header", "stream"),
    [
        ('"cpu{host=""a"", core=""0""}"', 'cpu{core="0",host="a"}'),
        ('cpu{host="a",core="0"}', 'cpu{core="0",host="a"}'),
        ('"{__name__=""cpu"", host=""a""}"', 'cpu{host="a"}'),
        ('"{host=""a""}"', 'data{host="a"}'),
        ('"cpu {host=a, core=0}"', 'cpu{core="0",host="a"}'),
        ("load {avg}", "load {avg}"),
        ("^a.*$", "^a.*$"),
        ("*", "*"),
        ("404", "404"),
    ],
)
def test_a_header_gives_a_name_and_labels(read, header, stream):
    assert read(f"Time,{header}\n{T0},1\n{T1},2\n") == {stream: [(T0, 1), (T1, 2)]}


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.from_regex("[a-z][a-z_.]{0,5}", fullmatch=True), st.text('ab"\\{}, =\né'), max_size=3))
def test_a_spelled_name_reads_back(labels):
    assert parse_name(spell(Series("cpu", labels)), "") == Series("cpu", labels)


def test_an_empty_cell_is_a_gap_in_its_stream_alone(read):
    assert read(f"time,a,b\n{T0},1,\n{T1},,2\n{T2},3,4\n") == {"a": [(T0, 1), (T2, 3)], "b": [(T1, 2), (T2, 4)]}


def test_rows_are_sorted_and_the_first_of_a_time_is_kept(read):
    assert read(f"time,a\n{T1},1\n{T0},2\n{T1},3\n") == {"a": [(T0, 2), (T1, 1)]}
    assert read.warned("1 point with a duplicate time, such as 2026-03-02T00:01:00Z")


def test_columns_of_one_name_stay_apart(read):
    assert read(f"time,a,a\n{T0},1,2\n") == {"a": [(T0, 1)], "a (2)": [(T0, 2)]}


def test_a_long_table_is_split_by_its_words(read):
    rows = [f"{time},{name},{host},{value}" for value, time in enumerate((T0, T1)) for name in "xy" for host in "ab"]
    found = read("\n".join(["time,name,host,value", *rows]))
    assert found == {f'{name}{{host="{host}"}}': [(T0, 0), (T1, 1)] for name in "xy" for host in "ab"}


def test_a_long_table_whose_streams_have_times_of_their_own(read):
    rows = f"{T0},1,5\n{T0 + 1},2,6\n{T1},1,7\n{T1 + 1},2,8\n"
    first, second = [(T0, 5), (T1, 7)], [(T0 + 1, 6), (T1 + 1, 8)]
    assert read(f"time,id,x\n{rows}", by=["id"]) == {'x{id="1"}': first, 'x{id="2"}': second}
    assert read("time,host,x\n" + rows.replace(",1,", ",a,").replace(",2,", ",b,")) == {
        'x{host="a"}': first,
        'x{host="b"}': second,
    }


def test_json_lines_may_hold_points_as_the_api_takes_them(read):
    points = [
        {"name": "cpu", "labels": {"host": "a"}, "time": T1 / 1000, "value": 2},
        {"name": "cpu", "labels": {"host": "a"}, "times": ["2026-03-02T00:00:00Z", T2], "values": [1, None]},
        {"name": "pump", "time": T0, "value": {"rpm": 5, "flow": 3}},
    ]
    expected = {'cpu{host="a"}': [(T0, 1), (T1, 2)], "pump": [(T0, 3, 5)]}
    assert read("\n".join(map(json.dumps, points)), "points.jsonl") == expected
    assert read(json.dumps(points, indent=1), "points.json") == expected
    assert read.warned("1 point with no time or no number, from row 2")
    with pytest.raises(InputError, match="row 1 has 1 time and 0 values"):
        read(json.dumps({"name": "cpu", "times": [T0], "values": []}), "points.jsonl")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_saved_request_body_is_its_points(read, indent):
    body = {"points": [{"name": "cpu", "time": T0, "value": 1}, {"name": "cpu", "times": [T1], "values": [2]}]}
    text = json.dumps(body, indent=indent)
    assert read(text, "body.json") == {"cpu": [(T0, 1), (T1, 2)]}
    assert read(text.replace('"points": [', '"points": [\n'), "body.json") == {"cpu": [(T0, 1), (T1, 2)]}


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "sort_keys": True}])
def test_a_saved_prometheus_answer_is_its_series(read, layout):
    def answer(kind, *result):
        return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}}, **layout)

    values = [[T0 // 1000, "1"], [T1 // 1000, "NaN"], [(T2 + 123) / 1000, "2.5e3"]]
    series = [{"metric": labels, "values": values} for labels in ({"__name__": "up", "job": "a"}, {"job": "b"})]
    points = [(T0, 1), (T2 + 123, 2500)]
    assert read(answer("matrix", *series), "rate.json") == {'up{job="a"}': points, 'rate{job="b"}': points}
    with pytest.raises(InputError, match="query_range"):
        read(answer("vector", {"metric": {}, "value": values[0]}), "rate.json")


def test_joint_is_one_stream_with_gaps_and_sorted_variables(read):
    found = read(f"time,b,a,note\n{T0},1,2,x\n{T1},3,,x\n{T2},5,6,x\n", "pump.csv", joint=True)
    assert found == {"pump": [(T0, 2, 1), pytest.approx((T1, float("nan"), 3), abs=0, nan_ok=True), (T2, 6, 5)]}


def test_columns_can_be_chosen(read):
    assert list(read(f"time,a,b\n{T0},1,2\n", only=["B"])) == ["b"]
    with pytest.raises(InputError, match="no column is named 'c'; there are 'a', 'b'"):
        read(f"time,a,b\n{T0},1,2\n", only=["c"])


def test_files_that_continue_each_other_are_one_stream(read, tmp_path):
    (tmp_path / "1.csv").write_text(f"time,a\n{T0},1\n{T1},2\n")
    (tmp_path / "2.csv").write_text(f"time,a\n{T0},1\n{T1},2\n{T2},3\n")
    assert read.files(tmp_path / "2.csv", tmp_path / "1.csv") == {"a": [(T0, 1), (T1, 2), (T2, 3)]}


def test_files_that_differ_on_one_period_stay_apart(read, tmp_path):
    paths = [tmp_path / "1.csv", tmp_path / "2.csv"]
    for value, path in enumerate(paths):
        path.write_text(f"time,a\n{T0},{value}\n{T1},{value}\n")
    expected = {f"a{{file={json.dumps(str(path))}}}": [(T0, value), (T1, value)] for value, path in enumerate(paths)}
    assert read.files(*paths) == expected
