checks:
  gaps_in_age_are_tolerated:
    audit:
      model: ../dqtest-demo/synthetic_churn.pkl
      data: ../dqtest-demo/synthetic_churn.csv
      columns: [age]
      corruptions: [missing, none]
  rare_unit_errors_are_tolerated:
    audit:
      model: ../dqtest-demo/synthetic_churn.pkl
      data: ../dqtest-demo/synthetic_churn.csv
      columns: [monthly_charge]
      corruptions: [unit_scale=100]
      gate_rate: 0.01
