"""What `trace` counts as communication, its collectives and steps, and what changed."""

import json

import pytest
from made_traces import NCCL, Profile, message, stepped
from test_trace import figures, prose, trace

from harness import bench, column, rows

SPLIT = "comm_kernels comm_us compute_us both_us"


def beside_gemm(name, **args):
    return Profile().on(7, 0, 100).on(20, 60, 100, name, **args).write()


@pytest.mark.parametrize(
    "name",
    [
        "void deep_ep::internode::dispatch<false, 8>(int4*)",
        "void dpsk::ep::internode::cached_notify<false>(int)",
        "_ZN7deep_ep12internode_ll7combineILi3EEEvPv",
        "void vllm::cross_device_reduce_2stage<__nv_bfloat16, 8>(vllm::RankData*)",
        "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(void*)",
        "void rcclGenericKernel<1, false>(ncclDevKernelArgsStorage<4096ul>)",
        "kuserbuffers_pushrecv(int, int)",
        "mscclKernel_Sum_float_LL(ncclDevComm*)",
        "void nvshmemi_proxy_rma_entrypoint<1>(void*)",
    ],
)
def test_other_libraries_kernels_are_communication(name):
    result = trace(beside_gemm(name))
    assert figures(rows(result)[0], SPLIT + " nccl_kernels") == [1, 100, 100, 40, 0]
    assert "Counted as communication" in result.stderr


def test_a_mangled_name_is_still_nccls():
    path = beside_gemm("_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLP11ncclDevComm")
    assert column(trace(path), "nccl_kernels") == ["1"]
    assert column(trace(path, "--collectives"), "collective") == ["all-reduce"]


@pytest.mark.parametrize(
    "name",
    [
        "void deep_ep::layout::get_dispatch_layout<256, 32, 8>(long const*)",
        "void dpsk::ep::CUB_200::DeviceScanKernel<int>(int)",
        "triton_poi_fused_all_reduce_add_0",
        "void at::native::reduce_kernel<512, ncclLike>(int)",
    ],
)
def test_their_helpers_that_only_compute_are_not(name):
    path = beside_gemm(name)
    assert column(trace(path), "comm_kernels") == ["0"]
    assert "Not counted" not in prose(path)


def test_the_pieces_of_a_copy_engine_collective_make_one():
    gather = message("_allgather_base", 1024, 4096)
    profile = Profile().on(7, 0, 100).on(20, 60, 50, "helper", **gather)
    profile.on(20, 110, 90, "Memcpy PtoP (Device -> Device)", "gpu_memcpy", **gather)
    assert figures(rows(trace(profile.write()))[0], SPLIT + " span_us") == [1, 140, 100, 40, 200]
    [row] = rows(trace(profile.write(), "--collectives"))
    assert figures(row, "bytes count time_us exposed_us") == [8192, 1, 140, 100]


def test_copies_to_each_peer_on_its_own_stream_make_one_collective():
    gather = message("_allgather_base", 1024, 4096) | {"External id": 5}
    profile = Profile().on(7, 0, 300)
    for stream in range(20, 24):
        profile.on(stream, 100, 200, "Memcpy PtoP (Device -> Device)", "gpu_memcpy", **gather)
    [row] = rows(trace(profile.write(), "--collectives"))
    assert figures(row, "count time_us") == [1, 200]


def test_an_annotation_claims_only_the_work_of_its_stream():
    profile = Profile().on(7, 0, 100).on(7, 100, 10, "Memcpy DtoD", "gpu_memcpy").on(7, 200, 10)
    profile.on(20, 60, 30, "Memcpy DtoD", "gpu_memcpy").on(20, 120, 30, "signal")
    profile.add("gpu_user_annotation", "nccl:_all_gather_base", 60, 90, 0, 20, {})
    assert figures(rows(trace(profile.write()))[0], SPLIT + " copy_us") == [1, 60, 110, 30, 10]
    assert column(trace(profile.write(), "--collectives"), "collective") == ["all-gather"]


@pytest.mark.parametrize(
    ("stream", "name", "cat", "pattern"),
    [
        (20, "void acme::exchange<4>(int)", "kernel", "^acme::exchange$"),
        (20, "_ZN4acme8exchangeEi", "kernel", "^acme::exchange$"),
        (7, "my_allreduce", "kernel", "^my_allreduce$"),
        (20, "Memcpy PtoP (Device -> Device)", "gpu_memcpy", "^Memcpy PtoP$"),
    ],
)
def test_what_looks_like_communication_is_named_until_it_is_counted(stream, name, cat, pattern):
    profile = Profile().on(7, 0, 500).on(7, 500, 499, "exchange_bias").on(21, 999, 1, NCCL)
    path = profile.on(stream, 1000, 1000, name, cat).write()
    text = prose(path)
    assert f"on stream {stream}" in text
    assert f"add --comm '{pattern}'" in text
    assert "faster network would save" not in text
    result = trace(path, "--comm", pattern.replace(" ", "."))
    assert column(result, "pure_comm_us") == ["1001.000"]
    assert "Not counted" not in result.stderr


