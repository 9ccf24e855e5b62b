import pytest

from harness import gpu, rows


def doctor(scenario="", ranks=2, flags="", **options):
    result = gpu(f"-g {ranks} {flags}", command="doctor", scenario=scenario, **options)
    return {row["check"]: row for row in rows(result)}


def test_a_healthy_box():
    checks = doctor()
    for name in (
        "devices",
        "other-processes",
        "peer-access",
        "versions",
        "environment",
        "all-reduce",
        "transport",
        "noise",
        "time-stamps",
    ):
        assert (checks[name]["status"], checks[name]["backend"]) == ("ok", "simulated"), name
    assert "P2P" in checks["transport"]["detail"]
    assert "nccl 2." in checks["versions"]["detail"]


def test_each_warning_has_its_remedy():
    checks = doctor(
        "rank=1,other_processes=1,peer_access=0,transport=SHM/direct/direct,stamp_us=20",
        env={"CUDA_DEVICE_MAX_CONNECTIONS": "1"},
    )
    for name in ("other-processes", "peer-access", "transport", "time-stamps", "environment"):
        assert checks[name]["status"] == "warning", name
        assert checks[name]["remedy"] != ""
    assert "rank 1" in checks["other-processes"]["detail"]
    assert "adds 20.0 us" in checks["time-stamps"]["detail"]


@pytest.mark.parametrize(
    ("scenario", "check"),
    [
        ("duplicate=1", "devices"),
        ("rank=1,wrong=sum", "all-reduce"),
        ("rank=0,fail=ncclCommInitRank", "measurements"),
    ],
)
def test_a_failed_check_exits_3(scenario, check):
    assert doctor(scenario, status=3)[check]["status"] == "failed"


@pytest.mark.parametrize(
    ("scenario", "suspects_pcie"),
    [
        ("peer_access=broken", True),
        ("rank=1,hang=ncclAllReduce,nvlink=1", False),
        ("rank=1,hang=ncclAllReduce,transport=SHM/direct/direct", False),
    ],
)
def test_a_hang_keeps_the_findings_and_names_its_likely_cause(scenario, suspects_pcie):
    checks = doctor(scenario, flags="--timeout 8s", status=3)
    assert (checks["devices"]["status"], checks["measurements"]["status"]) == ("ok", "failed")
    assert "timed out" in checks["measurements"]["detail"]
    assert ("NCCL_P2P_DISABLE=1" in checks["measurements"]["remedy"]) == suspects_pcie


def test_the_advice_for_broken_peer_access_works():
    checks = doctor("peer_access=broken", env={"NCCL_P2P_DISABLE": "1"})
    assert checks["all-reduce"]["status"] == "ok"


def test_what_cannot_be_checked_is_not_called_ok():
    checks = doctor("gpus=1,fail=nvmlInit_v2", ranks=1)
    for name in ("other-processes", "peer-access", "all-reduce", "transport"):
        assert checks[name]["status"] == "skipped", name
