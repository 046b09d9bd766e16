name: tickets
dataset: { path: tickets.csv, group: phrasing_id }
taskTemplate: |-
  Classify the support message as billing, shipping, returns, account or sales. Reply with one word.

  Message: {{text}}
maxTokens: 8
verifier:
  type: composite
  rules:
    - { type: one_of, values: [billing, shipping, returns, account, sales] }
    - { type: equals, fieldRef: team }
