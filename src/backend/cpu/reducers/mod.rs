//! What is reduced in the vector loops: the contract, and one file for each reducer.
//!
//! A reducer knows no geometry and no address, and a traversal never asks which reducer it has. A result that a reducer
//! leaves unsettled is redone by the op's [`ExactReducer`](crate::exact::ExactReducer).

mod compensated_sum;
mod evidence;
mod extreme;
mod fragment;
mod integer_sum;
mod interval_sum;

pub use compensated_sum::CompensatedSum;
pub use evidence::{Evidence, Witness};
pub use extreme::{IndexedKeyMax, KeyMax};
pub use fragment::{Fragment, Fragments};
pub use integer_sum::{IntegerSum, sum_bits, write as write_integers};
pub use interval_sum::IntervalSum;

use super::isa::Isa;
use super::state::{Chunk, State, States};
use super::writer::Writer;
use crate::error::Result;
use crate::exact::Word;

/// The most fragments for one call of [`Reducer::add_all`], so that a byte can number them.
pub const MOST_FRAGMENTS: usize = 256;

/// A value of the type holds what the reducer learns only at run time.
pub trait Reducer: Copy + Sync {
    type Element: Word;
    type State: State;
    /// What it notes about all the elements of a call, beside their states; `()` for nothing.
    type Witness<const N: usize>: Witness;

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

    /// Gives the writer each state's result, or an interval around it.
    fn finish(self, isa: impl Isa, states: &States<Self::State>, evidence: Evidence, writer: &mut Writer)
    -> Result<()>;
}
