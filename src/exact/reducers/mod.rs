//! The exact reducer of each op. It takes one element at a time, needs no work space and always settles, so it defines
//! the op's result on the host.

mod extreme;
mod moments;
mod sum;

use super::{Identity, Number};
use crate::problem::{Dtype, Problem, Reduction};
use extreme::ExactExtreme;
use moments::ExactMoments;
use sum::ExactSum;

/// One result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The value, in the output type.
    pub bits: u64,
    /// -1 where the result is none of the elements.
    pub index: i64,
}

/// The real elements under a window, or some of them.
pub trait Taps {
    fn count(&self) -> usize;

    /// Visits each element's bits and index. `size` is the elements' own; a constant there gives a loop for that width.
    fn for_each(&self, size: usize, visit: impl FnMut(u64, i64));
}

/// Visits each element's value, with its type. The common types have loops of their own, in which that is constant.
#[inline(always)]
fn for_each_number(dtype: Dtype, taps: &impl Taps, visit: impl FnMut(Dtype, Number)) {
    #[inline(always)]
    fn of_type(dtype: Dtype, taps: &impl Taps, mut visit: impl FnMut(Dtype, Number)) {
        taps.for_each(
            dtype.size(),
            #[inline(always)]
            |bits, _| visit(dtype, Number::from_bits(dtype, bits)),
        );
    }
    match dtype {
        Dtype::F32 => of_type(Dtype::F32, taps, visit),
        Dtype::F64 => of_type(Dtype::F64, taps, visit),
        dtype => of_type(dtype, taps, visit),
    }
}

/// `positions` is what a mean would be divided by if no element were skipped, and `None` for an op that does not
/// divide.
pub trait ExactReducer: Sync {
    type State: Send;
    /// The state of no elements.
    const EMPTY: Self::State;

    fn add(&self, state: &mut Self::State, taps: &impl Taps);

    fn merge(&self, state: &mut Self::State, other: &Self::State);

    fn finish(&self, state: &Self::State, positions: Option<u64>) -> Outcome;

    /// The result of these elements alone.
    #[inline(always)]
    fn reduce(&self, taps: &impl Taps, positions: Option<u64>) -> Outcome {
        let mut state = Self::EMPTY;
        self.add(&mut state, taps);
        self.finish(&state, positions)
    }
}

/// Work that is written once for all exact reducers.
pub trait Traversal {
    type Output;

    fn run(self, reducer: &impl ExactReducer) -> Self::Output;
}

/// Runs a traversal with the exact reducer of the problem's op.
#[inline(always)]
pub fn traverse<T: Traversal>(problem: &Problem, traversal: T) -> T::Output {
    match problem.op.reduction() {
        Reduction::Extreme(extreme) => match problem.dtype.size() {
            1 => traversal.run(&ExactExtreme::<u8>::new(extreme, problem)),
            2 => traversal.run(&ExactExtreme::<u16>::new(extreme, problem)),
            4 => traversal.run(&ExactExtreme::<u32>::new(extreme, problem)),
            _ => traversal.run(&ExactExtreme::<u64>::new(extreme, problem)),
        },
        Reduction::Moments => traversal.run(&ExactMoments::new(problem)),
        Reduction::Sum => traversal.run(&ExactSum::new(Identity, problem)),
    }
}
