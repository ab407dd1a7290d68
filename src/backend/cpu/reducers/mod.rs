//! What is reduced in the vector loops: the contract, and one file for each reducer.
//!
//! A reducer knows no geometry and no address, and a traversal never asks which reducer it has. A result that a reducer
//! leaves unsettled is redone by the op's [`ExactReducer`](crate::exact::ExactReducer).

mod cascade_moments;
mod compensated_sum;
mod evidence;
mod extreme;
mod fragment;
mod integer_moments;
mod integer_sum;
mod interval_sum;
mod magnitudes;
mod max_and_min;

pub use cascade_moments::CascadeMoments;
pub use compensated_sum::CompensatedSum;
pub use evidence::{Evidence, Witness};
pub use extreme::{IndexedKeyMax, KeyMax, OppositeKeyMax};
pub use fragment::{Fragment, Fragments};
pub use integer_moments::{DigitSums, IntegerMoments};
pub use integer_sum::{IntegerSum, sum_bits, write as write_integers, write_halves};
pub use interval_sum::IntervalSum;
use magnitudes::Magnitudes;
pub use max_and_min::MaxAndMin;

use super::line::Line;
use super::state::{Chunk, State};
use super::tuning::ROWS_PER_CALL;
use super::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa};
use crate::error::Result;
use crate::exact::Word;

/// The most fragments for one call of [`Reducer::add_all`], so that a byte can number them.
pub const MOST_FRAGMENTS: usize = 256;

/// Contiguous elements. The first has the index, and each adds the weight to that.
#[derive(Clone, Copy)]
pub struct Run<'a, E> {
    pub elements: &'a [E],
    pub index: i64,
    pub index_weight: i64,
}

/// A value of the type holds what the reducer learns only at run time.
pub trait Reducer: Copy + Sync {
    type Element: Word;
    type State: State;
    /// What it notes about all the elements of a call, beside their states; `()` for nothing.
    type Witness<const N: usize>: Witness;

    /// How many fragments it would have for one call of [`Self::add_all`], up to [`MOST_FRAGMENTS`].
    const FRAGMENTS_PER_CALL: usize = ROWS_PER_CALL;
    /// Whether it has [`Self::add_run`].
    const TAKES_RUNS: bool = false;

    /// Adds each value of a fragment to the state in its lane.
    fn add<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        witness: &mut Self::Witness<N>,
        fragment: Fragment<Self::Element, N>,
    );

    /// As [`Self::add`] for each fragment, which a reducer may know a faster way to do.
    #[inline(always)]
    fn add_all<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        witness: &mut Self::Witness<N>,
        fragments: Fragments<Self::Element, N>,
    ) {
        for step in 0..fragments.count() {
            self.add(states, witness, fragments.get(step));
        }
    }

    /// Adds the first elements of a long run to one state, by the loops for [blocks](super::blocks), and returns how
    /// many. It skips no NaN, and leaves no evidence.
    fn add_run(self, _: InstructionSet, _: &mut Self::State, _: Run<Self::Element>) -> usize {
        0
    }

    /// Gives the writer each state's result for the writer's op, or an interval around it.
    fn finish(self, isa: impl Isa, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()>;
}