def test_a_pattern_that_is_wrong_or_idle_is_reported():
    path = beside_gemm(NCCL)
    assert "--comm: '(' is not a regular expression" in trace(path, "--comm (", status=2).stderr
    assert "--comm matches no kernel" in trace(path, "--comm absent").stderr


def test_collectives_are_sized_as_in_nccl_tests():
    profile = Profile().on(7, 0, 100)
    for i, time in enumerate([100, 100, 400]):
        scatter = message("_reduce_scatter_base", 2_000_000, 500_000)
        profile.on(20, 50 + 1000 * i, time, "ncclDevKernel_Generic", grid=[16, 1, 1], **scatter)
    profile.on(20, 5000, 10, NCCL, **message("allreduce", 1000, dtype="Long"))
    scatter, reduce = rows(trace(profile.write(), "--collectives"))
    assert (scatter["collective"], scatter["dtype"]) == ("reduce-scatter", "bf16")
    names = "bytes count blocks time_us exposed_us median_us busbw_gb_per_s"
    assert figures(scatter, names) == [4_000_000, 3, 16, 600, 550, 100, 40 * 3 / 4]
    assert figures(reduce, "bytes busbw_gb_per_s") == [8000, 1.2]


def test_older_traces_have_the_size_on_the_annotation():
    profile = Profile(rank=0, world=8)
    profile.op("nccl:all_gather", 0, 9, dims=[[10, 4]], types=["float"], cat="user_annotation")
    result = trace(profile.launch(1, 100, 10, "ncclKernel_AllGather").write(), "--collectives")
    assert column(result, "bytes") == ["1280"]
    assert "taken to be the whole job" in result.stderr


def test_bus_bandwidth_is_that_of_the_rank_that_waited_least():
    for rank, time in enumerate([1000, 100]):
        sized = message("allreduce", 500_000, ranks=2)
        Profile(rank).on(20, 1000 - time, time, NCCL, **sized).write(f"job/{rank}.json")
    [row] = rows(trace("job --collectives"))
    assert figures(row, "count time_us busbw_gb_per_s gpus") == [1, 550, 10, 2]


def test_a_kernel_belongs_to_the_step_that_launched_it():
    path = stepped().write()
    assert [figures(row, "step span_us pure_comm_us") for row in rows(trace(path, "--steps"))] == [
        [7, 210, 60],
        [8, 210, 60],
        [9, 210, 60],
        [10, 160, 60],
    ]
    [row] = rows(trace(path, "--collectives"))
    assert figures(row, "count_per_step time_per_step_us exposed_per_step_us") == [1, 100, 60]
    assert "marks no step" in trace(beside_gemm(NCCL), "--steps", status=2).stderr


def test_a_prefetch_does_not_start_a_step():
    profile = stepped().launch(215, 250, 5, "prefetch")
    profile.events[-1]["tid"] = 30
    assert column(trace(profile.write(), "--steps"), "span_us")[:3] == ["210.000"] * 3


def test_profiles_of_different_lengths_compare_by_the_step():
    new, old = stepped(comm=300, steps=4).write("new.json"), stepped(steps=9).write("old.json")
    changes = {row["name"]: row for row in rows(trace(new, "--baseline", old))}
    assert figures(changes["step"], "base_us new_us change_us") == [210, 410, 200]
    assert figures(changes["gemm"], "change_us base_count new_count") == [0, 1, 1]
    assert figures(changes["all-reduce of 1.91M"], "base_us new_us") == [100, 300]
    text = prose(new, "--baseline", old)
    assert "95.2% longer" in text
    assert "largest part of the difference is exposed communication: +200 us" in text
    assert "changed most is all-reduce of 1.91 MiB: +200 us" in text
    assert "noise" not in text
    assert "within 2%" in prose(old, "--baseline", old)


def test_without_steps_whole_profiles_compare_with_a_warning():
    result = bench("trace --format json --baseline", stepped().write("old.json"), beside_gemm(NCCL))
    report = json.loads(result.stdout)
    assert {change["per"] for change in report["changes"]} == {"profile"}
    assert "only if the two hold the same work" in report["conclusions"][1]
