"""The lines that `tune --policy fsdp2` gives, run by PyTorch on a partly frozen model."""

import json
from pathlib import Path

import pytest

from harness import ROOT, TORCH_PYTHON, bench, execute, gpu, needs_pytorch, rows

JOB = """import json, os, sys, torch
from torch import distributed as dist, nn

def build():
    blocks = [nn.Sequential(nn.Linear(64 + i, 33), nn.Linear(33, 65 + i)) for i in range(7)]
    for block in blocks[::2]:
        block[0].requires_grad_(False)
    blocks[3].requires_grad_(False)
    return nn.Sequential(nn.Linear(3, 64), nn.Sequential(*blocks))

def main(rank):
    dist.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=2)
    sent = []
    def watch(name, kind, whole):
        real = getattr(dist, name, None)
        def call(*tensors, **options):
            given = [*tensors, *options.values()]
            tensor = [each for each in given if torch.is_tensor(each)][whole]
            sent.append([kind, tensor.nbytes])
            return real(*tensors, **options)
        setattr(dist, name, call)
    for name in ("all_gather_into_tensor", "all_gather_single"):
        watch(name, "all-gather", 0)
    for name in ("reduce_scatter_tensor", "reduce_scatter_single"):
        watch(name, "reduce-scatter", 1)
    model = build()
    exec(open("paste.py").read(), {"model": model, "torch": torch})
    for _ in range(2):
        sent.clear()
        model(torch.ones(2, 3)).sum().backward()
    if rank == 0:
        with open("sent.json", "w") as file:
            json.dump(sent, file)
    # FSDP2 keeps Gloo's threads alive past destroy_process_group(). One that drops a tensor while
    # Python shuts down aborts the rank, so it leaves without shutting down.
    dist.barrier()
    os._exit(0)

if __name__ == "__main__":
    torch.multiprocessing.spawn(main, nprocs=2)
"""


@needs_pytorch
@pytest.mark.parametrize(
    "setting", ["--group 2 --prefetch 2 --reshard on", "--group 1 --prefetch 0 --reshard off"]
)
def test_pytorch_sends_what_was_tuned(setting):
    Path("job.py").write_text(JOB)
    execute(
        TORCH_PYTHON, ROOT / "scripts/export_model.py", "job:build", "--input=2x3", "-omodel.csv"
    )
    flags = f"--model model.csv --policy fsdp2 --param-dtype bf16 {setting}"
    scenario = "data=0,latency_us=40,link_gb_per_s=0.2"
    tuned = gpu(flags, "-g 2 --check off --format json", command="tune", scenario=scenario)
    result = json.loads(tuned.stdout)
    assert result["conclusion"].startswith("Change your settings")
    Path("paste.py").write_text("\n".join(result["paste"]))
    execute(TORCH_PYTHON, "job.py", Path("store").absolute(), env={"GLOO_SOCKET_IFNAME": "lo"})
    ours = rows(bench("buckets --step --format csv", flags))
    assert json.loads(Path("sent.json").read_text()) == [
        [row["collective"], int(row["bytes"])] for row in ours
    ]
