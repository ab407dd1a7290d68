//! One reduction, described in full but for its data.

use crate::abi;
use crate::buffer::Side;
use crate::call::Staged;
use crate::dtype::{self, Dtype};
use crate::mask::Mask;
use crate::region::{Layout, Shape};
use crate::settings::SETTINGS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Max = 1,
    Min,
    Sum,
    Mean,
    MaxAbs,
    Count,
    Variance,
    Stddev,
    SampleVariance,
    SampleStddev,
    SumSquares,
    Norm,
    Rms,
}

impl Op {
    pub const EXTREMES: [Self; 3] = [Self::Max, Self::Min, Self::MaxAbs];
    pub const VARIANCES: [Self; 4] = [Self::Variance, Self::Stddev, Self::SampleVariance, Self::SampleStddev];
    /// The ops that need the sum of the squares.
    pub const MOMENTS: [Self; 7] = [
        Self::Variance,
        Self::Stddev,
        Self::SampleVariance,
        Self::SampleStddev,
        Self::SumSquares,
        Self::Norm,
        Self::Rms,
    ];
    /// The ops that have a result over no elements.
    pub const TOTALS: [Self; 4] = [Self::Count, Self::Sum, Self::SumSquares, Self::Norm];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::EXTREMES.into_iter().chain([Self::Sum, Self::Mean, Self::Count]).chain(Self::MOMENTS)
    }

    pub fn is_extreme(self) -> bool {
        Self::EXTREMES.contains(&self)
    }

    pub fn is_moment(self) -> bool {
        Self::MOMENTS.contains(&self)
    }

    pub fn is_root(self) -> bool {
        matches!(self, Self::Stddev | Self::SampleStddev | Self::Norm | Self::Rms)
    }

    /// The types that it may write for such input.
    pub fn outputs(self, input: Dtype) -> &'static [Dtype] {
        if input.float().is_some() && self != Self::Count { &dtype::FLOATS } else { &dtype::ALL }
    }
}

/// A window's geometry along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub size: usize,
    pub stride: usize,
    pub before: usize,
    pub after: usize,
    pub dilation: usize,
}

impl Axis {
    pub const fn side_by_side(size: usize) -> Self {
        Self { size, stride: size, before: 0, after: 0, dilation: 1 }
    }

    pub const fn sliding(size: usize, pad: usize) -> Self {
        Self { size, stride: 1, before: pad, after: pad, dilation: 1 }
    }
}

/// What the padding holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border {
    /// An element's bits, or the default.
    Constant(Option<u64>),
    Replicate,
    Symmetric,
    Reflect101,
    Wrap,
}

impl Border {
    /// Those that repeat the matrix's own elements.
    pub const REPEATING: [Self; 4] = [Self::Replicate, Self::Symmetric, Self::Reflect101, Self::Wrap];

