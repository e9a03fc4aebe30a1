"""The simulated driver notices what it exists to notice. test_devices.py runs this file."""

from ctypes import (
    CDLL,
    addressof,
    byref,
    c_char_p,
    c_int,
    c_size_t,
    c_uint64,
    c_void_p,
    create_string_buffer,
)

import pytest

# %r0 is the thread, %rd1 its 16 bytes of global memory, %rd2 its own shared ones, and %rd3 those of
# its neighbour.
KERNEL = """
.target sm_75
.visible .entry k(.param .u64 data)
{
.reg .pred %p<1>; .reg .b32 %r<3>; .reg .b64 %rd<6>;
.shared .align 16 .b8 tile[512];
ld.param.b64 %rd0, [data]; mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 5;
mul.wide.u32 %rd4, %r0, 16; add.s64 %rd1, %rd0, %rd4;
mov.b64 %rd5, tile; add.s64 %rd2, %rd5, %rd4; xor.b64 %rd4, %rd4, 16; add.s64 %rd3, %rd5, %rd4;
BODY;
ret;
}
""".replace("(", "(\n")
COPY = "cp.async.cg.shared.global [%rd2], [%rd1], 16"
WAIT = "cp.async.commit_group; cp.async.wait_group"


def complaint_about(body):
    cu, log = CDLL("libcuda.so.1"), create_string_buffer(1000)
    context, module, kernel, stream = (c_void_p() for _ in range(4))
    data, text = c_uint64(), c_char_p()
    cu.cuInit(0)
    cu.cuDevicePrimaryCtxRetain(byref(context), 0)
    cu.cuCtxPushCurrent_v2(context)
    options = (c_int * 2)(5, 6), (c_void_p * 2)(addressof(log), len(log))
    if cu.cuModuleLoadDataEx(byref(module), KERNEL.replace("BODY", body).encode(), 2, *options):
        return log.value.decode()
    cu.cuModuleGetFunction(byref(kernel), module, b"k")
    cu.cuMemAlloc_v2(byref(data), c_size_t(512))
    cu.cuStreamCreate(byref(stream), 1)
    parameters = (c_void_p * 1)(addressof(data))
    assert cu.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, parameters, None) == 0
    if result := cu.cuStreamSynchronize(stream):
        cu.cuGetErrorString(result, byref(text))
    return text.value and text.value.decode()


def test_sound_kernel_passes():
    assert complaint_about(f"{COPY}; {WAIT} 0; bar.sync 0; ld.shared.b32 %r1, [%rd3]") is None


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("frob.b32 %r1, %r0", "unknown instruction"),
        ("add.sat.s32 %r1, %r0, 1", "unknown modifier"),
        ("add.s32 %r9, %r0, 1", "undeclared"),
        ("ld.global.v2.b32 {%r1, %r2}, [%rd1+4]", "misaligned"),
        ("st.global.b32 [%rd1+16], %r0", "outside all allocations"),
        ("ld.shared.b32 %r1, [%rd2+-4]", "outside its array"),
        ("st.shared.b32 [%rd2], %r0; ld.shared.b32 %r1, [%rd3]", "a race"),
        (f"{COPY}; bar.sync 0; ld.shared.b32 %r1, [%rd2]", "before its wait"),
        (f"{COPY}; cp.async.wait_group 0; ld.shared.b32 %r1, [%rd2]", "before its wait"),
        (f"{COPY}; {WAIT} 1; ld.shared.b32 %r1, [%rd2]", "before its wait"),
        (f"{COPY}; bar.sync 0; {WAIT} 0; ld.shared.b32 %r1, [%rd3]", "before its wait"),
        ("@%p0 ret; bar.sync 0", "never reaches this barrier"),
        ("@!%p0 shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1", "elsewhere"),
    ],
)
def test_fault_is_found(body, complaint):
    assert complaint in complaint_about(body)
