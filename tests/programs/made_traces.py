"""Small traces and logs in other tools' formats, with figures that can be checked by hand.

As a program, it writes one of each kind into the current folder: the seeds of scripts/fuzz.
"""

import gzip
import itertools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"
MAIN, ENGINE = 11, 12


class Profile:
    """A PyTorch profiler trace. Times are microseconds."""

    def __init__(self, rank=None, world=2, origin=0):
        self.events = []
        self.origin = origin
        self.ids = itertools.count(1)
        self.members = {"deviceProperties": [{"id": 0, "name": "Made-up GPU"}]}
        if rank is not None:
            self.members["distributedInfo"] = {"rank": rank, "world_size": world}

    def add(self, cat, name, ts, dur, pid, tid, args):
        event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid}
        self.events.append(event | {"ts": self.origin + ts, "dur": dur, "args": args})
        return self

    def kernel(self, ts, dur, name="gemm", device=0, **args):
        geometry = {"device": device, "grid": [8, 1, 1], "block": [128, 1, 1]}
        return self.add("kernel", name, ts, dur, device, 7, geometry | args)

    def on(self, stream, ts, dur, name="gemm", cat="kernel", **args):
        """As the profiler writes it, with the stream stated."""
        return self.add(cat, name, ts, dur, 0, stream, {"device": 0, "stream": stream} | args)

    def nccl(self, ts, dur, group=None):
        return self.kernel(ts, dur, NCCL, **({"Process Group Name": group} if group else {}))

    def op(self, name, ts, dur, tid=MAIN, dims=None, types=None, sequence=None, cat="cpu_op"):
        args = {"Input Dims": dims, "Input type": types, "Sequence number": sequence}
        return self.add(
            cat, name, ts, dur, 1, tid, {k: v for k, v in args.items() if v is not None}
        )

    def launch(self, at, ts, dur, name="gemm", tid=MAIN, call="cudaLaunchKernel"):
        correlation = next(self.ids)
        self.add("cuda_runtime", call, at, 1, 1, tid, {"correlation": correlation})
        return self.kernel(ts, dur, name, correlation=correlation)

    def text(self, **options):
        return json.dumps(
            {"schemaVersion": 1, **self.members, "traceEvents": self.events}, **options
        )

    def write(self, name="trace.json", **options):
        return write(name, self.text(**options))


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text if isinstance(text, bytes) else text.encode()
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    return path


def overlapping(**options):
    """Compute 0-100 and 300-400, NCCL 60-200, a copy 190-220."""
    profile = Profile(**options).kernel(300, 100).kernel(0, 70).kernel(30, 70)
    profile.nccl(60, 100).nccl(120, 80)
    profile.add("gpu_user_annotation", "nccl:all_reduce", 0, 400, 0, 7, {})
    return profile.add("gpu_memcpy", "Memcpy HtoD", 190, 30, 0, 7, {"device": 0})


def training(steps=3, shapes=True, gradients=(([10], "float"), ([10, 4], "c10::Half"))):
    """Layer i of the backward pass takes 30 + 10 i us, and 5 + i us forward."""
    profile = Profile()
    for step in range(steps):
        start = 10_000 * step
        gpu = start + 5000  # the GPU runs far behind the host
        profile.op(f"ProfilerStep#{step}", start, 4000, cat="user_annotation")
        for order, i in enumerate(reversed(range(len(gradients)))):
            at = start + 10 + 20 * order
            profile.op("aten::linear", at, 10, sequence=100 * step + i)
            profile.launch(at + 2, gpu + 20 * order, 5 + i)
        for i, (dims, dtype) in enumerate(gradients):
            at = start + 1000 + 100 * i
            node = "autograd::engine::evaluate_function: MmBackward0"
            profile.op(node, at, 20, ENGINE, sequence=100 * step + i)
            profile.launch(at + 2, gpu + 1000 + 100 * i, 30 + 10 * i, tid=ENGINE)
            profile.launch(at + 9, gpu + 3000 + 100 * i, 90, NCCL, tid=ENGINE)
            sized = {"dims": [dims], "types": [dtype]} if shapes else {}
            profile.op("torch::autograd::AccumulateGrad", at + 30, 5, ENGINE, **sized)
        profile.op("Optimizer.step#SGD.step", start + 3000, 100, cat="user_annotation")
        profile.launch(start + 3010, gpu + 4000, 500, "sgd")
    return profile


