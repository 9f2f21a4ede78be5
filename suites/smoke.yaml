# Does the system survive what every feed does sooner or later? It takes seconds.
checks:
  smoke:
    audit:
      corruptions: [missing, unseen_level, column_dropped, column_added, columns_reordered]
      mechanisms: [mcar]
      rates: [10%, 100%]
      repeats: 3
