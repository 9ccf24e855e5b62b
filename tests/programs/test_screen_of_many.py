"""`compare` and `report` of many cases, folders and logs still end with their answer in view."""

import made_traces as made
import pytest
from saved_runs import saved_run
from test_fleet import node
from test_screen import in_view

from harness import bench, said

KERNELS = [f"conv-bwd:64x256x56x56:{64 * n}x3x3:1:nhwc:fp32" for n in range(1, 51)]
TIMES = ("compute_us", "comm_us", "serial_us", "overlap_us")


def fifty_cases(name, factor_of, spread=0.01, variables=0):
    def plan(manifest):
        manifest["cases"] = [manifest["cases"][0] | {"compute": each} for each in KERNELS]
        for rank in manifest["machine"]:
            rank["environment"] |= {f"NCCL_SETTING_{n}": "1" for n in range(variables)}

    def measure(summary):
        first = summary[0]
        summary.clear()
        for n, kernel in enumerate(KERNELS):
            row = first | {"compute": kernel, "rounds": 12}
            row["case"] = first["case"].replace(first["compute"], kernel)
            medians = dict.fromkeys(TIMES, 100 * factor_of(n)) | {"compute_slowdown": 1}
            for figure, median in medians.items():
                row[figure] = median
                row[f"{figure}_lo"] = median * (1 - spread)
                row[f"{figure}_hi"] = median * (1 + spread)
            summary.append(row)

    folder = saved_run(name, manifest=plan, cases=measure)
    samples = folder / "samples.csv"
    samples.write_text(samples.read_text().splitlines()[0] + "\n")
    return name


@pytest.mark.parametrize(
    ("factor_of", "spread", "answer", "result"),
    [
        (lambda n: 1.3 + n / 100, 0.01, "50 of 50 cases got slower, the worst by 79%.", "FAILED"),
        (lambda n: 1.5 if n == 31 else 1, 0.01, "1 of 50 cases got slower, by 50%.", "FAILED"),
        (lambda _: 1.2, 0.4, "50 of 50 cases could not be judged", "CANNOT JUDGE"),
        (lambda _: 1.001, 0.01, "Nothing got slower.", "Passed"),
    ],
)
def test_a_gate_of_fifty_cases(factor_of, spread, answer, result):
    base = fifty_cases("base", lambda _: 1)
    new = fifty_cases("new", factor_of, spread, variables=12)
    text, last = in_view("compare", base, new)
    assert answer in text
    assert "The environment changed: $NCCL_SETTING_0 from (unset) to 1;" in text
    assert last.startswith(f"{result} at 5%: ")
    for form, place in (("table", -1), ("markdown", 0)):
        page = bench("compare base new --verbose --format", form, status=None).stdout
        assert page.splitlines()[place].removeprefix("### ") == last
        assert page.count("conv-bwd") >= 50
    assert max(map(len, bench("compare base new", status=None).stdout.splitlines()[2:-1])) <= 120


def test_the_worst_case_is_the_first_row():
    fifty_cases("base", lambda _: 1)
    fifty_cases("new", lambda n: 2 if n == 7 else 1.2)
    lines = bench("compare base new", status=1).stdout.splitlines()
    first = next(line for line in lines if "conv-bwd" in line)
    assert first.split()[0] == KERNELS[7]
    assert first.split()[-2:] == ["+100.0%", "slower"]
    assert "Not shown: 44 more." in said(bench("compare base new", status=1))


def test_warnings_about_many_baselines_do_not_fill_the_screen():
    def cut(summary):
        del summary[-1]

    baselines = [str(saved_run(f"night-{n}", cases=cut)) for n in range(9)]
    saved_run("new")
    in_view("compare", *baselines, "new")
    assert "more warnings" in bench("compare", *baselines, "new", status=None).stderr
    every = bench("compare", *baselines, "new --verbose", status=None).stderr
    assert every.count("is unfinished") >= 9


def test_a_fleet_of_sixty_with_ten_slow_nodes():
    names = [
        str(node(f"results/node-{n}", 3 if n < 10 else 1 + n / 1000, f"gpu-{n}.cluster"))
        for n in range(60)
    ]
    text, _ = in_view("report", *names)
    assert "10 of 60 folders need a look: results/node-" in text
    assert said(bench("report --verbose", *names)).count("Outlier: ") >= 10


def test_a_long_log():
    made.write("long.log", made.nccl_log({8 << n: 12 + 2**n / 5000 for n in range(31)}))
    text, _ = in_view("report", "long.log")
    assert "Bus bandwidth peaks at" in text
    assert " 8G " in text


def test_a_prediction_with_many_what_ifs():
    flags = "--model resnet50 --step 285ms --link 3gbit --policy all --compress fp16"
    text, _ = in_view("predict", *flags.split(), "--bandwidth", "10gbit,25gbit")
    assert "Best is " in text
    assert "With 2 ranks, 25 Gbit/s" in text
