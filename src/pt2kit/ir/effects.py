"""What a call does besides its results, judged by its operator's name.

Digests rest on these verdicts, so they never change.
"""

import enum
import functools

import pt2schema as s
from pt2kit.ir.operators import DELEGATE_CALL, short_target
from pt2kit.on_demand import regex

DELEGATE = short_target(DELEGATE_CALL)

_SCALAR_FUNCTION = regex(r"_?operator\.|math\.|torch\._?sym_")


class Effect(enum.IntEnum):
    NONE = 0
    ORDERED = 1  # it draws, asserts or prints: its place among the effects matters
    WRITES = 2  # it may change a tensor or a mode: what stands before it matters too


_KNOWN_NAMESPACES = frozenset(
    ["aten", "prims", "quantized_decomposed", "dim_order_ops", "executorch_prim"]
)
_PURE_FUNCTION = regex(
    r"_?operator\.(?!i(add|sub|mul|.*div|mod|pow|and|x?or|.shift)$|setitem|delitem)"
    r"|math\.|torch\._?sym_|builtins\.round$"
    r"|(executorch\.exir\.)?memory\.(alloc|view)$"
)
# These do no more than their subgraphs, or the operator that they are given.
_PLAIN_WRAPPER = regex(
    r"higher_order\.(cond|map_impl|while_loop|scan|associative_scan|invoke_subgraph"
    r"|wrap|wrap_with_autocast|wrap_with_set_grad_enabled|hints_wrapper|strict_mode"
    r"|out_dtype|flex_attention)"
)
_WRITING_NAME = regex(
    r".*[^_]_|__i(and|or|xor|[lr]shift)__|.*(_inplace|_helper|_with_update)"
    r"|.*(_update_stats|_gather_stats.*)|fused_moving_avg_obs_fake_quant"
    r"|rrelu_with_noise|record_stream|retain_grad|set_data|copy_to|resize|manual_seed"
    r"|_?backward"
)
_WRITING_OVERLOAD = regex(
    r"(.*_)?(out|output|grad_input)(_.*|\d+)?|Out(Scalar|Tensor).*"
    r"|result|eigenvalues|eigvals|sign|inverse|a|[LQUX]"
    r"|(names_)?dim_(max|min|values)|(dimname_)?values(_stable)?"
)
_ORDERED_NAME = regex(
    r".*(rand|dropout|bernoulli|multinomial|binomial|poisson|uniform|rrelu|attention"
    r"|lstm|rnn|gru|assert|constrain_range|_print|_validate_|_check_|_tokens?|_seed|_plan_cache|_xla_data).*"
    r"|_?(normal|cauchy|exponential|geometric|log_normal|sample|standard_gamma)(_.*)?"
    r"|_fused_sdp_choice|_nested_tensor_softmax_with_shape"
)
# Arguments that turn an effect on. Off is false, zero or None.
_DRAW_SWITCHES = ("train", "training", "dropout_p", "dropout")
_UPDATE_SWITCHES = ("training", "use_input_stats")
_OFF_BY_DEFAULT = regex(r"aten\._?scaled_dot_product_.*|aten\.rrelu\..*")
_NORMALIZER = regex(r"aten\.\w*(batch_norm|instance_norm)(?!\w*_functional)\w*\.")


@functools.lru_cache(maxsize=4096)
def passing(target: str) -> str:
    """How a loader hands over the arguments: by "name", by "position", or "mixed"."""
    name = short_target(target)
    if name == DELEGATE or _SCALAR_FUNCTION.match(name):
        return "position"
    has_schema = name != target and not name.startswith("higher_order.")
    return "name" if has_schema else "mixed"


def effect_of(name: str, node: s.Node) -> Effect:
    """The effect of the call itself, subgraphs aside. What is unknown may write."""
    effect, switched = _operator_effect(name)
    if not switched:
        return effect
    if name.startswith("higher_order."):
        given = (i.arg.value for i in node.inputs if i.arg.type == "as_operator")
        effects = (_operator_effect(short_target(target))[0] for target in given)
        return max(effects, default=effect)
    switches = _DRAW_SWITCHES if effect is Effect.ORDERED else _UPDATE_SWITCHES
    states = [_is_off(item.arg) for item in node.inputs if item.name in switches]
    off = any(states) if states else _OFF_BY_DEFAULT.fullmatch(name)
    return Effect.NONE if off else effect


def writes_to_argument(name: str) -> bool:
    """By torch's naming, such as `aten.add_.Tensor` and `aten.add.out`."""
    base, _, overload = name.partition(".")[2].partition(".")
    return bool(_WRITING_NAME.fullmatch(base) or _WRITING_OVERLOAD.fullmatch(overload))


def _is_off(argument: s.Argument) -> bool:
    return argument.type in ("as_bool", "as_int", "as_float") and not argument.value


@functools.lru_cache(maxsize=4096)
def _operator_effect(full_name: str) -> tuple[Effect, bool]:
    """The effect, and whether the arguments have a say in it."""
    if _PLAIN_WRAPPER.fullmatch(full_name):
        return Effect.NONE, True
    if _PURE_FUNCTION.match(full_name):
        return Effect.NONE, False
    namespace, _, rest = full_name.partition(".")
    name = rest.partition(".")[0]
    if namespace not in _KNOWN_NAMESPACES or writes_to_argument(full_name):
        return Effect.WRITES, False
    if _NORMALIZER.match(full_name) and not name.endswith(("_training", "_update")):
        return Effect.WRITES, True  # in training they update their running statistics
    if _ORDERED_NAME.fullmatch(name):
        return Effect.ORDERED, True
    return Effect.NONE, False
