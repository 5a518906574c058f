"""The allow-list: the globals that tensors and plain containers are pickled with."""

from pt2kit.archive.pickles.nodes import Global
from pt2kit.ir.dtypes import DTYPES

TENSOR_V2 = Global("torch._utils", "_rebuild_tensor_v2")
TENSOR_V3 = Global("torch._utils", "_rebuild_tensor_v3")
META_TENSOR = Global("torch._utils", "_rebuild_meta_tensor_no_storage")
PARAMETER = Global("torch._utils", "_rebuild_parameter")
PARAMETER_WITH_STATE = Global("torch._utils", "_rebuild_parameter_with_state")
TENSOR_WITH_STATE = Global("torch._tensor", "_rebuild_from_type_v2")
TENSOR_CLASS = Global("torch", "Tensor")
TORCH_FAKE = Global("torch._export.serde.serialize", "_reconstruct_fake_tensor")
EXECUTORCH_FAKE = Global(
    "executorch.exir.serde.export_serialize", "_reconstruct_fake_tensor"
)
UNTYPED_STORAGE = Global("torch.storage", "UntypedStorage")
DEVICE = Global("torch", "device")
ORDERED_DICT = Global("collections", "OrderedDict")
ENCODE = Global("_codecs", "encode")
BYTES = Global("builtins", "bytes")
COMPLEX = Global("builtins", "complex")

DTYPE_NAMES = {Global("torch", name): name for name in DTYPES}
STORAGE_DTYPES = {
    Global("torch", dtype.storage_class): dtype.name
    for dtype in DTYPES.values()
    if dtype.storage_class
}

ALLOWED = frozenset(
    {
        *(TENSOR_V2, TENSOR_V3, META_TENSOR, TENSOR_WITH_STATE, TENSOR_CLASS),
        *(PARAMETER, PARAMETER_WITH_STATE, TORCH_FAKE, EXECUTORCH_FAKE),
        *(UNTYPED_STORAGE, *STORAGE_DTYPES, *DTYPE_NAMES),
        *(DEVICE, Global("torch", "Size")),
        *(ORDERED_DICT, ENCODE, BYTES, COMPLEX, Global("builtins", "set")),
    }
)
