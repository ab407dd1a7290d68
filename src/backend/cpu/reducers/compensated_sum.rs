//! Sums of any floats in two doubles, each with a running bound on its own error.

use std::marker::PhantomData;

use super::{Evidence, Fragment, Reducer, Run};
use crate::backend::cpu::arithmetic::{Float, Interval, Shifter, power_of_two, two_sum};
use crate::backend::cpu::blocks::{self, Extent};
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State, States};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa};
use crate::error::Result;
use crate::exact::Summand;
use crate::problem::{Dtype, Problem};

#[derive(Clone, Copy)]
pub struct CompensatedSum<M, F> {
    skip_nan: bool,
    terms: PhantomData<(M, F)>,
}

impl<M, F> CompensatedSum<M, F> {
    pub fn new(problem: &Problem) -> Self {
        Self { skip_nan: problem.skip_nan, terms: PhantomData }
    }
}

impl<M: Summand, F: Float> Reducer for CompensatedSum<M, F> {
    type Element = F::Bits;
    type State = Compensated;
    type Witness<const N: usize> = ();

    const TAKES_RUNS: bool = M::IS_IDENTITY;

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]
    fn add<const N: usize>(self, states: &mut Chunk<Compensated, N>, _: &mut (), fragment: Fragment<F::Bits, N>) {
        let terms = fragment.terms(
            #[inline(always)]
            |element| M::native(F::native(element)),
        );
        for lane in 0..N {
            states.set(lane, states.get(lane).plus(terms[lane].into(), self.skip_nan));
        }
    }

    /// Stops at a block that is not finite, spreads too widely, or is so large that a total might overflow.
    fn add_run(self, instructions: InstructionSet, state: &mut Compensated, run: Run<F::Bits>) -> usize {
        for (first, block) in blocks::of_run(run.elements, blocks::most_elements(F::DTYPE)) {
            let exponents = Extent::of::<F>(instructions, block).exponents::<F>();
            let mut add = |multiple: i64, unit| {
                for half in [multiple >> 32 << 32, multiple & 0xffff_ffff] {
                    *state = state.plus(half as f64 * power_of_two(unit), false);
                }
            };
            let exponents = exponents.filter(|exponents| exponents.end <= Shifter::GREATEST_UNIT);
            if !exponents.is_some_and(|bits| blocks::add_floats::<F>(instructions, block, bits, &mut add)) {
                return first;
            }
        }
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, _: Evidence, writer: &mut Writer) -> Result<()> {
        write(isa, states, writer)
    }
}

/// Apart from the reducer, so that all element types share its code.
fn write(isa: impl Isa, states: Line, writer: &mut Writer) -> Result<()> {
    let (states, divides) = (&States::<Compensated>::new(states, writer.results()), writer.op().divides());
    let counted = move |sum: Compensated, positions: f64| if divides { positions - sum.special } else { positions };
    if writer.output_dtype() == Dtype::F64 {
        writer.intervals(
            isa,
            states,
            #[inline(always)]
            move |sum, positions| {
                sum.unless_special(Interval::double_quotient(sum.high, sum.low, sum.lost, counted(sum, positions)))
            },
        )
    } else {
        writer.intervals(
            isa,
            states,
            #[inline(always)]
            move |sum, positions| {
                sum.unless_special(Interval::narrow_quotient(sum.high, sum.low, sum.lost, counted(sum, positions)))
            },
        )
    }
}

/// The sum of the finite terms lies within `high + low ± lost`, but for the roundings in `lost` itself.
#[derive(Clone, Copy)]
pub struct Compensated {
    high: f64,
    low: f64,
    /// The sum of the magnitudes of all that was rounded away. Zero where `high + low` is exact.
    lost: f64,
    /// How many NaNs were skipped, plus each term that is not finite. This tells a true infinity from an overflow.
    special: f64,
}

impl Compensated {
    #[inline(always)]
    fn plus(self, term: f64, skip_nan: bool) -> Self {
        let special = if skip_nan & term.is_nan() { 1.0 } else { term };
        let (term, special) = if term.is_finite() { (term, 0.0) } else { (0.0, special) };
        let (high, carry) = two_sum(self.high, term);
        let (low, lost) = two_sum(self.low, carry);
        Self { high, low, lost: self.lost + lost.abs(), special: self.special + special }
    }

    /// A term that is not finite decides the result by itself.
    #[inline(always)]
    fn unless_special(self, interval: Interval) -> Interval {
        if self.special.is_finite() { interval } else { Interval::point(self.special) }
    }
}

impl State for Compensated {
    type Field = f64;
    type Fields<T> = [T; 4];

    #[inline(always)]
    fn from_fields([high, low, lost, special]: [f64; 4]) -> Self {
        Self { high, low, lost, special }
    }

    #[inline(always)]
    fn into_fields(self) -> [f64; 4] {
        [self.high, self.low, self.lost, self.special]
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let (high, carry) = two_sum(self.high, other.high);
        let (low, first_loss) = two_sum(self.low, other.low);
        let (low, second_loss) = two_sum(low, carry);
        let lost = self.lost + (other.lost + first_loss.abs() + second_loss.abs());
        Self { high, low, lost, special: self.special + other.special }
    }
}
