# yaml-language-server: $schema=params.schema.json
# The repository's own dataset. examples/demo/generate.py wrote its items, and simulated its
# training text, pilot replies and labels.
release:
  name: evalstrata-demo
  version: "1.0.0"
  date: "2027-01-02"
  reason: First release of the generated example. Its pilot and labels are simulated.
  parent: null

sources:
  generated:
    path: data/sources/generated.jsonl
    license: MIT
  submitted:
    path: data/sources/submitted.jsonl
    license: MIT

dedup:
  threshold: 0.8

contamination:
  corpus: data/corpora
  text_field: text

difficulty:
  signals:
    reasoning_steps: {cap: 4}
    hard_constraints: {cap: 3}
    distractor_count: {cap: 2}
    output_format: {points: {json: 1, table: 1}}
  levels: {easy: 3, medium: 6, hard: null}

sample:
  seed: 17
  size: 300
  levels: {easy: 1, medium: 1, hard: 1}
  balance: {task_type: equal, language: equal}
