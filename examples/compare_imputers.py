"""Which imputer keeps a model useful when measurements go missing?

It uses the Breast Cancer Wisconsin data that comes with scikit-learn.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dqtest

train, test = train_test_split(load_breast_cancer(as_frame=True).frame, test_size=0.5, random_state=0)
imputers = {"zero": SimpleImputer(strategy="constant"), "mean": SimpleImputer(), "neighbours": KNNImputer()}

for name, imputer in imputers.items():
    model = make_pipeline(imputer, StandardScaler(), LogisticRegression())
    model.fit(train.drop(columns="target"), train["target"])
    report = dqtest.audit(model, test, corruptions=["scattered_gaps=1"], rates=[0.1, 0.25, 0.5])
    print(f"\nFilling with {name}: {report.verdict}")
    print(report.to_frame()[["rate", "mcc", "loss", "loss_low", "loss_high"]].round(3).to_string(index=False))
