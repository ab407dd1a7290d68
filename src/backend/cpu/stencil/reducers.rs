//! What a stencil reduces. A window has at most nine elements, so its sum fits lanes of twice their width, exactly.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast, cast_slice};
use num_traits::AsPrimitive;

use super::loops::{Compiled, Loops, TAPS};
use crate::backend::cpu::arithmetic::{
    ByteDivisor, Divisor, Expansion, Float, Integer, LEAST_COMPACT_UNIT, Shifter, nearest_of_single, two_sum,
};
use crate::backend::cpu::blocks::Extent;
use crate::backend::cpu::state::{Greatest, State, Total, Totals};
use crate::backend::isa::{InstructionSet, Isa};
use crate::exact::{Order, Word};
use crate::problem::{Dtype, INNER, Op, Problem, Reduction};

/// Lends `then` the loops for the problem's op and type, if there are any. Each takes two cache lines at a time.
pub fn with_loops<T>(isa: impl Isa, problem: &Problem, then: &dyn Fn(&dyn Loops) -> T) -> Option<T> {
    Some(match (problem.op.reduction(), problem.dtype) {
        (Reduction::Extreme(extreme), dtype) => {
            let order = Order::new(extreme, dtype, problem.skip_nan);
            match dtype.size() {
                1 => then(&Compiled::<_, _, 128>(isa, Keys::<u8>(order, PhantomData))),
                2 => then(&Compiled::<_, _, 64>(isa, Keys::<u16>(order, PhantomData))),
                4 => then(&Compiled::<_, _, 32>(isa, Keys::<u32>(order, PhantomData))),
                _ => then(&Compiled::<_, _, 16>(isa, Keys::<u64>(order, PhantomData))),
            }
        }
        (Reduction::Sum, Dtype::F32) => then(&Compiled::<_, _, 32>(isa, Singles)),
        // Where windows slide, running sums take fewer steps.
        (Reduction::Sum, Dtype::F64) if problem.axes[INNER].step > 1 => then(&Compiled::<_, _, 16>(isa, Doubles)),
        // A sum of integers, unlike their mean, may have to be clamped.
        (Reduction::Sum, _) if problem.op != Op::Mean => return None,
        (Reduction::Sum, Dtype::U8) => then(&Compiled::<_, _, 128>(isa, Bytes::<u8>(PhantomData))),
        (Reduction::Sum, Dtype::I8) => then(&Compiled::<_, _, 128>(isa, Bytes::<i8>(PhantomData))),
        (Reduction::Sum, Dtype::U16) => then(&Compiled::<_, _, 64>(isa, Shorts::<u16>(PhantomData))),
        (Reduction::Sum, Dtype::I16) => then(&Compiled::<_, _, 64>(isa, Shorts::<i16>(PhantomData))),
        (Reduction::Sum, Dtype::F16 | Dtype::Bf16 | Dtype::F64 | Dtype::U32 | Dtype::I32 | Dtype::U64 | Dtype::I64)
        | (Reduction::Moments, _) => return None,
    })
}

pub trait StencilReducer: Copy + Sync {
    /// Also the results' type.
    type Element: bytemuck::Pod;
    type State: State;
    type Divisor: Copy;

    /// As [`Loops::admits`].
    fn admits(_: InstructionSet, _: &[u8], _: &mut Extent) -> bool {
        true
    }

    /// Lends `work` a copy of which the compiler knows more.
    #[inline(always)]
    fn specialised(self, work: impl FnOnce(Self)) {
        work(self);
    }

    fn term(self, element: Self::Element) -> Self::State;

    fn divisor<I: Isa>(positions: usize) -> Self::Divisor;

    fn result(self, state: Self::State, divisor: Self::Divisor) -> Self::Element;

    /// For four positions, whose division is a shift or an exact product.
    fn result_of_four(self, state: Self::State, divides: bool) -> Self::Element;
}

#[derive(Clone, Copy)]
struct Keys<W>(Order, PhantomData<W>);

impl<W: Word> StencilReducer for Keys<W> {
    type Element = W;
    type State = Greatest<W>;
    type Divisor = ();

    #[inline(always)]
    fn specialised(self, work: impl FnOnce(Self)) {
        self.0.specialised::<W, _>(
            #[inline(always)]
            |order| work(Self(order, PhantomData)),
        );
    }

    #[inline(always)]
    fn term(self, element: W) -> Greatest<W> {
        Greatest(self.0.loose_key(element))
    }

    fn divisor<I>(_: usize) {}

    #[inline(always)]
    fn result(self, Greatest(key): Greatest<W>, (): ()) -> W {
        self.0.element(key)
    }

    #[inline(always)]
    fn result_of_four(self, state: Greatest<W>, _: bool) -> W {
        self.result(state, ())
    }
}

/// The nearest integer to a quarter of a sum, ties to even.
#[inline(always)]
fn quarter<W: Word>(sum: W) -> W {
    sum.wrapping_add(&W::one()).wrapping_add(&(sum >> 2 & W::one())) >> 2
}

#[derive(Clone, Copy)]
struct Bytes<E>(PhantomData<E>);

impl<E: Integer> StencilReducer for Bytes<E> {
    type Element = E;
    type State = Totals<i16, 1>;
    type Divisor = ByteDivisor;

    #[inline(always)]
    fn term(self, element: E) -> Self::State {
        Totals([AsPrimitive::<i32>::as_(element) as i16])
    }

