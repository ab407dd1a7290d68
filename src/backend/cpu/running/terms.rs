//! What running sums add up: the contract between the traversal and the types.

use bytemuck::Pod;

use super::prefix::Prefixes;
use crate::backend::cpu::arithmetic::{Scale, Spread};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::writer::Writer;
use crate::error::Result;
use crate::problem::Op;

/// Packed elements, for the first sums of a line. Where some enter and some leave, they are equally many.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    Enter(&'a [u8]),
    Leave(&'a [u8]),
    Replace { entering: &'a [u8], leaving: &'a [u8] },
}

impl<'a> Change<'a> {
    /// The entering and the leaving elements. A side that is missing is empty.
    pub fn sides<E: Pod>(self) -> [&'a [E]; 2] {
        match self {
            Self::Enter(entering) => [bytemuck::cast_slice(entering), &[]],
            Self::Leave(leaving) => [&[], bytemuck::cast_slice(leaving)],
            Self::Replace { entering, leaving } => [entering, leaving].map(bytemuck::cast_slice),
        }
    }
}

/// One type's elements as integers, compiled for one instruction set. The traversal calls it a line at a time, so that
/// is compiled once and knows no types.
pub trait Terms: Sync {
    fn prefixes(&self) -> &dyn Prefixes;

    /// `None` where the terms need no scale. They then ignore the one that they are given.
    fn scaling(&self) -> Option<&dyn Scaling>;

    fn layout(&self, scale: &Scale) -> Layout;

    /// Returns whether the entering elements fit the scale. Otherwise the sums are spoilt.
    fn slide(&self, scale: &Scale, change: Change, sums: LineMut, spare: &mut Buffer) -> Result<bool>;

    fn finish(&self, scale: &Scale, sums: Line, writer: &mut Writer, spare: &mut Buffer) -> Result<()>;
}

pub trait Scaling {
    fn survey(&self, elements: &[u8], spread: &mut Spread);

    /// Makes a scale that every element of the survey fits.
    fn fit(&self, scale: &mut Scale, spread: &Spread, is_guess: bool);
}

/// What the NaNs in a window do to its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nans {
    Decide,
    ShrinkDivisor,
    ChangeNothing,
}

impl Nans {
    pub fn of(op: Op, skip_nan: bool) -> Self {
        match (skip_nan, op.divides()) {
            (false, _) => Self::Decide,
            (true, true) => Self::ShrinkDivisor,
            (true, false) => Self::ChangeNothing,
        }
    }
}

/// Evaluates `$body` with an iterator over what enters and what leaves each sum, as elements of the type `$element`.
/// It is compiled for each kind of change, with a constant zero for a side that is missing.
macro_rules! with_pairs {
    ($change:expr, $element:ty, |$pairs:ident| $body:expr) => {{
        let zero = <$element as bytemuck::Zeroable>::zeroed();
        let elements = |bytes| bytemuck::cast_slice::<u8, $element>(bytes).iter();
        match $change {
            Change::Enter(entering) => {
                let $pairs = elements(entering).map(move |&entering| (entering, zero));
                $body
            }
            Change::Leave(leaving) => {
                let $pairs = elements(leaving).map(move |&leaving| (zero, leaving));
                $body
            }
            Change::Replace { entering, leaving } => {
                let $pairs = elements(entering).zip(elements(leaving)).map(|(&entering, &leaving)| (entering, leaving));
                $body
            }
        }
    }};
}
pub(super) use with_pairs;
