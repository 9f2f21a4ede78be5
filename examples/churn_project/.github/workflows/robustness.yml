name: robustness
on: [push, pull_request]
permissions:
  contents: read

jobs:
  robustness:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install pytest "$DQTEST"
        env:
          DQTEST: ${{ vars.DQTEST }} # the path or URL of dqtest's wheel or repository
      - name: Train
        run: python train.py
      - name: Check
        run: pytest --dq-out dqtest-report --junitxml junit.xml
      - name: Summarise
        if: ${{ !cancelled() }}
        run: cat dqtest-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: robustness
          path: |
            dqtest-report
            junit.xml
