# Docs and ids for schema.yaml, which stays as torch writes it. `make regen` gives a new
# field its id here. The other ids are those of PyTorch's schema 8.20 (BSD-3-Clause).

AOTInductorModelPickleData:
  doc: Describes a model that AOTInductor compiled into a shared library.
  fields:
    library_basename:
      id: 1
      doc: The library's file name, without a folder.
    input_names: {id: 2}
    output_names: {id: 3}
    floating_point_input_dtype:
      id: 4
      doc: The dtype to convert floating-point inputs to. Null keeps those of the sample inputs.
    floating_point_output_dtype:
      id: 5
      doc: The dtype to convert floating-point outputs to. Null keeps the inferred ones.
    aot_inductor_model_is_cpu:
      id: 6
      doc: Whether the library runs on the CPU.

Argument:
  doc: A constant, or a reference to values of the graph, as an input or output of a node or graph.
  fields:
    as_none:
      id: 10
      doc: Python's None. The flag itself means nothing.
    as_tensor: {id: 20}
    as_tensors: {id: 30}
    as_int: {id: 50}
    as_ints: {id: 70}
    as_float: {id: 80}
    as_floats: {id: 90}
    as_string: {id: 100}
    as_strings: {id: 101}
    as_sym_int: {id: 110}
    as_sym_ints: {id: 120}
    as_scalar_type: {id: 130}
    as_memory_format: {id: 140}
    as_layout: {id: 150}
    as_device: {id: 160}
    as_bool: {id: 170}
    as_bools: {id: 180}
    as_sym_bool: {id: 182}
    as_sym_bools: {id: 184}
    as_graph:
      id: 200
      doc: A subgraph, such as a branch of `cond`.
    as_optional_tensors:
      id: 190
      doc: A list in which any tensor may be None, as the indices of `aten.index`.
    as_custom_obj: {id: 210}
    as_operator:
      id: 220
      doc: An operator passed as a value, named as a node's target is.
    as_sym_float: {id: 230}
    as_sym_floats: {id: 240}
    as_optional_tensor: {id: 250}
    as_complex: {id: 260}
    as_nested_tensors:
      id: 270
      doc: A list of lists of tensors.
    as_int_lists: {id: 280}
    as_string_to_argument:
      id: 290
      doc: A dict with string keys.
    as_float_lists: {id: 300}

ArgumentKind:
  doc: Whether a call passes an argument by position or by keyword.

BufferMutationSpec:
  doc: A graph output that holds the new value of a buffer.
  fields:
    arg: {id: 10}
    buffer_name:
      id: 20
      doc: The buffer's dotted path in the module.

ComplexValue:
  doc: A complex constant.
  fields:
    real: {id: 10}
    imag: {id: 20}

ConstantValue:
  doc: The value of an input that export fixed.
  fields:
    as_none:
      id: 10
      doc: Python's None. The flag itself means nothing.
    as_int: {id: 20}
    as_float: {id: 30}
    as_string: {id: 40}
    as_bool: {id: 50}

CustomObjArgument:
  doc: Refers to a graph value that is an object of a custom class, not a tensor.
  fields:
    name:
      id: 10
      doc: The value's name in the graph.
    class_fqn:
      id: 20
      doc: The full name of its class.

Device:
  doc: Where a tensor lives.
  fields:
    type:
      id: 10
      doc: Such as `cpu`, `cuda` or `meta`.
    index:
      id: 20
      doc: Which device of that type. Null leaves it open.

ExportedProgram:
  doc: A whole exported program, apart from its weights and sample inputs.
  fields:
    graph_module: {id: 10}
    opset_version:
      id: 20
      doc: The version of each namespace of operators, such as `aten`.
    range_constraints:
      id: 30
      doc: The bounds of each dynamic size, by its symbol or expression.
    schema_version:
      id: 60
      doc: The version of this schema that the writer used.
    verifiers:
      id: 70
      doc: The dialects, such as `TRAINING`, whose checks the program must pass.
    torch_version:
      id: 80
      doc: The torch release that wrote the program.
    guards_code:
      id: 90
      doc: Python expressions about the inputs that must hold for the graph to be right.

ExternKernelNode:
  doc: An operator call that AOTInductor leaves to the runtime instead of compiling it.
  fields:
    name:
      id: 10
      doc: Several calls may share a name.
    node: {id: 20}

ExternKernelNodes:
  doc: The calls of one AOTInductor model that the runtime must make.
  fields:
    nodes: {id: 10}

GradientToParameterSpec:
  doc: A graph output that is the gradient of the loss for a parameter.
  fields:
    arg: {id: 10}
    parameter_name:
      id: 20
      doc: The parameter's dotted path in the module.

GradientToUserInputSpec:
  doc: A graph output that is the gradient of the loss for one of the caller's inputs.
  fields:
    arg: {id: 10}
    user_input_name:
      id: 20
      doc: That input's name in the graph.

