# A log of conversations with a language model that calls tools.
Text:
  kind: struct
  fields:
    text: {type: str}
    cached: {type: bool, required: false}
Image:
  kind: struct
  fields:
    media_type: {type: str}
    data: {type: base64}
ToolCall:
  kind: struct
  fields:
    id: {type: str}
    name: {type: str}
    input: {type: Any}
ToolResult:
  kind: struct
  fields:
    call_id: {type: str}
    content: {type: Content}
    is_error: {type: bool, required: false}
Block:
  kind: union
  tag: type
  fields:
    text: {type: Text}
    image: {type: Image}
    tool_call: {type: ToolCall}
    tool_result: {type: ToolResult}
Content:
  kind: union
  untagged: true
  fields:
    text: {type: str}
    blocks: {type: "List[Block]"}
Role:
  kind: enum
  base: str
  fields: {USER: user, ASSISTANT: assistant}
Message:
  kind: struct
  fields:
    role: {type: Role}
    content: {type: Content}
    tokens: {type: int, required: false}
Log:
  kind: struct
  fields:
    messages: {type: "List[Message]"}
SCHEMA_VERSION: [1, 0]
