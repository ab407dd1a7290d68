//! Exact max, min, sum and mean of a matrix, for C and C++ programs.
