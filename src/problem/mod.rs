//! What is asked, checked once. Plain data: nothing here reads or writes the caller's memory.

mod axis;
mod bundle;
mod dtype;
mod finishing;
mod footprint;
mod frame;
mod input;
mod limit;
mod map;
mod normalise;
mod op;
mod output;
mod part;
mod phases;
mod piece;
mod sieve;
mod statistics;
mod window;

use std::fmt;
use std::ops::Range;

pub use axis::{Axis, Taps};
pub use bundle::{Bundle, Follower, MOST_OPS, OwnedBundle};
pub use dtype::{Dtype, Encoding};
pub use input::{Input, Layout};
#[cfg(test)]
pub use map::Location;
pub use map::{Border, Map, MapAxis};
pub use op::{Extreme, Op, Reduction};
pub use output::Output;
pub use part::{ACCUMULATOR_BYTES, Part, Placement};
pub use sieve::{Missing, Sieve};
pub use statistics::{Problems, about_output};
pub use window::{Window, WindowAxis};

use crate::error::{Result, ensure, error};
use footprint::Footprint;

/// Counts and extents stay below this, so that they fit an `isize`.
const LIMIT: usize = 1 << 63;

/// The index in [`Problem::axes`] of a kept axis that runs faster than the others, such as channels.
pub const CHANNELS: usize = 0;
/// That of the faster of the two axes that may reduce.
pub const INNER: usize = 1;
/// That of the slower of the two axes that may reduce.
pub const OUTER: usize = 2;
/// That of a further kept axis.
pub const BATCH: usize = 3;

/// Which elements of a matrix make one result.
#[derive(Clone, Copy, Debug)]
pub enum Scope {
    Global,
    PerRow,
    PerCol,
    PerWindow(Window),
}

/// A checked reduction with at least one result, and at most 2^47 elements in a sum.
///
/// Addresses are integers, since they may be a GPU's. The element at the positions `p` lies at
/// `data + Σ p[a] * axes[a].stride` and has the index `first_index + Σ p[a] * axes[a].index_weight`. Result `r` goes to
/// `values + Σ r[a] * axes[a].values_stride`.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub op: Op,
    /// Never set for integers, or beside a sieve.
    pub skip_nan: bool,
    /// With one, a back end counts each result's values, and addresses may be those of its [`Map`].
    pub sieve: Option<Sieve>,
    /// It is heeded only beside a sieve. Otherwise a result that is undefined is NaN, or 0 in an integer type.
    pub missing: Missing,
    pub dtype: Dtype,
    /// The input's type where only indices are wanted.
    pub output_dtype: Dtype,
    pub data: usize,
    pub values: Option<usize>,
    pub indices: Option<usize>,
    pub first_index: i64,
    /// [`CHANNELS`], [`INNER`], [`OUTER`] and [`BATCH`]: the caller's channels, columns, rows and batch, until
    /// [`Problem::normalised`] sorts them.
    pub axes: [Axis; 4],
}

impl Problem {
    /// `None` where the call is valid and has no results to write.
    pub fn new(op: Op, skip_nan: bool, input: &Input, scope: &Scope, output: &Output) -> Result<Option<Self>> {
        let mut copy = None;
        Self::with(op, skip_nan, input, scope, output, |problem| {
            copy = Some(*problem);
            Ok(())
        })
        .and(Ok(copy))
    }

    /// As [`Self::new`], but lends the problem to `work`. It is built in place, since moving it would be much of a
    /// small call's time.
    #[inline(always)]
    pub fn with(
        op: Op,
        skip_nan: bool,
        input: &Input,
        scope: &Scope,
        output: &Output,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let mut problem = Self {
            op,
            skip_nan: skip_nan && input.dtype.is_float(),
            sieve: None,
            missing: output.missing,
            dtype: input.dtype,
            output_dtype: input.dtype,
            data: input.data,
            values: output.values,
            indices: output.indices,
            first_index: 0,
            axes: input.axes(),
        };
        if problem.complete(input, scope, output)? { work(&problem) } else { Ok(()) }
    }

