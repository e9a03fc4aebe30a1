"""Layers that move elements, against NumPy and ONNX Runtime."""

import itertools

import numpy as np

from conformance.armnn.trial import Fixed, in_layout, onnx_runtime, trial


@trial
def shapes(t):
    x, sizes = t.floats(2, 3, 4), Fixed(np.int32([2, 2, 3, 4]))
    t.check("MemCopy", [x], x)
    t.check("Rank", [x], np.int32(3))
    t.check("Shape", [x], np.int32(x.shape), open_axis=0)
    t.check("Reshape", [x], x.reshape(-1, 6), TargetShape=[-1, 6], open_axis=0)
    t.check("Reshape", [x, Fixed(np.int32([4, -1]))], x.reshape(4, 6))
    t.check("BroadcastTo", [x[:, :1]], x[:, :1].repeat(5, 1), BroadcastToShape=[2, 5, 4])
    t.check("BroadcastTo", [x, sizes], np.stack([x, x]))
    t.check("Fill", [sizes], np.full(sizes.values, 2.5, np.float32), Value=2.5)
    t.check(
        "Fill", [np.int32([3])], np.int32([7] * 3), Value=7, OutputInfos=[{"DataType": "Signed32"}]
    )
    t.check("Tile", [x], np.tile(x, [2, 1, 3]), Multiples=[2, 1, 3])
    t.check("Transpose", [x], x.transpose(1, 2, 0), DimMappings=[1, 2, 0])
    t.check("Permute", [x], np.moveaxis(x, [0, 1, 2], [1, 2, 0]), DimMappings=[1, 2, 0])
    t.check("ReverseV2", [x, Fixed(np.int32([0, -1]))], x[::-1, :, ::-1])
    indices, tuples = np.int32([[2, 0], [1, 1]]), np.int32([[1, 2], [0, 1], [1, 0]])
    t.check("Gather", [x, indices], x[:, indices], Axis=1)
    t.check("GatherNd", [x, tuples], x[tuple(tuples.T)])


@trial
def views(t):
    x = t.floats(4, 6, 5)
    left, right = x[:, :2], x[:, 2:]
    t.check("Concat", [left, right], x, open_axis=1)
    t.check("Concat", [x[:1], x[1:]], x, ConcatAxis=0, NumViews=2, NumDimensions=3)
    t.check("Concat", [left, right], x, ViewOrigins=[0, 0, 0, 0, 2, 0])
    tiles, origins = [right[1:], left, right[:1]], [1, 2, 0, 0, 0, 0, 0, 2, 0]
    t.check("Concat", tiles, x, ViewOrigins=origins)
    t.check("Concat", [x + 1, left], x + 1, ViewOrigins=[0] * 6)
    placed = {"ConcatAxis": 1, "NumViews": 3, "NumDimensions": 3, "ViewOrigins": origins}
    t.check("Splitter", [x], tiles, Origins=placed, ViewSizes=[n for p in tiles for n in p.shape])
    t.check("Splitter", [x], np.split(x, 3, 1), IsAxisSet=True, Axis=-2)
    t.check("Splitter", [x], [left, right], IsAxisSet=True, Axis=1, ViewSizes=[2, 4])
    t.check("Stack", [x, -x], np.stack([x, -x], 2), Axis=2, NumInputs=2, InputShape=[4, 6, 5])
    t.check("Slice", [x], x[1:, 2:5, :1], Begin=[1, 2, 0], Size=[-1, 3, 1], open_axis=0)
    margins = [(0, 1), (2, 3), (4, 0)]
    flat = np.ravel(margins).tolist()
    t.check("Pad", [x], np.pad(x, margins, constant_values=1.5), PadList=flat, PadValue=1.5)
    for mode in "Constant", "Reflect", "Symmetric":
        t.check("Pad", [x], np.pad(x, margins, mode.lower()), PadList=flat, PaddingMode=mode)