Graph:
  doc: Operator calls in order, with a description of each value that they use and make.
  fields:
    inputs:
      id: 10
      doc: One for each placeholder, lifted weights included.
    outputs: {id: 20}
    nodes:
      id: 30
      doc: Each comes after those whose results it uses.
    tensor_values:
      id: 40
      doc: The description of each tensor, by its name.
    sym_int_values:
      id: 50
      doc: The expression of each symbolic integer, by its name.
    sym_bool_values:
      id: 60
      doc: The expression of each symbolic boolean, by its name.
    is_single_tensor_return:
      id: 70
      doc: Whether a subgraph returns its one output bare, not in a tuple.
    custom_obj_values:
      id: 80
      doc: Each object of a custom class, by its name.
    sym_float_values:
      id: 90
      doc: The expression of each symbolic float, by its name.

GraphArgument:
  doc: A subgraph that is passed to a higher-order operator.
  fields:
    name:
      id: 10
      doc: The attribute that holds it on the enclosing module.
    graph: {id: 20}

GraphModule:
  doc: A graph, the roles of its inputs and outputs, and the modules that it was traced from.
  fields:
    graph: {id: 10}
    signature: {id: 50}
    module_call_graph:
      id: 60
      doc: The original modules, from which `unflatten` rebuilds their hierarchy.
    metadata:
      id: 40
      doc: Further notes on the whole graph, each as text.
    treespec_namedtuple_fields:
      id: 70
      doc: The fields of each named tuple among the inputs and outputs, by its serialized type name.

GraphSignature:
  doc: The role of each input and output of a graph.
  fields:
    input_specs:
      id: 10
      doc: In the order of the graph's inputs.
    output_specs:
      id: 20
      doc: In the order of the graph's outputs.

InputSpec:
  doc: What supplies one input of a graph.
  fields:
    user_input: {id: 10}
    parameter: {id: 20}
    buffer: {id: 30}
    tensor_constant: {id: 40}
    custom_obj: {id: 50}
    token: {id: 70}
    constant_input: {id: 60}

InputToBufferSpec:
  doc: A graph input that a buffer of the module supplies.
  fields:
    arg: {id: 10}
    buffer_name:
      id: 20
      doc: The buffer's dotted path in the module.
    persistent:
      id: 30
      doc: Whether it is in the state dict. If not, it is stored with the constants.

InputToConstantInputSpec:
  doc: An input of the caller's that export fixed to one value.
  fields:
    name:
      id: 10
      doc: The placeholder's name.
    value: {id: 20}

InputToCustomObjSpec:
  doc: A graph input that a stored object of a custom class supplies.
  fields:
    arg: {id: 10}
    custom_obj_name:
      id: 20
      doc: Its key among the program's constants.

InputToParameterSpec:
  doc: A graph input that a parameter of the module supplies.
  fields:
    arg: {id: 10}
    parameter_name:
      id: 20
      doc: The parameter's key in the state dict.

InputToTensorConstantSpec:
  doc: A graph input that a stored tensor supplies, which is neither a parameter nor a buffer.
  fields:
    arg: {id: 10}
    tensor_constant_name:
      id: 20
      doc: Its key among the program's constants.

InputTokenSpec:
  doc: A graph input that starts a chain of effect tokens.
  fields:
    arg: {id: 10}

Layout:
  doc: How a tensor's elements are stored, as `torch.layout` says it.

LossOutputSpec:
  doc: The graph output that is the loss, in a graph that also computes gradients.
  fields:
    arg: {id: 10}

MemoryFormat:
  doc: The order of a tensor's dimensions in memory, as `torch.memory_format` says it.

ModuleCallEntry:
  doc: One module of the original model.
  fields:
    fqn:
      id: 10
      doc: Its dotted path. The root's is empty.
    signature:
      id: 30
      doc: Only for the root, and for modules whose calling convention export was asked to keep.

ModuleCallSignature:
  doc: How the nested arguments and results of a module map to flat values of the graph.
  fields:
    inputs: {id: 10}
    outputs: {id: 20}
    in_spec:
      id: 30
      doc: The nesting of `(args, kwargs)`, as a pytree spec in JSON.
    out_spec:
      id: 40
      doc: The nesting of the result, as a pytree spec in JSON.
    forward_arg_names:
      id: 50
      doc: The names of the arguments of `forward`.

NamedArgument:
  doc: One argument of an operator call.
  fields:
    name:
      id: 10
      doc: The parameter's name in the operator's schema. It may be empty for an operator that has none.
    arg: {id: 20}
    kind:
      id: 30
      doc: Null in files from before it was recorded.

NamedTupleDef:
  doc: The fields of a named tuple, in order.
  fields:
    field_names: {id: 10}

Node:
  doc: One call of an operator.
  fields:
    target:
      id: 10
      doc: The operator, such as `torch.ops.aten.add.Tensor`.
    inputs:
      id: 20
      doc: The arguments that the call passes. Those left at their defaults may be missing.
    outputs:
      id: 30
      doc: The values that the call defines.
    metadata:
      id: 40
      doc: Notes such as `stack_trace` and `nn_module_stack`, each as text.
    is_hop_single_tensor_return:
      id: 50
      doc: For a higher-order operator, whether it returns its one output bare, not in a tuple.
    name:
      id: 60
      doc: The node's own name. Null in files from before it was recorded.

