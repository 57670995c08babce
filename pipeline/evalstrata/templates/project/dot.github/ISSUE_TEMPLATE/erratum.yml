name: Erratum · 勘误
description: Report a wrong, stale or unclear item. 报告答案有误、已经过时或表述不清的题目。
title: "Erratum: "
labels: [erratum]
body:
  - type: markdown
    attributes:
      value: >-
        One item to a report, please. Name it by its id and do not paste its text or its key:
        public issues end up in training data.
        每次只报告一道题。请写题目 id，不要粘贴题目或答案原文，公开的 issue 会进入训练数据。
  - type: input
    id: item
    attributes:
      label: Item id · 题目 id
      placeholder: source/0042
    validations:
      required: true
  - type: input
    id: version
    attributes:
      label: Version · 版本
      description: As in the release's manifest.json. 见发布目录中的 manifest.json。
      placeholder: 1.0.0
    validations:
      required: true
  - type: dropdown
    id: finding
    attributes:
      label: What is wrong? · 问题类型
      options:
        - The key is wrong · 答案有误
        - The key is out of date · 答案已过时
        - The question is ambiguous or incomplete · 题目有歧义或不完整
        - A right reply is scored as wrong, or the reverse · 判分有误
        - The item has leaked · 题目已泄露
        - Something else · 其他
    validations:
      required: true
  - type: textarea
    id: evidence
    attributes:
      label: How do you know? · 依据
      description: >-
        Your reasoning or a source. That a model disagrees is not enough.
        请给出推理过程或出处；仅凭模型答案不同不足以说明问题。
    validations:
      required: true
  - type: input
    id: since
    attributes:
      label: If out of date, since when? · 如已过时，从何时起
      placeholder: "2027-01-31"
