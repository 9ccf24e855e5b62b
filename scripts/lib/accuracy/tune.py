"""tune's search against measuring everything, in shared memory and on two slow links."""

from lib.accuracy.bench import Bench, Outcome, Row, format_ratio, keep_to_cores, median_and_interval

SEARCH = ["--model", "small", "--policy", "ddp,horovod,bytescheduler"]


def steps_of(outcome: Outcome, case: str) -> list[float]:
    slowest: dict[str, float] = {}
    for row in outcome.rows("samples.csv"):
        if row["case"] == case:
            slowest[row["round"]] = max(slowest.get(row["round"], 0), float(row["overlap_us"]))
    return list(slowest.values())


def fresh_ratios(bench: Bench, pick: Row, best: Row, rate: str) -> list[float]:
    """Pairs the two until the interval is within 3%, or gives up."""
    config = bench.scratch / "pair.csv"
    config.write_text(
        "policy,bucket\n" + "".join(f"{row['policy']},{row['bucket']}\n" for row in (pick, best))
    )
    ratios: list[float] = []
    for _ in range(4):
        outcome = bench.measure(
            "tune", str(config), "--model", "small", "--exhaustive", "--rounds", "30", link=rate
        )
        ratios += [
            one / other
            for one, other in zip(
                steps_of(outcome, pick["case"]), steps_of(outcome, best["case"]), strict=True
            )
        ]
        if is_narrow(ratios):
            break
    return ratios


def is_narrow(ratios: list[float]) -> bool:
    median, low, high = median_and_interval(ratios)
    return low >= 0.97 * median and high <= 1.03 * median


def search_on(bench: Bench, rate: str) -> None:
    link = rate or "shared"
    raced = bench.measure("tune", *SEARCH, link=rate)
    everything = bench.measure("tune", *SEARCH, "--exhaustive", link=rate)
    (pick,) = (row for row in raced.rows("finalists.csv") if row["pick"])
    best = everything.rows("finalists.csv")[0]

    bench.report(
        f"{link}: the pick, and the exhaustive best of {len(everything.rows())}",
        f"{pick['case']}, {best['case']}",
    )
    if pick["case"] != best["case"]:
        ratios = fresh_ratios(bench, pick, best, rate)
        holds = is_narrow(ratios) and median_and_interval(ratios)[0] <= 1.03
        bench.report(
            f"{link}: the pick over the best, in {len(ratios)} fresh pairs",
            format_ratio(ratios),
            holds,
        )
    share = raced.seconds / everything.seconds
    bench.report(
        f"{link}: the search's time over the exhaustive time",
        f"{share:.2f} ({raced.seconds:.0f} of {everything.seconds:.0f} s)",
        share <= 1 / 3,
    )
    gain, low, high = (float(pick["gain_over_serial" + end]) for end in ("", "_lo", "_hi"))
    wins = low > 1 and gain > 1.02
    bench.report(
        f"{link}: the pick's gain over serial",
        f"{gain:.3f} ({low:.3f}-{high:.3f})",
        {"shared": not wins, "2gbit": wins}.get(link),
    )


def run(bench: Bench) -> None:
    keep_to_cores(2)  # a core for each rank, and none to spare
    for rate in ("", "2gbit", "5gbit"):
        search_on(bench, rate)
