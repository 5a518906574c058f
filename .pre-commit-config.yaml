repos:
  - repo: local
    hooks:
      - id: lockstep
        name: schema and generated code are in lockstep
        entry: make check
        language: system
        pass_filenames: false
        always_run: true
