"""The few calls of torch.cuda that a Python rank makes, on the virtual GPU.

It tests our use of them, and nothing of PyTorch.
"""

import contextlib
import ctypes
import types

library = ctypes.CDLL(None)
current = types.SimpleNamespace(stream=None, capturing=False)


class CUDAGraph:
    def replay(self):
        assert library.cudaGraphLaunch(self.executable, current.stream) == 0


@contextlib.contextmanager
def graph(into, stream, capture_error_mode):
    modes = {"global": 0, "thread_local": 1}
    library.cudaStreamBeginCapture(stream, modes[capture_error_mode])
    current.capturing = True
    try:
        yield
    finally:
        current.capturing = False
        captured, into.executable = ctypes.c_void_p(), ctypes.c_void_p()
        library.cudaStreamEndCapture(stream, ctypes.byref(captured))
        library.cudaGraphInstantiateWithFlags(ctypes.byref(into.executable), captured, 0)


cuda = types.SimpleNamespace(
    CUDAGraph=CUDAGraph,
    ExternalStream=lambda pointer, device: ctypes.c_void_p(pointer),
    empty_cache=lambda: None,
    graph=graph,
    is_available=lambda: True,
    is_initialized=lambda: True,
    set_device=lambda device: None,
    set_stream=lambda stream: setattr(current, "stream", stream),
)


def layer(device, capturable=True):
    """Ten kernels on the current stream."""

    def call():
        if current.capturing and not capturable:
            raise RuntimeError("operation not permitted when stream is capturing\nand so on")
        for _ in range(10):
            library.virtual_gpu_launch(current.stream)

    return call
