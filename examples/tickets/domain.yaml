name: tickets
dataset: { path: tickets.csv }
taskTemplate: |-
  Which team should handle this support message: billing, shipping, returns, account or sales? Answer with the team name only.

  Message: {{text}}
maxTokens: 8
verifier:
  type: composite
  rules:
    - { type: one_of, values: [billing, shipping, returns, account, sales] }
    - { type: equals, fieldRef: team }
