//! The traversals and passes of `kernels/`, and the ways through each.

use strum::{Display, EnumIter, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Traversal {
    Contiguous,
    Interleaved,
    Serial,
    ShortRows,
    Pooling,
    StackedPooling,
    Stencil,
    Sliding,
    Filter,
    SlidingSums,
    Accumulate,
    Merge,
    Exact,
    Transpose,
    Gather,
}

/// A way through a traversal. The log names it, and the tests must reach each.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Branch {
    /// `contiguous` reads from the start of a cache line, from that of a chunk, or an element at a time.
    Lines,
    Chunks,
    Strided,
    /// `interleaved` and `pooling` load aligned chunks, or shift words into place.
    Aligned,
    Shifted,
    /// The same, where a chunk of `interleaved` holds several taps.
    Wrapped,
    WrappedShifted,
    /// The same, where `pooling` merges neighbouring columns in registers.
    Folded,
    FoldedShifted,
    /// The same, for a stack of lines.
    Stacked,
    StackedShifted,
    /// A thread of `short_rows` takes a row in each turn, a share of one, several tiny ones, or some results of
    /// rows that have several.
    Turns,
    Shared,
    Tiny,
    Several,
    /// The forms of `stencil`, with the window's size and its step.
    Elements2By2,
    Elements3By1,
    Elements3By2,
    Elements3By3,
    Channels2By2,
    Channels3By2,
    Run2By2,
    Run3By2,
    Centred3,
    /// `sliding` merges a window's columns one by one, by runs, or by runs around a middle that a table holds.
    Neighbours,
    Runs,
    Gap,
    /// It makes a table of groups of positions, or of whole ranges.
    Totals,
    Ranges,
    /// `filter` keeps its rows in shared memory until they leave the window, or reads them again.
    Delayed,
    Reread,
    /// A tile of `sliding_sums` is a strip, one with a `Gap`, several whole matrices, or a stretch of a line.
    Strips,
    Maps,
    Line,
    /// `accumulate` and `serial` read vectors, or elements. For some counts, `serial` reads nothing. `gather`
    /// reads elements.
    Vectors,
    Elements,
    Unread,
    /// All that `merge` does.
    Partials,
    /// `exact` redoes unsettled results, or adds to running sums.
    Unsettled,
    Running,
    /// All that `transpose` does.
    Tiles,
}

impl Traversal {
    /// Within `kernels/`.
    pub const fn source(self) -> &'static str {
        match self {
            Self::Contiguous => "traversals/contiguous.cu",
            Self::Interleaved => "traversals/interleaved.cu",
            Self::Serial => "traversals/serial.cu",
            Self::ShortRows => "traversals/short_rows.cu",
            Self::Pooling | Self::StackedPooling => "traversals/pooling.cu",
            Self::Stencil => "traversals/stencil.cu",
            Self::Sliding => "traversals/sliding.cu",
            Self::Filter => "traversals/filter.cu",
            Self::SlidingSums => "traversals/sliding_sums.cu",
            Self::Accumulate => "traversals/accumulate.cu",
            Self::Merge => "passes/merge.cu",
            Self::Exact => "passes/exact.cu",
            Self::Transpose => "passes/transpose.cu",
            Self::Gather => "passes/gather.cu",
        }
    }

    pub const fn branches(self) -> &'static [Branch] {
        use Branch::*;
        match self {
            Self::Contiguous => &[Lines, Chunks, Strided],
            Self::Interleaved => &[Aligned, Shifted, Wrapped, WrappedShifted],
            Self::Serial => &[Vectors, Elements, Unread],
            Self::ShortRows => &[Turns, Shared, Tiny, Several],
            Self::Pooling => &[Aligned, Shifted, Folded, FoldedShifted],
            Self::StackedPooling => &[Stacked, StackedShifted],
            Self::Stencil => &[
                Elements2By2,
                Elements3By1,
                Elements3By2,
                Elements3By3,
                Channels2By2,
                Channels3By2,
                Run2By2,
                Run3By2,
                Centred3,
            ],
            Self::Sliding => &[Neighbours, Runs, Gap, Totals, Ranges],
            Self::Filter => &[Delayed, Reread],
            Self::SlidingSums => &[Gap, Strips, Maps, Line],
            Self::Accumulate => &[Vectors, Elements],
            Self::Merge => &[Partials],
            Self::Exact => &[Unsettled, Running],
            Self::Transpose => &[Tiles],
            Self::Gather => &[Elements],
        }
    }
}
