# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""lbverbs-report's reading, charts and comparisons, on results made up for each case.

It runs in this process, so that matplotlib starts once.
"""

import base64
import csv
import io
import itertools
import json
import pathlib
import random
import re
import runpy
import sys
import types

import pytest

from charts import Picture, texts
from harness import SOURCE_DIR

RELEASED = SOURCE_DIR / "test/release/results"
ROW = {"op": "write", "size": 64, "messages": 1500, "msgs_per_sec": 1_234_567,
       "bytes_per_sec": 79_012_288, "errors": 0, "qps": 1, "depth": 256, "batch": 32,
       "signal_every": 32, "working_set": 64, "path": "wire", "mtu": 4096, "drop": 0,
       "verify": False, "duration": 1, "version": "0.2.0", "format_version": 1}
TIMED = {"latency_ns": {"min": 900, "mean": 1500, "p50": 1000, "p99": 2000, "max": 90000}}


@pytest.fixture
def report(tmp_path, tmp_path_factory, monkeypatch, capsys):
    """Run the command in an empty directory, and check its status unless that is None."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(SOURCE_DIR / "usertools")
    main = runpy.run_path(str(SOURCE_DIR / "usertools/lbverbs-report"))["main"]

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["lbverbs-report", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as end:
            code = end.code
        stdout, stderr = capsys.readouterr()
        if isinstance(code, str):
            code, stderr = 1, f"{stderr}{code}\n"
        assert status in (code, None), stderr
        return types.SimpleNamespace(stdout=stdout, stderr=stderr)

    return run


@pytest.fixture
def chart(report):
    def draw(*arguments):
        report(*arguments, "--output", "chart.svg")
        return Picture("chart.svg")

    return draw


def cell(value):
    if isinstance(value, list):
        return " ".join(":".join(map(str, v)) if isinstance(v, list) else str(v) for v in value)
    return json.dumps(value) if isinstance(value, bool) else value


def csv_text(rows, **dialect):
    flat = [{**{name: cell(value) for name, value in row.items() if name != "latency_ns"},
             **{f"latency_{name}_ns": ns for name, ns in row.get("latency_ns", {}).items()}}
            for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(flat[0]), **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def save(name, content):
    pathlib.Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def results(name, rows, **settings):
    rows = [{**ROW, **row} for row in rows]
    return save(name, csv_text(rows) if name.endswith(".csv")
                else json.dumps({"results": rows, "settings": settings}))


def sweep(**values):
    return [dict(zip(values, point)) for point in itertools.product(*values.values())]


def with_defaults(rows):
    """What the benchmark chooses when it is not told."""
    for row in rows:
        size, qps = row.get("size", 64), row.get("qps", 1)
        depth = row.get("depth", min(256, (16 << 20) // (size * qps)))
        batch = min(32, depth // 2)
        yield {**row, "depth": depth, "batch": batch, "signal_every": batch,
               "working_set": size * qps}


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_defaults_that_follow_do_not_split_curves(chart, name):
    picture = chart(results(name, with_defaults(sweep(size=[4096, 65536], qps=[1, 4, 16, 64]))))
    (panel,) = picture.panels
    assert picture.legend == ["4 KiB", "64 KiB"] and picture.legend_is_clear()
    assert (panel.x_title, panel.x_ticks) == ("QPs", ["1", "4", "16", "64"])
    assert [len(curve) for curve in panel.curves] == [4, 4]


def test_a_chosen_depth_names_its_curve(chart):
    sizes = [4096, 1 << 18, 1 << 20]
    files = (results("a.json", with_defaults(sweep(size=sizes, depth=[8])), depth=8),
             results("b.json", with_defaults(sweep(size=sizes))))
    assert chart(*files, "--y", "rate").legend == ["depth 8", "depth default"]


@pytest.mark.parametrize("first, second, legend", [
    ({"path": "direct", "mtu": None}, {"duration": 2}, ["direct path", "wire path"]),
    ({"mtu": 1024}, {"verify": True}, ["MTU 1024, not verified", "MTU 4096, verified"]),
    ({"nic": "left"}, {"nic": "right"}, ["nic left", "nic right"]),
    ({"version": "0.1.0"}, {}, ["lbverbs 0.1.0", "lbverbs 0.2.0"]),
    ({"date": "Monday"}, {"date": "Friday"}, ["a", "b"])])
def test_joined_files_are_named_by_what_differs(chart, first, second, legend):
    files = [results(name, [{**row, **own} for row in sweep(qps=[1, 2, 4])])
             for name, own in (("a.json", first), ("b.csv", second))]
    assert chart(*files).legend == legend


def test_files_from_a_loop_make_one_curve_but_two_paths_never_do(chart):
    files = [results(f"{qps}.json", [{"qps": qps}]) for qps in (4, 1, 2)]
    assert [len(curve) for curve in chart(*files).panels[0].curves] == [3]
    other = results("8.json", [{"qps": 8, "path": "direct"}])
    assert chart(*files, other).legend == ["wire path", "direct path"]


def test_no_loss_stands_on_a_logarithmic_axis(chart):
    rows = [{"drop": drop, "bytes_per_sec": rate}
            for drop, rate in ((0, 4e9), (0.0001, 3e9), (0.001, 2e9), (0.01, 1e9))]
    (panel,) = chart(results("a.csv", rows), "--x", "loss", "--y", "goodput", "--gbits").panels
    assert (panel.x_title, panel.x_ticks) == ("Frame loss (%)", ["0", "0.01", "0.1", "1"])
    assert panel.y_title == "Goodput (Gbit/s)"
    xs, ys = zip(*panel.curves[0])
    assert [b - a for a, b in zip(xs, xs[1:])] == pytest.approx([xs[1] - xs[0]] * 3)
    bottom, top = panel.frame[0][1], panel.frame[2][1]
    assert [(bottom - y) / (bottom - top) * 1.06 * 32 for y in ys] == pytest.approx([32, 24, 16, 8])
    assert panel.y_ticks == ["0", "5", "10", "15", "20", "25", "30"]


def test_words_give_bars_and_repeats_give_whiskers(chart):
    rows = sweep(op=["write", "read", "send"], cc=["none", "dcqcn"],
                 repeats=[[1_000_000, 1_234_567, 1_300_000]])
    picture = chart(results("a.csv", rows), "--y", "rate,bandwidth")
    assert picture.legend == ["no congestion control", "DCQCN"]
    for panel in picture.panels:
        assert (panel.x_ticks, len(panel.bars), panel.whiskers) == (["write", "read", "send"], 6, 6)


def test_rows_that_went_wrong_are_marked(chart):
    rows = [{**TIMED, "rate": rate, "unsent": unsent, "errors": errors}
            for rate, unsent, errors in ((1e5, 0, 1), (2e5, 0, 0), (4e5, 500, 0))]
    picture = chart(results("a.json", rows))
    assert picture.legend == ["median", "99th percentile", "ended in an error",
                              "fell behind the offered load"]
    assert picture.panels[0].x_title == "Offered load (thousand/s)"


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_a_distribution_from_a_histogram_beside_released_percentiles(chart, name):
    histogram = [[1000, 900], [10_000, 90], [100_000, 9], [1_000_000, 1]]
    picture = chart(results(name, [{**TIMED, "latency_histogram": histogram}]),
                    RELEASED / "latency.json", "--y", "distribution")
    steps, percentiles = picture.panels[0].curves
    levels = sorted({y for _, y in steps})  # 100%, 10%, 1% and 0.1%.
    assert [b - a for a, b in zip(levels, levels[1:])] == pytest.approx([levels[1] - levels[0]] * 3)
    assert percentiles[2][1] == pytest.approx(levels[1])  # The 90th.


def test_a_crowded_legend_stays_clear_and_curves_differ_in_grey(report):
    path = results("a.csv", sweep(mtu=range(1, 31), qps=[1, 2, 4]))
    run = report(path, "--x", "qps", "--width", 3.3, "--output", "chart.svg")
    assert "first 24 of 30 curves, which differ in mtu" in run.stderr
    picture = Picture("chart.svg")
    assert len(picture.legend) == 24 and picture.legend_is_clear()
    curves = re.findall(r'(?s)<g id="curve">(.*?)</g>', pathlib.Path("chart.svg").read_text())
    assert len({(*re.findall(r"dasharray: ([^;]*)", curve), re.search(r'href="(.*?)"', curve)[1])
                for curve in curves}) == 24


def test_where_keeps_rows_as_people_name_them(report):
    path = results("a.csv", sweep(size=[64, 4096, 65536], drop=[0, 0.01]))
    for clauses in ("size=4k,64", "drop=1%"), ("Size = 4096, 64 B", "loss=0.01"):
        table = report(path, "--where", clauses[0], "--where", clauses[1]).stdout
        assert re.findall(r"write +(\d+ \w+)", table) == ["64 B", "4 KiB"]
    assert "there are 64 B, 4 KiB, 64 KiB" in report(path, "--where", "size=1", status=1).stderr


@pytest.mark.parametrize("options, status, words", [
    ("--x colour -o a.svg", 1, "cannot be 'colour'; these results have op, "),
    ("--y path -o a.svg", 1, "msgs_per_sec, bytes_per_sec"),
    ("--y p99 -o a.svg", 1, "--latency or --rate"), ("--y cdf -o a.svg", 1, "--latency or --rate"),
    ("--y rate", 2, "give --output"), ("--output a.txt", 2, ".png, .svg, .pdf or .html"),
    ("--png a.jpg", 2, ".png, .svg, .pdf or .html"), ("--html a.csv", 2, "holds results"),
    ("--output no/a.html", 1, "No such file")])
def test_a_wrong_choice_gets_one_line(report, options, status, words):
    (line,) = report(results("a.csv", [{}]), *options.split(), status=status).stderr.splitlines()
    assert words in line
    assert [path.name for path in pathlib.Path().iterdir()] == ["a.csv"]


def test_the_suffix_chooses_the_format(report):
    report(results("a.csv", [{}]), "--png", "a.PDF", "--html", "page", "--output", "a.png")
    pdf = pathlib.Path("a.PDF").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert pathlib.Path("page").read_text().startswith("<!DOCTYPE html>")
    assert pathlib.Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_text_stays_text_in_a_chart(report):
    odd = ["_<script>&", "$\\frac$ \x1b[2J"]
    path = results("a.json", sweep(op=odd, **{"$^$": odd[:1]}, qps=[1, 2, 4]))
    report(path, "--title", "$x^$", "-o", "a.svg", "-o", "a.html")
    assert Picture("a.svg").legend == ["_<script>&", "$\\frac$ ?[2J"]
    assert "$x^$" in texts(Picture("a.svg").root)
    page = pathlib.Path("a.html").read_text()
    assert "<script" not in page + base64.b64decode(re.search('base64,(.*?)"', page)[1]).decode()


@pytest.mark.parametrize("name", ["rate.json", "latency.json", "latency.csv", "compare.json"])
def test_released_files_are_drawn(chart, name):
    assert chart(RELEASED / name).panels[0].x_ticks


def test_released_faults_are_conditions(chart):
    document = json.loads((RELEASED / "rate.json").read_text())
    for name, faults in ("a", None), ("b", "seed=7,drop=0.001"), ("c", "drop=0.01"):
        document["settings"]["faults"] = faults
        save(name, json.dumps(document))
    assert chart("a", "b", "c").panels[0].x_ticks == ["0", "0.1", "1"]


@pytest.mark.parametrize("other, words", [
    ({"path": "direct", "mtu": None}, "path (wire against direct)"),
    ({"drop": 0.01}, "drop (0% against 1%)"), ({"qp_type": "ud"}, "qp_type (RC against UD)"),
    ({"qps": 8, "working_set": 512}, "qps (1 against 8)"),
    ({"depth": 8, "batch": 4, "signal_every": 4}, "depth (256 against 8)")])
def test_other_conditions_are_no_regression(report, other, words):
    old, new = results("a.json", [{}]), results("b.csv", [{**other, "msgs_per_sec": 1000}])
    run = report(old, new, "--fail-on-regression", 5, status=1)
    assert f"the runs differ in {words}, so" in run.stderr and f"{words}." in run.stdout
    assert not re.search("regression|worse", run.stdout + run.stderr)
    assert "The runs differ in " in report(new, old, "--fail-on-regression", 5).stdout


def test_the_rows_of_sweeps_pair_by_their_settings(report):
    rows = [{"qps": qps, "msgs_per_sec": qps * 1e6, "version": "0.3"} for qps in (1, 2, 4, 8)]
    old = results("a.csv", [{**row, "version": "0.2"} for row in rows])
    new = results("b.json", [rows[2], {**rows[1], "msgs_per_sec": 1e6}, rows[0]])
    table = report(old, new, "--fail-on-regression", 5, status=1).stdout
    assert [(line.split()[4], line.split()[-1]) for line in table.splitlines()[2:]] == [
        ("1", "%"), ("2", "regression"), ("4", "%"), ("8", "missing")]


PLAIN = [{**ROW, "size": 4096, "drop": 0.001}, {**ROW, "size": 65536, "drop": 0.01, "verify": True}]


def in_german(text):
    return re.sub(r"\b\d{4,}\b", lambda digits: f"{int(digits[0]):_}".replace("_", "."),
                  text.replace(";0.0", ";0,0"))


@pytest.mark.parametrize("text", [
    "\ufeff" + csv_text(PLAIN, lineterminator="\r\n").replace("true", "TRUE"),
    "sep=;\n" + in_german(csv_text(PLAIN, delimiter=";")),
    "Monday's run,,\n\n" + csv_text(PLAIN, quoting=csv.QUOTE_ALL) + ",,,\n",
    csv_text([dict(reversed(row.items())) for row in PLAIN], delimiter="\t"),
    csv_text(PLAIN).replace("0.001", "0.10%").replace("1234567", "1.234567E+06"),
    csv_text(PLAIN).replace("79012288", '"79,012,288"').replace("op,size", "Op, Size"),
    csv_text(PLAIN[:1]) + csv_text([{**PLAIN[1], "retransmits": 0}])], ids=range(7))
def test_a_spreadsheets_csv_means_the_same(report, text):
    expected = report(save("a.csv", csv_text(PLAIN))).stdout
    assert re.search(r"4 KiB +0.1% +off +1.23 M/s +79.01 MB/s", expected)
    assert report(save("a.csv", text)).stdout == expected


@pytest.mark.parametrize("content, words", [
    (csv_text(PLAIN).encode("utf-16"), "CSV UTF-8"),
    (csv_text(PLAIN)[:-20], "line 3 has "),
    (csv_text(PLAIN).replace("65536", "64.000"), "line 3: size is '64.000': that may be 64 or"),
    (csv_text(PLAIN).replace("0.01", "#REF!"), "line 3: drop is '#REF!'"),
    (csv_text(PLAIN).replace("true", "WAHR"), "line 3: verify is 'WAHR'"),
    (csv_text([*PLAIN, {**ROW, "op": "Summe", "format_version": 2}]), "line 4 is a summary"),
    (csv_text(PLAIN).replace("qps", "size"), "the heading size twice"),
    (json.dumps({"results": PLAIN})[:-9], "not one whole JSON document"),
    (json.dumps({"results": [ROW, {**ROW, "qps": 10 ** 400}]}), "row 2: qps is"),
    ('{"results": ' + "[" * 100_000, "is not ")], ids=range(10))
def test_a_damaged_file_is_refused_with_its_cause(report, content, words):
    (line,) = report(save("odd", content), status=1).stderr.splitlines()
    assert "odd" in line and words in line


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_no_change_to_a_file_makes_it_crash(report, name):
    rows = [{**row, **TIMED, "repeats": [1, 2], "flows": [3, 4], "latency_histogram": [[5, 6]]}
            for row in PLAIN]
    words = re.findall(r"[\w.]+|.|\n", pathlib.Path(results(name, rows, depth=8)).read_text())
    odd = ["", "0", "-1", "1e999", "0.5", "null", "true", '"a"', "[]", "[[]]", "{}", ",", '"', "\n"]
    chance = random.Random(1)
    for _ in range(150):
        changed = list(words)
        changed[chance.randrange(len(words))] = chance.choice(odd)
        run = report(name, save("changed", "".join(changed)), status=None)
        assert run.stdout or run.stderr.count("\n") == 1


def test_the_largest_sweep_is_drawn(chart):
    heading, row = csv_text([{"op": "write", "size": 64, "qps": "{0}", "depth": "{1}",
                              "msgs_per_sec": "{0}", "bytes_per_sec": 64}]).splitlines()
    rows = (row.format(qps, depth) for qps in range(1, 25_001) for depth in (1, 2, 4, 8))
    picture = chart(save("a.csv", "\n".join([heading, *rows])))
    assert picture.legend == ["depth 1", "depth 2", "depth 4", "depth 8"]