def strided_slice_fields(index):
    """TensorFlow's encoding of a NumPy index. What a mask hides is a value that would be wrong."""

    def mask(applies):
        return sum(1 << i for i, entry in enumerate(index) if applies(entry))

    def parts(entry):
        if isinstance(entry, slice):
            given = entry.start, entry.stop, entry.step
            return [1 if part is None else part for part in given]
        return [entry if isinstance(entry, int) else 1, 0, 1]

    begin, end, stride = np.transpose([parts(entry) for entry in index]).tolist()
    return {
        "Begin": begin,
        "End": end,
        "Stride": stride,
        "BeginMask": mask(lambda entry: isinstance(entry, slice) and entry.start is None),
        "EndMask": mask(lambda entry: isinstance(entry, slice) and entry.stop is None),
        "ShrinkAxisMask": mask(lambda entry: isinstance(entry, int)),
        "EllipsisMask": mask(lambda entry: entry is Ellipsis),
        "NewAxisMask": mask(lambda entry: entry is None),
    }


@trial
def strided_slices(t):
    x, at = t.floats(4, 5, 6, 7), np.s_
    for i, index in enumerate(
        [
            at[1:3, :4:2, -5:, ::-1],
            at[-1, 4:0:-2, 2],
            at[None, 1:, ..., None, -2],
            at[..., :-3:-1],
            at[0, 1, ..., 2, 3],
            at[-99:99, 2**63 - 1 : -99 : -3],
            at[:, -99:-98:-1],
        ]
    ):
        fields, layout = strided_slice_fields(index), "NHWC" if i % 2 else "NCHW"
        t.check("StridedSlice", [x], x[index], open_axis=i % 2, DataLayout=layout, **fields)


@trial
def lists_as_inputs(t):
    x, begin, size = t.floats(4, 6), np.int32([1, 2]), np.int32([2, 3])
    t.check("Slice", [x, begin, size], x[1:3, 2:5])
    t.check("StridedSlice", [x, begin, size], x[1:3, 2:5:2], Stride=[1, 2], EndIsOffset=True)
    t.check("StridedSlice", [x, begin - 7, size - 9], x[-6:-7:-1, -5:-6:-1], Stride=[-1, -1])
    margins, fill = np.int32([[1, 0], [2, 3]]), np.float32(-1)
    t.check("Pad", [x, margins, fill], np.pad(x, margins, constant_values=fill))
    t.check("Tile", [x, size], np.tile(x, size))


def space_to_batch(x, block, margins):
    padded = np.pad(x, [(0, 0), (0, 0), *margins])
    offsets = itertools.product(*map(range, block))
    phases = [map(slice, offset, [None] * len(block), block) for offset in offsets]
    return np.concatenate([padded[(..., *phase)] for phase in phases])


@trial
def blocks(t):
    for layout in "NCHW", "NHWC":
        for sizes, block, margins in ((5, 7), [2, 3], [(1, 0), (0, 2)]), ((6,), [4], [(1, 1)]):
            x = t.floats(2, 3, *sizes)
            x, y = in_layout(x, layout), in_layout(space_to_batch(x, block, margins), layout)
            fields, flat = {"BlockShape": block, "DataLayout": layout}, np.ravel(margins).tolist()
            t.check("SpaceToBatchNd", [x], y, PadList=flat, open_axis=0, **fields)
            t.check("BatchToSpaceNd", [y], x, Crops=flat, **fields)
        x = t.floats(2, 3, 4, 6)
        x, y = in_layout(x, layout), in_layout(onnx_runtime("SpaceToDepth", x, blocksize=2), layout)
        t.check("SpaceToDepth", [x], y, BlockSize=2, DataLayout=layout)
        t.check("DepthToSpace", [y], x, BlockSize=2, DataLayout=layout)
    x = t.floats(2, 6, 5)
    t.check("ChannelShuffle", [x], x[:, [0, 2, 4, 1, 3, 5]], NumGroups=3, Axis=1)
