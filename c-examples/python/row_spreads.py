"""The spread of each row of a NumPy array. The second row is the first on a level whose squares no float32 holds."""

from pathlib import Path

import matreduce
import numpy as np

OPS = {
    "count": matreduce.COUNT,
    "variance": matreduce.VARIANCE,
    "deviation": matreduce.STDDEV,
    "sample variance": matreduce.SAMPLE_VARIANCE,
    "sample deviation": matreduce.SAMPLE_STDDEV,
    "sum of squares": matreduce.SUM_SQUARES,
    "norm": matreduce.NORM,
    "root mean square": matreduce.RMS,
}
library = matreduce.Library(Path(__file__).absolute().with_name("libmatreduce.so.0"))

row = np.array([2, 4, 4, 4, 5, 5, 7, 9], np.float32)
matrix, values = np.stack([row, row + 1_000_000]), np.empty(2, np.float64)
for name, op in OPS.items():
    library.per_row(op, matrix, values)
    print(f"{name}: {values.tolist()}")
