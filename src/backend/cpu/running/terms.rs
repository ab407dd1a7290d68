//! What running sums add up: the contract, and the catalog of which terms serve each type.

use bytemuck::Pod;

use super::floats::Floats;
use super::integers::{Halves, Integers};
use super::prefix::Prefixes;
use crate::backend::cpu::arithmetic::{Bf16, F16, Scale, Spread};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::reducers::sum_bits;
use crate::backend::cpu::writer::Writer;
use crate::error::Result;
use crate::exact::Summand;
use crate::problem::{Dtype, Problem};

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

/// The terms are lent rather than returned, so that they can live on the stack. Integers take the narrowest lanes that
/// a window's sum fits.
pub fn with_terms<M: Summand, T>(isa: impl Isa, problem: &Problem, then: &dyn Fn(&dyn Terms) -> T) -> T {
    let bits = sum_bits(problem);
    match (problem.dtype, bits) {
        (Dtype::F32, _) => then(&Floats::<_, M, f32>::new(isa, problem)),
        (Dtype::F64, _) => then(&Floats::<_, M, f64>::new(isa, problem)),
        (Dtype::F16, _) => then(&Floats::<_, M, F16>::new(isa, problem)),
        (Dtype::Bf16, _) => then(&Floats::<_, M, Bf16>::new(isa, problem)),
        (Dtype::U8, ..=16) => then(&Integers::<_, M, u8, u16>::new(isa, bits)),
        (Dtype::I8, ..16) => then(&Integers::<_, M, i8, i16>::new(isa, bits)),
        (Dtype::U8, ..32) => then(&Integers::<_, M, u8, i32>::new(isa, bits)),
        (Dtype::I8, ..32) => then(&Integers::<_, M, i8, i32>::new(isa, bits)),
        (Dtype::U16, ..32) => then(&Integers::<_, M, u16, i32>::new(isa, bits)),
        (Dtype::I16, ..32) => then(&Integers::<_, M, i16, i32>::new(isa, bits)),
        (Dtype::U8, _) => then(&Integers::<_, M, u8, i64>::new(isa, bits)),
        (Dtype::I8, _) => then(&Integers::<_, M, i8, i64>::new(isa, bits)),
        (Dtype::U16, _) => then(&Integers::<_, M, u16, i64>::new(isa, bits)),
        (Dtype::I16, _) => then(&Integers::<_, M, i16, i64>::new(isa, bits)),
        (Dtype::U32, _) => then(&Integers::<_, M, u32, i64>::new(isa, bits)),
        (Dtype::I32, _) => then(&Integers::<_, M, i32, i64>::new(isa, bits)),
        (Dtype::U64, _) => then(&Halves::<_, M, u64>::new(isa, problem)),
        (Dtype::I64, _) => then(&Halves::<_, M, i64>::new(isa, problem)),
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