    fn raw(self) -> i32 {
        match self {
            Self::Constant(_) => abi::BORDER_CONSTANT,
            Self::Replicate => abi::BORDER_REPLICATE,
            Self::Symmetric => abi::BORDER_SYMMETRIC,
            Self::Reflect101 => abi::BORDER_REFLECT_101,
            Self::Wrap => abi::BORDER_WRAP,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub rows: Axis,
    pub cols: Axis,
    pub ceil: bool,
    pub count_padding: bool,
    pub border: Option<Border>,
}

impl Window {
    pub const fn new(rows: Axis, cols: Axis) -> Self {
        Self { rows, cols, ceil: false, count_padding: false, border: None }
    }

    /// Its `border_value` is still NULL.
    pub fn raw(self) -> abi::Window {
        let Self { rows, cols, ceil, count_padding, border } = self;
        abi::Window {
            rows: rows.size,
            cols: cols.size,
            stride_rows: rows.stride,
            stride_cols: cols.stride,
            pad_top: rows.before,
            pad_bottom: rows.after,
            pad_left: cols.before,
            pad_right: cols.after,
            dilation_rows: rows.dilation,
            dilation_cols: cols.dilation,
            flags: (u32::from(ceil) * abi::WINDOW_CEIL) | (u32::from(count_padding) * abi::WINDOW_COUNT_PADDING),
            border: border.map_or(0, Border::raw),
            ..Default::default()
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scope {
    Global,
    PerRow,
    PerCol,
    PerWindow(Window),
}

impl Scope {
    /// One of each kind.
    pub const EACH: [Self; 4] = [Self::Global, Self::PerRow, Self::PerCol, Self::tiles(2, 2)];

    pub const fn tiles(rows: usize, cols: usize) -> Self {
        Self::PerWindow(Window::new(Axis::side_by_side(rows), Axis::side_by_side(cols)))
    }

    /// Odd windows around every element.
    pub const fn centred(rows: usize, cols: usize) -> Self {
        Self::PerWindow(Window::new(Axis::sliding(rows, rows / 2), Axis::sliding(cols, cols / 2)))
    }

    pub const fn bordered(rows: Axis, cols: Axis, border: Border) -> Self {
        Self::PerWindow(Window { border: Some(border), ..Window::new(rows, cols) })
    }

    pub fn border(self) -> Option<Border> {
        if let Self::PerWindow(window) = self { window.border } else { None }
    }
}

/// How the input's counts and strides are put to the library.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    /// Zero wherever that means the right thing.
    Terse,
    Full,
    Literal,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub op: Op,
    pub scope: Scope,
    pub dtype: Dtype,
    pub shape: Shape,
    pub layout: Layout,
    pub spelling: Spelling,
    pub skip_nan: bool,
    pub mask: Option<Mask>,
    /// An element's bits.
    pub nodata: Option<u64>,
    /// Only accumulators heed it.
    pub keep_squares: bool,
    /// `None` asks for indices alone.
    pub output: Option<Dtype>,
    pub indices: bool,
    pub min_count: u64,
    /// Bits of the output type.
    pub fill: Option<u64>,
    /// Elements between one row of values and the next.
    pub output_gap: usize,
    pub output_flipped: bool,
    /// Guard elements before and after each output.
    pub output_margins: [usize; 2],
    /// Where the values and the indices go.
    pub output_sides: [Side; 2],
    pub threads: u32,
}

/// Packed. Either list is empty if it was not asked for.
#[derive(Debug, PartialEq)]
pub struct Results {
    pub values: Vec<u64>,
    pub indices: Vec<i64>,
}

impl Case {
    /// One packed matrix, with results of its own type, and indices where they are allowed.
    pub fn new(op: Op, scope: Scope, dtype: Dtype, rows: usize, cols: usize) -> Self {
        Self::batched(op, scope, dtype, [1, rows, cols, 1])
    }

    pub fn batched(op: Op, scope: Scope, dtype: Dtype, shape: Shape) -> Self {
        Self {
            op,
            scope,
            dtype,
            shape,
            layout: Layout::packed(shape),
            spelling: Spelling::Terse,
            skip_nan: false,
            mask: None,
            nodata: None,
            keep_squares: false,
            output: Some(dtype),
            indices: op.is_extreme() && scope.border().is_none(),
            min_count: 0,
            fill: None,
            output_gap: 0,
            output_flipped: false,
            output_margins: Layout::MARGINS,
            output_sides: [SETTINGS.target.input_side(); 2],
            threads: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The most positions in one result that are not empty padding.
    pub fn per_result(&self) -> usize {
        let [_, rows, cols, _] = self.shape;
        match self.scope {
            Scope::Global => rows * cols,
            Scope::PerRow => cols,
            Scope::PerCol => rows,
            Scope::PerWindow(window) if window.border.is_some() => window.rows.size * window.cols.size,
            Scope::PerWindow(window) => window.rows.size.min(rows) * window.cols.size.min(cols),
        }
    }

    /// Runs the case on `elements`, packed as its shape, and holds the results against the oracle.
    #[track_caller]
    pub fn check(&self, elements: &[u64]) -> Results {
        Staged::new(self, elements).run()
    }
}
