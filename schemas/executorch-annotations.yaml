# Docs for the types of ExecuTorch's schema that generated/_pt2delegates holds.
CompileSpec:
  doc: One option that a backend was given when it compiled a part of the program.
DelegateScratchSpec:
  doc: Working memory that a delegate asks for.
LoweredBackendModule:
  doc: A part of the program that a backend compiled, with the program that it came from.
