# The USCensus experiment of "The effects of mismatched train and test data cleaning pipelines on regression
# models". docs/paper_mismatch.md says where to get the data, and sets the results beside the published ones.
checks:
  uscensus:
    mismatch:
      # Each model is at the middle of the grid that the authors searched.
      model: random_forest(n_estimators=400, min_samples_split=70, random_state=5)
      also:
        - gradient_boosting(n_estimators=700, min_samples_split=10, random_state=5)
        - xgboost(n_estimators=800, learning_rate=0.05, max_depth=4, random_state=5)
      data: mismatch/uscensus_raw.csv.gz
      target: Age
      drop: [Education-num]
      cleaners: [delete, mode, dummy]
      statistics: own
      clean_target: true
      plain_splits: true
      splits: 20
      test_share: 0.3
    quick:
      model: random_forest(n_estimators=100, min_samples_split=70, random_state=5)
      also: null
      splits: 2
