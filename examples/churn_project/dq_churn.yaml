# yaml-language-server: $schema=../../suites/suite.schema.json
defaults:
  model: model.pkl
  data: holdout.csv
  target: churned

quick:
  mechanisms: [mcar]
  repeats: 3

checks:
  no_worse_than_accepted:
    audit:
      snapshot: snapshots/churn.json

  gaps_stay_above_the_floor:
    audit:
      corruptions: [missing]
      column_budgets: {charge: 15%}
      at_least: {mcc: 0.55}
