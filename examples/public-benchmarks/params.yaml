# yaml-language-server: $schema=params.schema.json
release:
  name: public-benchmarks
  version: "1.0.0"
  date: "2027-01-02"
  reason: One stratified set drawn from seven public benchmarks.

sources:
  gsm8k:
    path: data/sources/gsm8k/test_with_ids.jsonl
    license: MIT
    fields:
      prompt: question
      answer: {from: answer, pattern: '####\s*(.+)'}
      solution: answer
    set: {task_type: math, domain: word problems, scorer: number}
  cruxeval:
    path: data/sources/cruxeval/cruxeval.jsonl
    license: MIT
    fields:
      prompt: {template: "{code}\n\nWhat does f({input}) return?"}
      answer: output
    set: {task_type: code, domain: python, language: en, scorer: literal}
  mmlu_redux:
    path: data/sources/mmlu_redux/items.jsonl
    license: CC-BY-4.0
    fields: {prompt: question, domain: subject}
    set: {task_type: knowledge, language: en}
  halluqa:
    path: data/sources/halluqa/HalluQA_mc.json
    license: Apache-2.0
    fields:
      id: question_id
      prompt: {from: question, pattern: '(?s)^Question: (.+)'}
      answer: {from: answer, pattern: '^Answer: (.+)'}
    options_in_prompt: true
    set: {task_type: truthfulness}
  cmath:
    path: data/sources/cmath/cmath_dev.jsonl
    license: CC-BY-4.0
    fields: {prompt: input, answer: golden, reasoning_steps: reasoning_step}
    set: {task_type: math, domain: word problems, scorer: number}
  ifeval:
    path: data/sources/ifeval/input_data.jsonl
    license: CC-BY-4.0
    fields:
      # Its keys are numbers, like HalluQA's ids, by which HalluQA's results name their items.
      id: {template: "key-{key}"}
      hard_constraints: instruction_id_list
    set: {task_type: instruction_following, scorer: imported}
  agieval:
    path: data/sources/agieval/*.jsonl
    license: MIT
    fields:
      prompt: question
      context: passage
      choices: options
      answer: [label, answer]
      domain: $file
    set: {task_type: exam}

difficulty:
  # These benchmarks each vary one signal, so their scores stay below the usual cut points.
  levels: {easy: 2, medium: 4, hard: null}
  signals:
    reasoning_steps: {cap: 6}
    hard_constraints: {cap: 3}
    distractor_count: {cap: 2}
    output_format: {points: {json: 1, table: 1}}
  rules:
    instruction_following:
      levels: {easy: 1, medium: 2, hard: null}

sample:
  seed: 17
  size: 600
  levels: {easy: 1, medium: 1, hard: 1, unrated: 2}
  balance: {task_type: proportional}
