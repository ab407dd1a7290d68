//! What a caller asks for, and what a pass over the elements must keep to answer it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Max,
    Min,
    MaxAbs,
    Sum,
    Mean,
}

/// What is reduced. Match it without a wildcard, so that the compiler names every place that a new one must reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The element that comes first in an order. It has an index, and meeting an element twice changes nothing.
    Extreme(Extreme),
    /// The exact sum of the elements.
    Sum,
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
        }
    }

    /// Whether the result is divided by the number of its elements.
    pub const fn divides(self) -> bool {
        match self {
            Self::Mean => true,
            Self::Max | Self::Min | Self::MaxAbs | Self::Sum => false,
        }
    }

    /// Whether the op has a result over no elements.
    pub const fn allows_empty(self) -> bool {
        match self {
            Self::Sum => true,
            Self::Max | Self::Min | Self::MaxAbs | Self::Mean => false,
        }
    }
}

impl Reduction {
    /// Whether the result is one of the elements. It then has an index, and further copies of an element cannot
    /// change it.
    pub const fn selects(self) -> bool {
        match self {
            Self::Extreme(_) => true,
            Self::Sum => false,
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
        })
    }
}