def contended(launches, shapes=True):
    """Each launch is (dims, microseconds, whether NCCL runs beside it)."""
    profile = Profile()
    for i, (dims, dur, beside) in enumerate(launches):
        at = 1000 * i
        profile.op("aten::outer", at, 30, dims=[[1]] if shapes else None)
        profile.op("aten::mul", at + 1, 10, dims=[dims] if shapes else None)
        profile.launch(at + 2, at + 100, dur, "mul")
        if beside:
            profile.nccl(at + 50, 900)
    return profile


def message(name, elements, out=None, ranks=4, dtype="BFloat16"):
    """What PyTorch records on a collective's kernels."""
    sizes = {"In msg nelems": elements, "Out msg nelems": out or elements}
    return {"Collective name": name, **sizes, "Group size": ranks, "dtype": dtype}


def stepped(compute=100, comm=100, steps=4):
    """Each step has a GEMM, then an all-reduce of 2 MB from 40 us before its end, then 50 us idle.

    The host is a whole step ahead of the GPU.
    """
    profile = Profile(rank=0, world=4)
    period = compute + comm + 10
    for step in range(steps):
        host, gpu = step * period, (step + 1) * period
        profile.op(f"ProfilerStep#{step + 7}", host, period, cat="user_annotation")
        profile.launch(host + 1, gpu, compute).launch(host + 2, gpu + compute - 40, comm, NCCL)
        profile.events[-1] |= {"tid": 20}
        profile.events[-1]["args"] |= message("allreduce", 1_000_000)
    return profile


def backward_of(*operators):
    """A gradient after each (name, dims, kernel, more args). Its kernel takes 20 us, a ReLU 5."""
    profile = Profile()
    for i, (name, dims, kernel, args) in enumerate(operators):
        at = 1000 * i
        profile.op("autograd::engine::evaluate_function: SomeBackward0", at, 50, ENGINE)
        profile.launch(at + 1, at + 100, 5, "relu", ENGINE)
        profile.op(name, at + 10, 30, ENGINE, dims, ["c10::BFloat16"] * len(dims))
        profile.events[-1]["args"] |= args
        profile.launch(at + 11, at + 110, 20, kernel, ENGINE)
        gradient = {"dims": [[512]], "types": ["c10::BFloat16"]}
        profile.op("torch::autograd::AccumulateGrad", at + 60, 5, ENGINE, **gradient)
    return profile


def xla_text(details=True):
    """Two steps of compute 100-200 and an all-reduce 160-260, with XLA's views of the same work."""
    threads = {1: "Stream #13(Compute,MemcpyD2H)", 2: "Stream #14(Compute)", 5: "XLA Ops"}
    events = [
        {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}
        for pid, name in [(3, "/device:GPU:2"), (701, "/host:CPU")]
    ]
    events += [
        {"ph": "M", "pid": 3, "tid": tid, "name": "thread_name", "args": {"name": name}}
        for tid, name in threads.items()
    ]
    kernel = {"kernel_details": "regs:32 grid:6,2,1 block:128,1,1 occ_pct:50"} if details else {}
    for step in range(2):
        first, second = ({"correlation_id": str(2 * step + n)} for n in (1, 2))
        for pid, tid, ts, dur, name, args in [
            (701, 9, 0, 90, "train", {"step_num": str(step)}),
            (701, 9, 10, 5, "cuLaunchKernel", first),
            (701, 9, 20, 5, "cuLaunchKernel", second),
            (3, 1, 100, 100, "gemm_fusion", kernel | first | {"hlo_op": "all-reduce_fusion.1"}),
            (3, 2, 160, 100, "own_kernel", kernel | second | {"hlo_op": "all-reduce-start.1"}),
            (3, 1, 300, 10, "MemcpyD2H", {"memcpy_details": "size:4"}),
            (3, 5, 100, 160, "all-reduce-start.1", {}),
        ]:
            place = {"ph": "X", "pid": pid, "tid": tid, "ts": 1000.0 * step + ts, "dur": dur}
            events.append(place | {"name": name, "args": args})
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": [*events, {}]})


