# The hooks call the tools of the active venv, so their versions stand only in the lint extra of pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, markdown]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: \.py$|^pyproject\.toml$
        pass_filenames: false
      - id: lint-imports
        name: import contracts
        entry: lint-imports
        language: system
        files: \.py$|^pyproject\.toml$
        pass_filenames: false