    /// Gives kept axes their windows and their results, and checks the whole. Returns whether there are results.
    #[inline(never)]
    fn complete(&mut self, input: &Input, scope: &Scope, output: &Output) -> Result<bool> {
        let (op, Layout { rows, cols, .. }, [_, inner, outer, _]) = (self.op, input.layout, &mut self.axes);
        let make_whole = |axis: &mut Axis| (axis.size, axis.results) = (axis.len, 1);
        let window = if let Scope::PerWindow(window) = scope { Some(window) } else { None };
        (inner.index_weight, outer.index_weight) = match scope {
            Scope::Global => {
                make_whole(inner);
                make_whole(outer);
                (1, cols as i64)
            }
            Scope::PerRow => {
                make_whole(inner);
                (1, 0)
            }
            Scope::PerCol => {
                make_whole(outer);
                (0, 1)
            }
            Scope::PerWindow(window) => {
                (*outer, *inner) = window.over(*outer, *inner, op.divides())?;
                if let (Some(_), Some(indices)) = (window.border, output.indices) {
                    return Err(error!(
                        Argument,
                        "output.indices is {indices:#x}, but must be NULL with window.border"
                    ));
                }
                (1, cols as i64)
            }
        };

        self.output_dtype = output.checked_dtype(op, input.dtype)?;
        if output.place_results(self.output_dtype, &mut self.axes, format_args!("{}{scope}", input.layout))? == 0 {
            return Ok(false);
        }
        if output.missing != Missing::default() || input.needs_sieve(window) {
            self.sift(input, window)?;
        }
        ensure!(
            self.has_elements() || op.allows_empty() || self.missing.fill.is_some(),
            Empty,
            "input.rows is {rows} and input.cols is {cols}, but a {op} needs at least one element, or output.fill"
        );
        self.check_buffers()?;
        if !op.reduction().selects() {
            limit::check_sum(&self.axes[OUTER], &self.axes[INNER])?;
        }
        Ok(true)
    }

    /// Out of line, so that a call without a sieve needs no room for one.
    #[inline(never)]
    fn sift(&mut self, input: &Input, window: Option<&Window>) -> Result<()> {
        self.sieve = Some(input.sieve(self.skip_nan, window, (&mut self.data, &mut self.axes))?);
        self.skip_nan = false;
        Ok(())
    }

    /// False only for an op that allows empty input, or that has a fill.
    pub fn has_elements(&self) -> bool {
        self.axes.iter().all(|axis| axis.len > 0)
    }

    /// False where the windows alone decide the results.
    pub fn reads_input(&self) -> bool {
        self.op != Op::Count || self.skip_nan || self.sieve.is_some()
    }

    /// The most real elements in any window.
    pub fn most_taps(&self) -> usize {
        self.axes[INNER].most_taps().saturating_mul(self.axes[OUTER].most_taps())
    }

    pub fn results(&self) -> usize {
        self.axes.iter().map(|axis| axis.results).product()
    }

    /// The bytes from the input's lowest element to its highest.
    pub fn input_extent(&self) -> Option<Range<usize>> {
        self.input_footprint().and_then(|footprint| footprint.extent())
    }

    pub fn mask_extent(&self) -> Option<Range<usize>> {
        self.mask_footprint().and_then(|footprint| footprint.extent())
    }

    /// That of its sieve.
    #[inline(always)]
    pub fn map(&self) -> Option<&Map> {
        self.sieve.as_ref()?.map.as_ref()
    }

    pub fn values_extent(&self) -> Option<Range<usize>> {
        self.values_footprint().and_then(|footprint| footprint.extent())
    }

    pub fn indices_extent(&self) -> Option<Range<usize>> {
        self.indices_footprint().and_then(|footprint| footprint.extent())
    }

    /// The piece that gives these results along one axis, and reads only the elements under their windows.
    pub fn select(&self, axis_index: usize, results: Range<usize>) -> Self {
        let mut piece = *self;
        piece.narrow(axis_index, results);
        piece
    }

