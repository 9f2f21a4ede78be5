# Gaps in one column or in many, whichever rows they strike.
checks:
  missing_data:
    audit:
      corruptions: [missing, none, scattered_gaps]
      # At the gate rate, scattered gaps strike that share of each of many columns.
      corruption_budgets: {scattered_gaps: 20%}
    quick:
      mechanisms: [mcar, mnar]
      rates: [10%, 100%]
      repeats: 3
