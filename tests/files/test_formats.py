import gzip
import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from henka.errors import InputError
from henka_service.files import source

TIMES = [datetime(2026, 3, 2, 0, minute) for minute in range(4)]
CPU, MEMORY = [0.1 + 0.2, 1e-12, -2.5, 4.0], [1200.25, 1300.5, 1400.0, 900.0]
FRAME = pl.DataFrame({"time": TIMES, "cpu": CPU, "memory": MEMORY})
EXPECTED = {
    name: [(1772409600000 + 60_000 * row, value) for row, value in enumerate(values)]
    for name, values in (("cpu", CPU), ("memory", MEMORY))
}
CLEAN = FRAME.write_csv(datetime_format="%Y-%m-%d %H:%M:%S")
HEADER, *ROWS = CLEAN.splitlines()
RECORDS = FRAME.with_columns(pl.col("time").cast(pl.String)).to_dicts()


def lines(*rows):
    return "\n".join(rows)


def workbook(sheets, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm:ss"} | options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "pipes.txt": CLEAN.replace(",", "|"),
    "german.csv": CLEAN.replace(",", ";").replace(".", ","),
    "spaces.csv": CLEAN.replace(",", ", "),
    "quoted.csv": FRAME.write_csv(quote_style="always"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "grafana-excel.csv": CLEAN.replace(",", "\t").encode("utf-16"),
    "sep-line.csv": "sep=,\n" + CLEAN,
    "title.csv": lines("Server report,,", ",,", "Date,2026-03-05", "Rows,4", "", HEADER, *ROWS),
    "groups-and-units.csv": lines("Details,Load,", HEADER, "UTC,%,MB", *ROWS),
    "empty-rows.csv": lines("", HEADER, "", ROWS[0], "   ", *ROWS[1:], ",,", "", ""),
    "trailing-separator.csv": lines(HEADER, *(f"{row}," for row in ROWS)),
    "total.csv": lines(HEADER, *ROWS, "Total,1.8,4800.75", "", "Min,0,0", "Max,4,1400"),
    "two-exports.csv": lines(HEADER, *ROWS[:2], HEADER, *ROWS[2:]),
    "newest-first.csv": lines(HEADER, *ROWS[::-1]),
    "time-last.csv": FRAME.select("memory", "cpu", "time").write_csv(),
    "with-notes.csv": FRAME.with_columns(note=pl.lit('all "well",\nreally')).write_csv(),
    "pandas-index.csv": pd.DataFrame(RECORDS).to_csv(),
    "pandas-time-index.csv": pd.DataFrame({"cpu": CPU, "memory": MEMORY}, TIMES).to_csv(),
    "lines.jsonl": lines(*map(json.dumps, RECORDS)),
    "with-nan.ndjson": lines(*map(json.dumps, [*RECORDS, {"time": "2026-03-03", "cpu": float("nan")}])),
    "array.json": json.dumps(RECORDS, indent=2),
    "table.parquet": parquet(FRAME),
    "zoned.parquet": parquet(
        FRAME.with_columns(
            pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
            memory=pl.Series([Decimal(str(it)) for it in MEMORY]),
        )
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(read, name):
    assert read(SAVED[name], name) == EXPECTED


def test_a_clean_file_gives_no_warning(read):
    read(CLEAN)
    assert read.warnings == []


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_keeps_every_digit(read, date_1904):
    cpu = [0.1234567890123456, 1e-12, "broken", 4]
    rows = [["Report"], [], [None, "time", "cpu", "memory"], *zip([None] * 4, TIMES, cpu, MEMORY, strict=True)]
    found = read(workbook({"Notes": [["Read me"]], "Data": rows}, date_1904=date_1904), "book.xlsx")
    assert found["memory"] == EXPECTED["memory"]
    assert [value for _, value in found["cpu"]] == [0.1234567890123456, 1e-12, 4]
    assert read.warned("read the sheet 'Data'")
    assert read.warned("'broken' in row 6")


def test_a_workbook_with_text_for_numbers_and_a_clock_column(read):
    rows = [
        ["Day", "Clock", "a", "b"],
        [date(2026, 3, 2), time(0, 1), 995, "0,5"],
        [date(2026, 3, 2), time(1), "1.003", 1],
    ]
    found = read(
        workbook({"Old": [["time", "z"], *zip(TIMES, CPU, strict=True)], "New": rows}), "book.xlsx", sheet="New"
    )
    assert found["a"] == [(1772409660000, 995), (datetime(2026, 3, 2, 1, tzinfo=UTC).timestamp() * 1000, 1003)]


def test_another_encoding_is_named(read):
    content = "time;°C\n1772409600;1,5\n".encode("cp1252")
    with pytest.raises(InputError, match="--encoding cp1252"):
        read(content)
    assert list(read(content, encoding="cp1252")) == ["°C"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", HEADER, "no rows of data"),
        ("a.csv", lines(*ROWS), "first row must name the columns"),
        ("a.csv", "a,b\n1,2\n3,4\n", "--time-column"),
        ("a.csv", "time,state\n2026-03-02,up\n", "no column of numbers"),
        ("a.csv", "time,x\n1772409600,1\n1772409660,1,5\n", "row 3 has more cells"),
        ("a.csv", 'time,x\n1772409600,1\n1772409660,"1\n1772409720,1\n', "line 3 has a quotation mark"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-20], "ended before"),
        ("a.jsonl", '{"time": 1772409600, "x": 1}\n{"time": \n', "line 2 is not JSON"),
        ("a.jsonl", "3\n", "must be a JSON object"),
        ("a.jsonl", '{"a":' * 100_000, "line 1 is not JSON"),
        ("a.parquet", CLEAN, "cannot read it as Parquet"),
        ("a.xlsx", CLEAN, "cannot read it as a workbook"),
        ("a.xlsx", workbook({"Empty": []}), "the file is empty"),
    ],
    ids=lambda it: str(it)[:20],
)
def test_a_bad_file_is_named_with_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(content, name)


def test_a_file_that_unpacks_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "LARGEST", 10_000)
    with pytest.raises(InputError, match="can hold at most"):
        read(gzip.compress(b"0" * 20_000), "a.csv.gz")
