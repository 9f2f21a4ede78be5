# The experiments of "Effect of Missing Data Types and Imputation Methods on Supervised Classifiers".
# docs/papers.md says where to get the data, and sets the results beside the published ones.
checks:
  iris:
    study: &protocol
      data: classifiers/iris.csv
      target: class
      model: decision_tree
      # The authors put Gaussians on their one-hot columns too.
      also: [svm, naive_bayes(all_gaussian=True), lda, random_forest]
      # The paper gives neither its split nor its rule for MNAR, and appears to strike every row.
      test_share: 0.3
      plain_splits: true
      strike: both
      safety: 0
      mechanisms: [mcar, mnar]
      column_shares: [1]
      ranking: permutation
      rates: [0.1, 0.2, 0.3, 0.4, 0.5]
      treatments: [knn=5, mean]
      repeats: 3
    quick: &smaller
      max_rows: 1500
      rates: [0.1, 0.5]
      repeats: 2
  car:
    study: {<<: *protocol, data: classifiers/car.csv, target: class}
    quick: *smaller
  bank:
    study: {<<: *protocol, data: classifiers/bank.csv, target: y}
    quick: *smaller
  nursery:
    study: {<<: *protocol, data: classifiers/nursery.csv.gz, target: class}
    quick: *smaller
  dry_beans:
    study: {<<: *protocol, data: classifiers/dry_bean.csv.gz, target: Class}
    quick: *smaller
  churners:
    study:
      <<: *protocol
      data: classifiers/BankChurners.csv.gz
      target: Attrition_Flag
      # An id, and two columns that give the target away.
      drop:
        - CLIENTNUM
        - Naive_Bayes_Classifier_Attrition_Flag_Card_Category_Contacts_Count_12_mon_Dependent_count_Education_Level_Months_Inactive_12_mon_1
        - Naive_Bayes_Classifier_Attrition_Flag_Card_Category_Contacts_Count_12_mon_Dependent_count_Education_Level_Months_Inactive_12_mon_2
    quick: *smaller
