"""The few calls of torch.cuda that a Python rank makes, on the virtual GPU.

It tests our use of them, and nothing of PyTorch. A failed capture leaves behind what it does there.
"""

import contextlib
import ctypes
import types
import weakref

library = ctypes.CDLL(None)
current = types.SimpleNamespace(stream=None, capture=None, workspace=0, generator_captures=False)
unfinished = []  # the captures that the allocator believes to be under way


class CUDAGraph:
    is_invalid = False
    executable = None

    def capture_begin(self, capture_error_mode):
        modes = {"global": 0, "thread_local": 1}
        library.cudaStreamBeginCapture(current.stream, modes[capture_error_mode])
        current.capture, current.generator_captures = self, True
        unfinished.append(weakref.ref(self))

    def capture_end(self):
        current.capture, captured = None, ctypes.c_void_p()
        library.cudaStreamEndCapture(current.stream, ctypes.byref(captured))
        if self.is_invalid:
            raise RuntimeError("operation failed due to a previous error during capture")
        unfinished.pop()
        current.generator_captures = False
        self.workspace, self.executable = current.workspace, ctypes.c_void_p()
        library.cudaGraphInstantiateWithFlags(ctypes.byref(self.executable), captured, 0)

    def replay(self):
        assert self.workspace == current.workspace, "another graph took cuBLAS's workspace with it"
        assert library.cudaGraphLaunch(self.executable, current.stream) == 0

    def reset(self):
        if self.executable is not None:
            current.workspace += 1
        self.executable = None

    __del__ = reset


def empty_cache():
    if unfinished:
        raise RuntimeError("captures_underway.empty() INTERNAL ASSERT FAILED")


def set_stream(stream):
    current.stream = stream


@contextlib.contextmanager
def on_stream(stream):
    before, current.stream = current.stream, stream
    yield
    current.stream = before


cuda = types.SimpleNamespace(
    CUDAGraph=CUDAGraph,
    ExternalStream=lambda pointer, device: ctypes.c_void_p(pointer),
    empty_cache=empty_cache,
    is_available=lambda: True,
    is_initialized=lambda: True,
    set_device=lambda device: None,
    set_stream=set_stream,
    stream=on_stream,
    synchronize=lambda: library.cudaDeviceSynchronize(),
)


def layer(device, capturable=True):
    """Ten kernels on the current stream, which allocate and draw random numbers."""

    def call():
        assert all(graph() for graph in unfinished), "the allocator reads a graph that was freed"
        assert current.capture or not current.generator_captures, "the generator still captures"
        if current.capture and not capturable:
            current.capture.is_invalid = True
            raise RuntimeError("operation not permitted when stream is capturing\nand so on")
        for _ in range(10):
            library.virtual_gpu_launch(current.stream)

    return call
