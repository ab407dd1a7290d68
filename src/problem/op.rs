//! What a caller asks for, and what a pass over the elements must keep to answer it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Max,
    Min,
    MaxAbs,
    Sum,
    Mean,
    Count,
    Variance,
    Stddev,
    SampleVariance,
    SampleStddev,
    SumSquares,
    Norm,
    Rms,
}

/// What is reduced. Match it without a wildcard, so that the compiler names every place that a new one must reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The element that comes first in an order. It has an index, and meeting an element twice changes nothing.
    Extreme(Extreme),
    /// The exact sum of the elements.
    Sum,
    /// The number of the values, their exact sum, and that of their squares. These serve every op built on sums.
    Moments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Max,
    Min,
    MaxAbs,
}

impl Op {
    pub const fn reduction(self) -> Reduction {
        match self {
            Self::Max => Reduction::Extreme(Extreme::Max),
            Self::Min => Reduction::Extreme(Extreme::Min),
            Self::MaxAbs => Reduction::Extreme(Extreme::MaxAbs),
            Self::Sum | Self::Mean => Reduction::Sum,
            Self::Count | Self::SumSquares | Self::Norm | Self::Rms => Reduction::Moments,
            Self::Variance | Self::Stddev | Self::SampleVariance | Self::SampleStddev => Reduction::Moments,
        }
    }

    /// Whether the result is divided by the number of its elements.
    pub const fn divides(self) -> bool {
        match self {
            Self::Mean | Self::Rms | Self::Variance | Self::Stddev | Self::SampleVariance | Self::SampleStddev => true,
            Self::Max | Self::Min | Self::MaxAbs | Self::Sum | Self::Count | Self::SumSquares | Self::Norm => false,
        }
    }

    /// Whether the op has a result over no elements.
    pub const fn allows_empty(self) -> bool {
        self.least_positions() == 0
    }

    /// Over fewer values, with any counted padding, the op is undefined.
    pub const fn least_positions(self) -> u64 {
        match self {
            Self::Count | Self::Sum | Self::SumSquares | Self::Norm => 0,
            Self::Max | Self::Min | Self::MaxAbs | Self::Mean | Self::Rms | Self::Variance | Self::Stddev => 1,
            Self::SampleVariance | Self::SampleStddev => 2,
        }
    }

    /// Whether the op needs the sum of the squares.
    pub const fn uses_squares(self) -> bool {
        match self {
            Self::SumSquares | Self::Norm | Self::Rms => true,
            Self::Variance | Self::Stddev | Self::SampleVariance | Self::SampleStddev => true,
            Self::Max | Self::Min | Self::MaxAbs | Self::Sum | Self::Mean | Self::Count => false,
        }
    }

    /// Whether the op ends with a square root.
    pub const fn takes_root(self) -> bool {
        match self {
            Self::Stddev | Self::SampleStddev | Self::Norm | Self::Rms => true,
            Self::Variance | Self::SampleVariance | Self::SumSquares => false,
            Self::Max | Self::Min | Self::MaxAbs | Self::Sum | Self::Mean | Self::Count => false,
        }
    }
}

impl Reduction {
    /// Whether the result is one of the elements. It then has an index, and further copies of an element cannot
    /// change it.
    pub const fn selects(self) -> bool {
        match self {
            Self::Extreme(_) => true,
            Self::Sum | Self::Moments => false,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Max => "max",
            Self::Min => "min",
            Self::MaxAbs => "max-abs",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Count => "count",
            Self::Variance => "variance",
            Self::Stddev => "deviation",
            Self::SampleVariance => "sample variance",
            Self::SampleStddev => "sample deviation",
            Self::SumSquares => "sum of squares",
            Self::Norm => "norm",
            Self::Rms => "root mean square",
        })
    }
}
