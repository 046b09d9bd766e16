"""Fits scikit-learn's logistic regression to the rows in a folder, and prints its accuracy and CPU time."""
import json
import sys
import time

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

folder, fitted, freedom = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
values = np.fromfile(f"{folder}/values", "float32")
columns, starts, keys = (np.fromfile(f"{folder}/{name}", "int32") for name in ("columns", "starts", "keys"))
rows = csr_matrix((values, columns, starts))
if rows.nnz == rows.shape[0] * rows.shape[1]:
    rows = rows.toarray()
training = rows[:fitted]

started = time.process_time()
# The rows already hold a constant for the bias.
model = LogisticRegression(C=freedom, fit_intercept=False, max_iter=1000).fit(training, keys[:fitted])
seconds = time.process_time() - started
print(json.dumps({"accuracy": model.score(rows[fitted:], keys[fitted:]), "seconds": seconds}))
