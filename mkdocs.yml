site_name: handful
site_description: A text classifier you can trust from a handful of labels, on a laptop.
hooks: [scripts/manual.py]
watch: [README.md, src]

theme:
  name: readthedocs
  highlightjs: false  # which would come from the internet

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            inherited_members: true
            merge_init_into_class: true
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true

validation:
  anchors: warn

not_in_nav: |
  /examples/
  /studies/

nav:
  - Start:
      - README.md
      - docs/installing.md
      - Tutorial: docs/tutorial.md
      - docs/ideas.md
  - Guide:
      - docs/codebook.md
      - docs/files.md
      - docs/selecting.md
      - docs/labelling.md
      - docs/audits.md
      - docs/reporting.md
      - docs/novelty.md
      - docs/explanations.md
      - docs/llm.md
      - docs/several-labels.md
      - docs/tasks.md
      - docs/recipes.md
      - docs/quality.md
      - docs/python.md
      - docs/deployment.md
      - docs/sharing.md
  - Reference:
      - docs/commands.md
      - Every flag: reference/flags.md
      - Python's names: reference/python.md
      - docs/model-folder.md
  - Evidence:
      - docs/benchmarks.md
      - docs/data.md
      - docs/methods.md
      - docs/claims.md
      - docs/studies.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
