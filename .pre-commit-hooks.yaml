- id: pt2gen-check
  name: schema and generated code are in lockstep
  entry: codegen/standalone.py check
  language: script
  pass_filenames: false
  always_run: true