    /// As [`Self::select`], in place.
    pub fn narrow(&mut self, axis_index: usize, results: Range<usize>) {
        let (axis, dropped) = self.axes[axis_index].select(results.clone());
        self.advance(axis_index, dropped, results.start);
        self.axes[axis_index] = axis;
    }

    /// Moves the origin along an axis by some elements and some results.
    fn advance(&mut self, axis_index: usize, elements: usize, results: usize) {
        let axis = &self.axes[axis_index];
        self.data = self.data.wrapping_add_signed(elements as isize * axis.stride);
        self.first_index += elements as i64 * axis.index_weight;
        self.values = self.values.map(|at| at.wrapping_add_signed(results as isize * axis.values_stride));
        self.indices = self.indices.map(|at| at.wrapping_add_signed(results as isize * axis.indices_stride));
    }

    #[inline(always)]
    fn input_footprint(&self) -> Option<Footprint> {
        self.map().map(|map| map.footprint(self.dtype)).or(Footprint::of_elements(self.data, self.dtype, &self.axes))
    }

    #[inline(always)]
    fn mask_footprint(&self) -> Option<Footprint> {
        self.map()?.mask_footprint()
    }

    #[inline(always)]
    fn values_footprint(&self) -> Option<Footprint> {
        let axes = self.axes.map(|axis| (axis.results, axis.values_stride));
        self.values.map(|origin| Footprint { origin, item_size: self.output_dtype.size(), axes })
    }

    #[inline(always)]
    fn indices_footprint(&self) -> Option<Footprint> {
        let axes = self.axes.map(|axis| (axis.results, axis.indices_stride));
        self.indices.map(|origin| Footprint { origin, item_size: size_of::<i64>(), axes })
    }

    #[inline(always)]
    fn check_buffers(&self) -> Result<()> {
        let (values, indices) =
            (("output.values", self.values_footprint()), ("output.indices", self.indices_footprint()));
        if let mask @ Some(_) = self.mask_footprint() {
            footprint::check_apart([("input.mask.data", mask), values, indices])?;
        }
        footprint::check_apart([("input.data", self.input_footprint()), values, indices])
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Global => f.write_str(" reduced whole"),
            Self::PerRow => f.write_str(" reduced per row"),
            Self::PerCol => f.write_str(" reduced per column"),
            Self::PerWindow(window) => write!(f, " with {}x{} windows", window.rows.size, window.cols.size),
        }
    }
}

/// The op, the types and the shapes, slowest axis first.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [channels, inner, outer, batch] = &self.axes;
        write!(f, "{} of {} {}x{}x{}x{}", self.op, self.dtype, batch.len, outer.len, inner.len, channels.len)?;
        write!(
            f,
            " to {} {}x{}x{}x{}",
            self.output_dtype, batch.results, outer.results, inner.results, channels.results
        )
    }
}

/// The product, unless it reaches [`LIMIT`].
#[inline(always)]
fn count_of(factors: &[usize]) -> Option<usize> {
    let product = factors.iter().fold(1, |product: usize, &factor| product.saturating_mul(factor));
    (product < LIMIT).then_some(product)
}

#[inline(always)]
fn check_count(field: impl fmt::Display, count: usize) -> Result<()> {
    ensure!(count < LIMIT, Argument, "{field} is {count}, but must be below 2^63");
    Ok(())
}

#[inline(always)]
fn check_address(field: &str, address: usize, dtype: Dtype) -> Result<()> {
    let size = dtype.size();
    ensure!(address & (size - 1) == 0, Argument, "{field} is {address:#x}, but {dtype} needs a multiple of {size}");
    Ok(())
}

#[inline(always)]
fn check_stride(field: &str, stride: isize, dtype: Dtype) -> Result<()> {
    let size = dtype.size() as isize;
    ensure!(stride & (size - 1) == 0, Argument, "{field} is {stride}, but {dtype} needs a multiple of {size}");
    Ok(())
}
