- id: pt2gen-check
  name: schema and generated code are in lockstep
  entry: pt2gen check
  language: python
  pass_filenames: false
  always_run: true
