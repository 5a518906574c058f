# checksum<<d4cc3a9aff69d2877e495a7157dcaa58713fa51727c854691ce8ebebfbae4226>>
# Jupyter notebooks, format 4. docs/generator/schema.md explains each key.
Notebook:
  kind: struct
  fields:
    cells: {type: "List[Cell]"}
    metadata: {type: NotebookMetadata}
    nbformat: {type: int, doc: The format's major version.}
    nbformat_minor: {type: int}
NotebookMetadata:
  kind: struct
  extra: Any
  fields:
    kernelspec: {type: Kernel, required: false}
    language_info: {type: Language, required: false}
    title: {type: str, required: false}
Kernel:
  kind: struct
  extra: Any
  fields:
    display_name: {type: str}
    name: {type: str}
Language:
  kind: struct
  extra: Any
  fields:
    name: {type: str}
    file_extension: {type: str, required: false}
    mimetype: {type: str, required: false}

Cell:
  kind: union
  tag: cell_type
  fields:
    code: {type: CodeCell}
    markdown: {type: TextCell}
    raw: {type: TextCell}
CodeCell:
  kind: struct
  fields:
    execution_count: {type: "Optional[int]", doc: Null until the cell has run.}
    id: {type: str, required: false, doc: Since format 4.5.}
    metadata: {type: CellMetadata}
    outputs: {type: "List[Output]"}
    source: {type: Text}
TextCell:
  kind: struct
  fields:
    attachments: {type: "Dict[str, MimeBundle]", required: false, doc: By file name.}
    id: {type: str, required: false, doc: Since format 4.5.}
    metadata: {type: CellMetadata}
    source: {type: Text}
CellMetadata:
  kind: struct
  extra: Any
  fields:
    collapsed: {type: bool, required: false}
    tags: {type: "List[str]", required: false}

Output:
  kind: union
  tag: output_type
  fields:
    execute_result: {type: Result}
    display_data: {type: Display}
    stream: {type: Stream}
    error: {type: Failure}
Result:
  kind: struct
  doc: The value of a cell's last expression.
  fields:
    data: {type: MimeBundle}
    execution_count: {type: "Optional[int]"}
    metadata: {type: "Dict[str, Any]"}
Display:
  kind: struct
  fields:
    data: {type: MimeBundle}
    metadata: {type: "Dict[str, Any]"}
Stream:
  kind: struct
  fields:
    name: {type: str, doc: Usually stdout or stderr.}
    text: {type: Text}
Failure:
  kind: struct
  fields:
    ename: {type: str, name: exception}
    evalue: {type: str, name: message}
    traceback: {type: "List[str]"}

Text:
  kind: union
  untagged: true
  doc: One string, or its lines with their line ends.
  fields:
    whole: {type: str}
    lines: {type: "List[str]"}
MimeBundle:
  kind: alias
  type: Dict[str, Any]
  doc: One output in several forms, by media type.

SCHEMA_VERSION: [1, 0]
