"""Trains a Hugging Face model on CPU ranks in the real framework, with the lines that `tune` gave.

Usage: PYTHON real_job.py JOB.json. Rank 0 writes to sent.json what its last step sent, with whom,
and with "memory" its peak. Under accelerate it is one rank, and otherwise it starts them all.
"""

import contextlib
import json
import os
import sys
from pathlib import Path

import torch
import transformers
from torch import distributed as dist

JOB = json.loads(Path(sys.argv[1]).read_text())
STEPS = 3  # DDP and ZeRO-3 settle in the first two
KINDS = {"allgather": "all-gather", "reduce_scatter": "reduce-scatter", "allreduce": "all-reduce"}


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.sent = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kinds = [kind for word, kind in KINDS.items() if word in func.__name__]
        if func.namespace == "c10d" and kinds:
            sides = [torch.utils._pytree.tree_leaves(each) for each in args[:2]]
            size = max(sum(t.nbytes for t in side if torch.is_tensor(t)) for side in sides)
            group = next(each for each in args if isinstance(each, torch.ScriptObject))
            ranks = dist.get_process_group_ranks(dist.ProcessGroup.unbox(group))
            if len(ranks) > 1:
                self.sent.append([kinds[0], size, ranks])
        return func(*args, **(kwargs or {}))


def build():
    config = transformers.AutoConfig.from_pretrained(JOB["model"], use_cache=False)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).train()
    if JOB.get("checkpointing"):
        model.gradient_checkpointing_enable({"use_reentrant": False})
    return model


def micro_batch():
    tokens = torch.randint(100, (JOB["batch"], JOB["seq"]))
    return {"input_ids": tokens, "labels": tokens}


def pasted(**names):
    names["torch"] = torch
    exec(JOB["paste"], names)
    return names


def last_of_each_step():
    return [i == JOB["accumulate"] - 1 for i in range(JOB["accumulate"])]


def record_last(step):
    for _ in range(STEPS - 1):
        step()
    with Recorder() as recorder:
        step()
    return {"sent": recorder.sent}


def ddp():
    wrap = torch.nn.parallel.DistributedDataParallel
    model = pasted(model=build(), DistributedDataParallel=wrap)["model"]
    model = model if isinstance(model, wrap) else wrap(model)

    def step():
        for is_last in last_of_each_step():
            with contextlib.nullcontext() if is_last else model.no_sync():
                model(**micro_batch()).loss.backward()

    return record_last(step)


def fsdp2():
    names = pasted(model=build())
    model, before = names["model"], names.get("before_micro_batch", lambda is_last: None)
    optimizer = torch.optim.Adam(model.parameters(), foreach=False)

    def step(after_backward=lambda: None):
        for is_last in last_of_each_step():
            before(is_last)
            model(**micro_batch()).loss.backward()
            after_backward()
        optimizer.step()
        optimizer.zero_grad()

    result = record_last(step)
    if JOB.get("memory"):
        from torch.distributed._tools.fsdp2_mem_tracker import FSDPMemTracker

        with FSDPMemTracker(model, optimizer) as tracker:
            step(tracker.reset_mod_stats)
        result["peak"] = tracker.get_tracker_snapshot("peak")[torch.device("cpu")]["Total"]
    return result


def trainer_fsdp2():
    # accelerate shards only on accelerators, so it is told that the CPU is one.
    import accelerate

    os.environ["ACCELERATE_TORCH_DEVICE"] = "cpu"
    as_gpus = "gloo", accelerate.DistributedType.MULTI_GPU
    accelerate.PartialState._prepare_backend = lambda *_, **__: as_gpus
    torch._C._get_accelerator = lambda *_: torch.device("cpu")
    transformers.training_args.is_torch_bf16_gpu_available = lambda: True
    recorder = Recorder()

    class EachStep(transformers.TrainerCallback):
        def on_step_begin(self, *_, **__):
            recorder.sent.clear()

    tuned = pasted()["tuned"]
    if "ACCELERATE_USE_FSDP" in os.environ:  # its YAML file has set FSDP up
        del tuned["fsdp"], tuned["fsdp_config"]
    arguments = transformers.TrainingArguments(
        "trained",
        per_device_train_batch_size=JOB["batch"],
        max_steps=STEPS,
        save_strategy="no",
        logging_strategy="no",
        dataloader_pin_memory=False,
        optim="adamw_torch",
        **tuned,
    )
    samples = [{key: value[0] for key, value in micro_batch().items()} for _ in range(512)]
    trainer = transformers.Trainer(build(), arguments, train_dataset=samples, callbacks=[EachStep])
    with recorder:
        trainer.train()
    return {"sent": recorder.sent}


def zero3():
    import deepspeed

    config = JOB["ds_config"]
    config["zero_optimization"] |= json.loads(JOB["paste"] or "{}").get("zero_optimization", {})
    config |= {
        "train_micro_batch_size_per_gpu": JOB["batch"],
        "gradient_accumulation_steps": JOB["accumulate"],
    }
    model = build()
    optimizer = torch.optim.Adam(model.parameters())
    engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)

    def step():
        for _ in range(JOB["accumulate"]):
            engine.backward(engine(**micro_batch()).loss)
            engine.step()

    return record_last(step)


def main(rank, store=None):
    torch.set_num_threads(1)
    if store:
        ranks = str(JOB["ranks"])
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=ranks)
    dist.init_process_group("gloo", store, rank=rank, world_size=JOB["ranks"])
    result = globals()[JOB["policy"].replace("-", "_")]()
    if rank == 0:
        Path("sent.json").write_text(json.dumps(result))
    # A thread of Gloo's that drops a tensor while Python shuts down would abort the rank.
    dist.barrier()
    os._exit(0)


if __name__ == "__main__":
    if "RANK" in os.environ:
        main(int(os.environ["RANK"]))
    Path("store").unlink(missing_ok=True)
    store = Path("store").absolute().as_uri()
    torch.multiprocessing.start_processes(main, (store,), JOB["ranks"], start_method="fork")