OptionalTensorArgument:
  doc: A tensor of the graph, or None.
  fields:
    as_tensor: {id: 20}
    as_none:
      id: 10
      doc: Python's None. The flag itself means nothing.

OutputSpec:
  doc: What one output of a graph is for.
  fields:
    user_output: {id: 10}
    loss_output: {id: 20}
    buffer_mutation: {id: 30}
    gradient_to_parameter: {id: 40}
    gradient_to_user_input: {id: 50}
    user_input_mutation: {id: 60}
    token: {id: 70}
    parameter_mutation: {id: 80}

OutputTokenSpec:
  doc: A graph output that ends a chain of effect tokens.
  fields:
    arg: {id: 10}

ParameterMutationSpec:
  doc: A graph output that holds the new value of a parameter.
  fields:
    arg: {id: 10}
    parameter_name:
      id: 20
      doc: The parameter's dotted path in the module.

PayloadConfig:
  doc: The index of an archive's weights, or of its constants.
  fields:
    config:
      id: 10
      doc: Each one's entry, by its name in the program.

PayloadMeta:
  doc: Where and how an archive stores one weight or constant.
  fields:
    path_name:
      id: 10
      doc: The name of the file with its data, such as `weight_0`.
    is_param:
      id: 20
      doc: Whether it is loaded as an `nn.Parameter`.
    use_pickle:
      id: 30
      doc: Whether the file is a pickle, as for custom objects and tensor subclasses, and not raw bytes.
    tensor_meta:
      id: 40
      doc: How to read the bytes as a tensor. Null for a custom object.

RangeConstraint:
  doc: The values that a dynamic size may take, both ends included.
  fields:
    min_val:
      id: 10
      doc: Null if there is no lower bound.
    max_val:
      id: 20
      doc: Null if there is no upper bound.

ScalarType:
  doc: A tensor's dtype. The numbers are the format's own, and differ from those of `c10::ScalarType`.

SchemaVersion:
  doc: A version of this schema.
  fields:
    major:
      id: 10
      doc: Rises with a change that breaks compatibility.
    minor:
      id: 20
      doc: Rises with any other change.

SymBool:
  doc: A boolean that may depend on dynamic sizes.
  fields:
    as_expr: {id: 10}
    as_bool: {id: 20}

SymBoolArgument:
  doc: A boolean argument that is either a value of the graph or a constant.
  fields:
    as_name:
      id: 10
      doc: A key of the graph's `sym_bool_values`.
    as_bool: {id: 20}

SymExpr:
  doc: An expression in the symbols of dynamic sizes.
  fields:
    expr_str:
      id: 10
      doc: The expression, in the form of SymPy's `srepr`.
    hint:
      id: 20
      doc: Its value for the sample inputs. Null if that is unknown, as when it depends on data.

SymExprHint:
  doc: The value that a symbolic expression had during export.
  fields:
    as_int: {id: 10}
    as_bool: {id: 20}
    as_float: {id: 30}

SymFloat:
  doc: A float that may depend on dynamic sizes or data.
  fields:
    as_expr: {id: 10}
    as_float: {id: 20}

SymFloatArgument:
  doc: A float argument that is either a value of the graph or a constant.
  fields:
    as_name:
      id: 10
      doc: A key of the graph's `sym_float_values`.
    as_float: {id: 20}

SymInt:
  doc: An integer that may depend on dynamic sizes or data.
  fields:
    as_expr: {id: 10}
    as_int: {id: 20}

SymIntArgument:
  doc: An integer argument that is either a value of the graph or a constant.
  fields:
    as_name:
      id: 10
      doc: A key of the graph's `sym_int_values`.
    as_int: {id: 20}

TensorArgument:
  doc: Refers to a tensor of the graph.
  fields:
    name:
      id: 10
      doc: A key of the graph's `tensor_values`.

TensorMeta:
  doc: All that is known of a tensor but its elements.
  fields:
    dtype: {id: 10}
    sizes:
      id: 20
      doc: The length of each dimension.
    requires_grad: {id: 30}
    device: {id: 40}
    strides:
      id: 50
      doc: The step in storage for each dimension, in elements.
    storage_offset:
      id: 60
      doc: Where the first element is in storage, in elements.
    layout: {id: 70}

TokenArgument:
  doc: Refers to an effect token, a value that only keeps operators with side effects in order.
  fields:
    name: {id: 10}

UserInputMutationSpec:
  doc: A graph output that holds the new value of an input that the model changes in place.
  fields:
    arg: {id: 10}
    user_input_name:
      id: 20
      doc: That input's name in the graph.

UserInputSpec:
  doc: A graph input that the caller supplies.
  fields:
    arg: {id: 10}

UserOutputSpec:
  doc: A graph output that is returned to the caller.
  fields:
    arg: {id: 10}
