# The experiments of "Missing Data Analysis in Regression". In full they take about a million fits.
# docs/papers.md says where to get the data, and sets the results beside the published ones.
checks:
  abalone:
    study: &protocol
      data: regression/abalone.csv
      target: rings
      task: regression
      model: decision_tree
      # Ten trees were scikit-learn's default in the release that the authors used.
      also: [random_forest(n_estimators=10), adaboost, knn, linear_svr, mlp(early_stopping=True)]
      metric: mape
      test_share: 0.4
      plain_splits: true
      tune: 20
      ranking: leave_out
      safety: 0.1
      mechanisms: [mcar, mnar_centre]
      column_shares: [0.05, 0.1, 0.25, 0.5, 0.75]
      rates: [0.05, 0.1, 0.25, 0.5]
      treatments: [discard_rows, discard_columns, naive, knn_complete, mice=100, softimpute]
      repeats: 100
    quick: &smaller
      max_rows: 2000
      tune: 0
      column_shares: [0.1, 0.25, 0.75]
      rates: [0.1, 0.5]
      repeats: 1
  airfoil:
    study: {<<: *protocol, data: regression/airfoil.csv, target: sound_pressure_level}
    quick: *smaller
  bike:
    study: {<<: *protocol, data: regression/hour.csv.gz, target: cnt, drop: [instant, dteday, casual, registered]}
    quick: *smaller
  california:
    study: {<<: *protocol, data: regression/california.csv, target: MedianHouseValue}
    quick: *smaller
  # The target is 0 in some rows, where MAPE is undefined.
  compactiv:
    study: {<<: *protocol, data: regression/compactiv.csv, target: usr, metric: mae}
    quick: *smaller
  mortgage:
    study: {<<: *protocol, data: regression/mortgage.csv, target: 30Y-CMortgageRate}
    quick: *smaller
  wankara:
    study: {<<: *protocol, data: regression/wankara.csv, target: Mean_temperature}
    quick: *smaller
  wine:
    study: {<<: *protocol, data: regression/winequality-red.csv, target: quality}
    quick: *smaller

  # NR against the Importance Ratio.
  importance:
    study:
      <<: *protocol
      data: synthetic(first=1.25)
      also_data: [
        synthetic(first=1.5), synthetic(first=1.75), synthetic(first=2), synthetic(first=2.25), synthetic(first=2.5),
        synthetic(first=2.75), synthetic(first=3), synthetic(first=3.25), synthetic(first=3.5), synthetic(first=3.75),
        synthetic(first=4), synthetic(first=4.25), synthetic(first=4.5), synthetic(first=4.75), synthetic(first=5),
        synthetic(first=5.25), synthetic(first=5.5), synthetic(first=5.75), synthetic(first=6), synthetic(first=6.25),
        synthetic(first=6.5), synthetic(first=6.75), synthetic(first=7), synthetic(first=7.25), synthetic(first=7.5),
        synthetic(first=7.75), synthetic(first=8), synthetic(first=8.25), synthetic(first=8.5), synthetic(first=8.75),
        synthetic(first=9), synthetic(first=9.25), synthetic(first=9.5), synthetic(first=9.75), synthetic(first=10)
      ]
      target: y
      mechanisms: [mcar]
      column_shares: [0.25]
    quick: &synthetic
      also: [linear_svr]
      tune: 0
      rates: [0.25]
      repeats: 1

  # Discarding rows, as more columns have gaps and their share stays the same.
  more_columns:
    study:
      <<: *protocol
      data: synthetic(columns=4)
      also_data: [
        synthetic(columns=8), synthetic(columns=12), synthetic(columns=16), synthetic(columns=24),
        synthetic(columns=32), synthetic(columns=40)
      ]
      target: y
      mechanisms: [mcar]
      column_shares: [0.25]
      rates: [0.2]
    quick: {<<: *synthetic, rates: [0.2]}

  # Naive against neighbour imputation, for a tree on a discrete column. The paper gives no rate.
  discrete:
    study:
      <<: *protocol
      data: synthetic(rows=1000, columns=4, first=10, discrete=True)
      also_data:
        - synthetic(rows=2000, columns=4, first=10, discrete=True)
        - synthetic(rows=10000, columns=4, first=10, discrete=True)
        - synthetic(rows=1000, columns=6, first=10, discrete=True)
        - synthetic(rows=2000, columns=6, first=10, discrete=True)
        - synthetic(rows=10000, columns=6, first=10, discrete=True)
        - synthetic(rows=1000, columns=10, first=10, discrete=True)
        - synthetic(rows=2000, columns=10, first=10, discrete=True)
        - synthetic(rows=10000, columns=10, first=10, discrete=True)
      target: y
      also: [linear_svr]
      mechanisms: [mcar]
      column_shares: [0.1]
      rates: [0.5]
      treatments: [naive, knn_complete]
    quick: {tune: 0, repeats: 1}
