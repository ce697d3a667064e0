site_name: sapwood
site_dir: build/site
theme: {name: readthedocs, highlightjs: false}
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Contents: index.md
  - Start:
      - tutorial.md
      - worked-example.md
      - scikit-learn.md
      - weka-and-rpart.md
  - Guides:
      - large-tables.md
      - self-tuning.md
      - splits.md
      - pruning.md
      - scores.md
      - explanations.md
      - quantiles.md
      - rules.md
      - pictures.md
      - exports.md
      - incremental.md
      - dask.md
      - backend.md
  - Reference:
      - api.md
      - reference.md
      - cli.md
      - files.md
      - algorithms.md
      - performance.md
      - limits.md
      - format.md
      - architecture.md