NSYS_CSV = f"""Processing [r.sqlite] with [cuda_gpu_trace.py]...
Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Bytes (MB),Device,Ctx,Strm,Name
5000000000,100000,1,4,1,1,128,1,1,,Made-up GPU (3),1,7,"void gemm<4, 2>(int)"
5000060000,100000,2,2,1,1,512,1,1,,Made-up GPU (3),1,20,{NCCL}
5000160000,20000,3,,,,,,,0.004,Made-up GPU (3),1,7,[CUDA memcpy Device-to-Host]
5000200000,50000,4,4,1,1,128,1,1,,Made-up GPU (3),1,7,add
"""


def nsight(name, kernels, ranges=()):
    """Kernels are (start ns, end ns, device, pid, name); `ranges` has an NVTX text for each."""
    with closing(sqlite3.connect(name)) as db, db:
        db.executescript("""
            PRAGMA page_size = 512;
            CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, globalPid, correlationId,
                demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
            CREATE TABLE NVTX_EVENTS (start, end, globalTid, text, textId);
        """)
        for i, (start, end, device, pid, kernel) in enumerate(kernels):
            process = 1 << 48 | pid << 24
            db.execute("INSERT INTO StringIds VALUES (?, ?)", (i, kernel))
            db.execute(
                "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?,?,?,?,?,?, 1,1,1, 32,1,1)",
                (start, end, device, process, i, i),
            )
            call = (10 * i + 2, 10 * i + 3, process | 5, i)
            db.execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, NULL)", call)
            if i < len(ranges):
                nvtx = (10 * i, 10 * i + 9, process | 5, ranges[i])
                db.execute("INSERT INTO NVTX_EVENTS VALUES (?, ?, ?, ?, NULL)", nvtx)
    return Path(name)


def negotiations(marks, steps=4, cached=False):
    """Five tensors a step; `marks` gives (rank, us) of each rank's arrival in a step."""
    events = []
    for step, pid in itertools.product(range(steps), range(1, 6)):
        start = 1_000_000 * step
        events.append({"ph": "B", "name": "NEGOTIATE_ALLREDUCE", "pid": pid, "ts": start})
        for rank, at in [] if cached and step > 0 else marks(step):
            events.append({"ph": "X", "name": str(rank), "pid": pid, "ts": start + at, "dur": 0})
        events.append({"ph": "E", "pid": pid, "ts": start + 600_000})
    return json.dumps(events)


def horovod_events():
    """Two fused tensors in NCCL over 200-300 and 202-302, and the first again over 1200-1250."""
    events = [{"name": "process_name", "ph": "M", "pid": 0, "args": {"start_time": 1}}]
    events.append({"ph": "i", "name": "CYCLE_START", "ts": 0, "s": "g"})
    for pid, start, length in [(1, 0, 100), (2, 2, 100), (1, 1000, 50)]:
        done = start + 200 + length
        events.append({"name": "process_name", "ph": "M", "pid": pid, "args": {"name": f"w{pid}"}})
        for phase, name, ts in [
            ("B", "NEGOTIATE_ALLREDUCE", start),
            ("X", "0", start + 1),
            ("X", "3", start + 149),
            ("E", None, start + 150),
            ("B", "ALLREDUCE", start + 150),
            ("B", "QUEUE", start + 160),
            ("E", None, start + 190),
            ("B", "NCCL_ALLREDUCE", start + 200),
            ("E", None, done),
        ]:
            events.append({"ph": phase, "ts": ts, "pid": pid} | ({"name": name} if name else {}))
        size = {"dtype": "float32", "shape": "[256, 10]" if pid == 1 else "[]"}
        events.append({"ph": "E", "ts": done + 5, "pid": pid, "args": size})
    return events