    #[inline(always)]
    fn divisor<I>(positions: usize) -> ByteDivisor {
        ByteDivisor::new(positions as u16)
    }

    #[inline(always)]
    fn result(self, Totals([sum]): Self::State, divisor: ByteDivisor) -> E {
        const { assert!(TAPS * TAPS <= ByteDivisor::FEW as usize) };
        cast(divisor.mean_of_few(sum.cast_unsigned(), !E::min_value().is_zero()))
    }

    #[inline(always)]
    fn result_of_four(self, Totals([sum]): Self::State, _: bool) -> E {
        cast(quarter(sum) as u8)
    }
}

#[derive(Clone, Copy)]
struct Shorts<E>(PhantomData<E>);

impl<E: Integer> StencilReducer for Shorts<E> {
    type Element = E;
    type State = Totals<i32, 1>;
    type Divisor = Divisor<f32>;

    #[inline(always)]
    fn term(self, element: E) -> Self::State {
        Totals([element.as_()])
    }

    #[inline(always)]
    fn divisor<I: Isa>(positions: usize) -> Divisor<f32> {
        Divisor::shared::<I>(positions as f32)
    }

    /// The sum has at most 20 bits, so the nearest `f32` to its quotient is a tie only where the quotient is one.
    #[inline(always)]
    fn result(self, Totals([sum]): Self::State, divisor: Divisor<f32>) -> E {
        cast(nearest_of_single(divisor.divide(sum as f32)) as u16)
    }

    #[inline(always)]
    fn result_of_four(self, Totals([sum]): Self::State, _: bool) -> E {
        cast(quarter(sum) as u16)
    }
}

/// Adds a row to the extent, and returns its [exponents](Extent::exponents).
fn exponents<F: Float>(instructions: InstructionSet, row: &[u8], extent: &mut Extent) -> Option<Range<i32>> {
    *extent = extent.merge(Extent::of::<F>(instructions, cast_slice(row)));
    extent.exponents::<F>()
}

#[derive(Clone, Copy)]
struct Singles;

impl StencilReducer for Singles {
    type Element = f32;
    type State = Total<f64>;
    type Divisor = Divisor<f64>;

    /// A sum of nine has four bits more than its terms.
    fn admits(instructions: InstructionSet, row: &[u8], extent: &mut Extent) -> bool {
        exponents::<f32>(instructions, row, extent).is_some_and(|bits| bits.len() + 4 <= f64::MANTISSA_DIGITS as usize)
    }

    #[inline(always)]
    fn term(self, element: f32) -> Total<f64> {
        Total(element.into())
    }

    #[inline(always)]
    fn divisor<I: Isa>(positions: usize) -> Divisor<f64> {
        Divisor::shared::<I>(positions as f64)
    }

    /// A sum of zeros is +0. [`SMALL_DIVISOR`](crate::backend::cpu::arithmetic::SMALL_DIVISOR) says why the quotient
    /// may be rounded twice.
    #[inline(always)]
    fn result(self, Total(sum): Total<f64>, divisor: Divisor<f64>) -> f32 {
        divisor.divide(sum + 0.0) as f32
    }

    #[inline(always)]
    fn result_of_four(self, Total(sum): Total<f64>, divides: bool) -> f32 {
        (sum * if divides { 0.25 } else { 1.0 } + 0.0) as f32
    }
}

#[derive(Clone, Copy)]
struct Doubles;

/// A rounded sum, and the sum of what its roundings lost.
#[derive(Clone, Copy)]
struct DoubleDouble {
    high: f64,
    low: f64,
}

impl State for DoubleDouble {
    type Field = f64;
    type Fields<T> = [T; 2];

    #[inline(always)]
    fn from_fields([high, low]: [f64; 2]) -> Self {
        Self { high, low }
    }

    #[inline(always)]
    fn into_fields(self) -> [f64; 2] {
        [self.high, self.low]
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let (high, lost) = two_sum(self.high, other.high);
        Self { high, low: self.low + other.low + lost }
    }
}

impl StencilReducer for Doubles {
    type Element = f64;
    type State = DoubleDouble;
    type Divisor = Divisor<f64>;

    /// With terms below 2^93 units, a sum is below 2^97, and so suits [`Expansion::compact_quotient`]. Its eight losses
    /// are at most 2^44 units each, so they add up exactly.
    fn admits(instructions: InstructionSet, row: &[u8], extent: &mut Extent) -> bool {
        exponents::<f64>(instructions, row, extent).is_some_and(|bits| {
            bits.len() <= 93 && bits.start >= LEAST_COMPACT_UNIT && bits.end <= Shifter::GREATEST_UNIT
        })
    }

    /// Adding -0 changes nothing, so the compiler leaves it out.
    #[inline(always)]
    fn term(self, element: f64) -> DoubleDouble {
        DoubleDouble { high: element, low: -0.0 }
    }

    #[inline(always)]
    fn divisor<I: Isa>(positions: usize) -> Divisor<f64> {
        Divisor::shared::<I>(positions as f64)
    }

    #[inline(always)]
    fn result(self, sum: DoubleDouble, divisor: Divisor<f64>) -> f64 {
        let (high, low) = two_sum(sum.high, sum.low);
        Expansion::<true> { high, low }.compact_quotient(divisor) + 0.0
    }

    #[inline(always)]
    fn result_of_four(self, sum: DoubleDouble, divides: bool) -> f64 {
        (sum.high + sum.low) * if divides { 0.25 } else { 1.0 } + 0.0
    }
}
