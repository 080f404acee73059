# The manual as a site: python -m zensical build --strict
site_name: rsma-gym
site_description: Gymnasium environments for rate-splitting radio and 360° video streaming
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: "*.py"
theme:
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
extra_css: [site.css]
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
  - docs.mathml:MathML
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            show_symbol_type_heading: true
            show_labels: false
            show_overloads: false
            members_order: source
            filters: ["!^_"]
nav:
  - Overview: index.md
  - tutorial.md
  - Problems: [precoding.md, streaming.md, surface.md, beamforming.md, scheduling.md, ladder.md, radio.md, places.md, multi-agent.md]
  - Agents: [agents.md, precoding-agents.md, streaming-agents.md, surface-agents.md, beamforming-agents.md, scheduling-agents.md, ladder-agents.md]
  - Reinforcement learning: [rl.md, learners.md, wrappers.md, libraries.md]
  - Experiments: [experiments.md, tables.md, benchmark.md]
  - Results: [results.md, reproduce.md]
  - How to: [own-paper.md, own-data.md, own-channel.md, own-objective.md, own-family.md]
  - Reference: [glossary.md, file-formats.md, api.md, speed.md, architecture.md]