def byteps_text():
    """One tensor over 0-200, whose two partitions push over 20-60 and 40-80."""
    pid = "Comm.byteps.gradient_0"
    spans = [("total", "", 0, 200), ("65536", ".COORDINATE_REDUCE", 10, 5)]
    spans += [("65536", ".PUSH", 20, 40), ("65537", ".PUSH", 40, 40)]
    spans += [("65536", ".PULL", 70, 30), ("65537", ".PULL", 150, 30)]
    events = [
        {"ph": "X", "args": {"name": pid}, "pid": pid, "name": pid + stage, "tid": tid}
        | {"ts": 1574685989504865 + ts, "dur": dur}
        for tid, stage, ts, dur in spans
    ]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}, indent=4)


def nccl_log(times, ranks=2, gpu="Made-up GPU"):
    """An all-reduce, from a mapping of bytes to microseconds."""
    lines = ["# Collective test starting: all_reduce_perf", "# nThread 1 nGpus 1 minBytes 8"]
    lines += [f"#  Rank {r} Group 0 Pid 9 on box device {r} [0x0{r}] {gpu}" for r in range(ranks)]
    lines.append("# size count type redop root" + " time algbw busbw #wrong" * 2)
    for size, time in times.items():
        algbw = size / time / 1000
        figures = f" {time:.2f} {algbw:.2f} {algbw * 2 * (ranks - 1) / ranks:.2f} 0"
        lines.append(f"{size} {size // 4} float sum -1{figures * 2}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth : 1", ""])


def nccl_json():
    side = {"time": 100.0, "alg_bw": 10.48576, "bus_bw": 15.72864, "nwrong": None}
    result = {"size": 1048576, "count": 262144, "type": "float", "redop": "sum", "root": "    -1"}
    devices = [{"rank": r, "hostname": "box", "device_info": "Made-up GPU"} for r in range(4)]
    return {
        "args": ["./build/all_reduce_perf", "-J", "out.json"],
        "env": ["TOKEN=not-for-reports"],
        "nccl_version": 22809,
        "config": {"devices": devices},
        "results": [
            result | {"out_of_place": side, "in_place": side},
            result | {"out_of_place": None, "in_place": side},
        ],
        "average_bus_bandwidith": {"bandwidith": 1, "okay": "unchecked"},
    }


if __name__ == "__main__":
    overlapping(rank=1).write("overlap.json")
    overlapping().write("overlap.json.gz")
    training(steps=1).write("training.json")
    contended([([4], 5, False), ([4], 9, True)]).write("contended.json")
    pair = [(0, 90, 0, 1, NCCL), (50, 90, 1, 2, NCCL), (9, 20, 0, 1, "mul")]
    nsight("nsight.sqlite", pair, ["aten::mul, op_id = 1, sizes = [[4]]"] * 3)
    write("horovod.json", json.dumps(horovod_events()))
    write("marks.json", negotiations(lambda _: [(1, 0), (0, 9000)], steps=2))
    stepped(steps=2).write("steps.json")
    convolution = [[2, 4, 4, 4], [2, 8, 8, 8], [4, 8, 3, 3]]
    backward_of(
        ("aten::convolution_backward", convolution, "dgrad", {}),
        ("aten::cudnn_batch_norm_backward", convolution, "bn_nhwc", {}),
        ("aten::mm", [[2, 3], [3, 4]], "gemm", {}),
    ).write("backward.json")
    write("xla.json", xla_text())
    write("nsys.csv", NSYS_CSV)
    write("byteps.json", byteps_text())
    write("nccl.log", nccl_log({1024: 10, 1048576: 100}))
    write("nccl-info.log", nccl_log({8: 9}).replace("sum ", "sumbox:1:2 [0] NCCL INFO x\n"))
    write("nccl.json", json.dumps(nccl_json()))
