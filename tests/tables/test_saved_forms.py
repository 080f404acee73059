"""One table, saved the ways people save tables."""

import json

import pytest

from rsma_gym.video.traces import read_link_traces

ROWS = "0.5,12.25\n1.0,0\n1.5,1300.5\n"
FORMS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no last newline": str.strip,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,\n  \n"),
    "upper case": str.upper,
    "units in brackets": lambda text: text.replace("time_s", "Time (s)"),
    "padding": lambda text: text.replace(",", " , "),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned": lambda text: text.replace(",", "   ").replace("\n", "\n  "),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "title": lambda text: "Bus ride in Łódź\n\n" + text,
    "commented header": lambda text: text.replace("time_s", "# time_s"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("format", "text"), [("csv", "time_s,mbps\n" + ROWS), ("pensieve", ROWS)])
def test_the_saved_form_does_not_matter(write_trace, form, format, text):
    (trace,) = read_link_traces(write_trace(FORMS[form](text)), format)
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([0.5] * 3, [12.25, 0, 1300.5])


def test_extra_columns_are_ignored(write_trace):
    (trace,) = read_link_traces(write_trace(',mbps,note,time_s\n0,4,"a, b\nc",1\n1,6,,3\n'))
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([2, 2], [4, 6])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: the file is empty"),
        ("time_s,mbps\n\n", "line 1: nothing follows the header"),
        ("time_s,mbps\n0,1\n1,NaN\n", "line 3: mbps is 'NaN'"),
        ("time_s,mbps\n0,1\n1,\n", "line 3: mbps is ''"),
        ("time_s,mbps\n0,1\n#N/A,2\n", "line 3: time_s is '#N/A'"),
        ("time_s,mbps\n0,1\n1\n", "line 3: found 1 cell"),
        ("time_s,mbps\n0,1\n1,2,5\n", "line 3: found 3 cell"),
        ('time_s,mbps\n0,1\n1,"2\n2,3\n', "line 3: cannot split"),
        ('time_s,mbps,note\n0,1,"a\nb"\n1,x,c\n', "line 4: mbps is 'x'"),
        ("time_s,mbps,mbps\n0,1,2\n1,1,2\n", "give the same quantity"),
        ("0,1\ntime_s,mbps\n1,2\n2,3\n", "line 1: found data above the header"),
        ("time_s\tmbps\n0\t900\n1\t1,200\n", "line 3: the ',' in '1,200' may mark decimals or thousands"),
        ("time_s;mbps\n0;900\n1;1.200\n", "line 3: the '.' in '1.200' may mark decimals or thousands"),
        ("time_s;mbps\n0,5;900\n1;1.200\n", "may mark decimals or thousands"),
    ],
)
def test_a_doubtful_table_is_refused(write_trace, refusal, text, cause):
    path = write_trace(text)
    message = refusal(read_link_traces, path)
    assert message.startswith(str(path))
    assert cause in message


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf16_is_named(tmp_path, refusal, encoding):
    path = tmp_path / "trace.csv"
    path.write_text("time_s,mbps\n" + ROWS, encoding)
    assert "UTF-16" in refusal(read_link_traces, path)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("csv", "Café\ntime_s,mbps,place\n1,900,Café\n2,1200,Café\n"),
        (
            "sabre",
            json.dumps(
                [{"duration_ms": 1, "bandwidth_kbps": kbps, "at": r"C:\xe9\é"} for kbps in (9e5, 12e5)],
                ensure_ascii=False,
            ),
        ),
    ],
)
def test_an_accent_from_another_encoding_does_no_harm(tmp_path, format, text):
    (tmp_path / "trace").write_text(text, "cp1252")
    assert read_link_traces(tmp_path, format)[0].mbps.tolist() == [900, 1200]


@pytest.mark.parametrize(
    "dates",
    [
        ["2030-01-31 23:59:59.5", "2030-02-01 00:00:01.5", "2030-02-01 00:00:03.5"],
        ["2030/01/31 23:59:59", "2030/02/01 00:00:01", "2030/02/01 00:00:03"],
        ["2030-03-31T01:59:59+01:00", "2030-03-31T03:00:01+02:00", "2030-03-31T01:00:03Z"],
    ],
)
@pytest.mark.parametrize("columns", [{"time_s": "when"}, {"time_s": 0, "mbps": 1}])
def test_times_may_be_dates(write_trace, dates, columns):
    path = write_trace("when,mbps\n" + "".join(f"{date},{rate}\n" for rate, date in enumerate(dates)))
    (trace,) = read_link_traces(path, columns=columns)
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([2, 2, 2], [0, 1, 2])


@pytest.mark.parametrize(
    ("key", "date", "cause"),
    [
        ("time_s", "01/02/2030 10:00:00", "from its year to its second"),
        ("time_s", "2030-01-02 10:00", "from its year to its second"),
        ("time_s", "2030-13-01 10:00:00", "line 2: time_s is '2030-13-01"),
        ("time_ms", "2030-01-02 10:00:00", "map dates as time_s"),
    ],
)
def test_a_doubtful_date_is_refused(write_trace, refusal, key, date, cause):
    assert cause in refusal(read_link_traces, write_trace(f"{key},mbps\n{date},1\n"))


RECORDS = [{"duration_ms": 1000, "throughput_MBps": 2.5, "rtt_ms": None}, {"throughput_MBps": "5", "duration_ms": 500}]


@pytest.mark.parametrize("text", [json.dumps(RECORDS, indent=1), "\n".join(map(json.dumps, RECORDS))])
def test_json_records_are_a_table(write_trace, text):
    (trace,) = read_link_traces(write_trace(text), columns={"mbytes_per_s": "throughput_MBps"})
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([1, 0.5], [20, 40])


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (RECORDS, "found the keys ['duration_ms', 'throughput_MBps', 'rtt_ms']"),
        (RECORDS, "mbytes_per_s"),
        ([{"time_s": 0, "mbps": 1}, {"time_s": 1}], "record 2: mbps is ''"),
        ([{"time_s": 0, "mbps": 1}, {"time_s": 1, "mbps": -1}], "record 2: throughput is -1"),
        ([{"time_s": 0, "mbps": 1}, 7], "record 2: found '7'"),
    ],
)
def test_a_bad_record_is_named(write_trace, refusal, records, cause):
    assert cause in refusal(read_link_traces, write_trace(json.dumps(records)))
