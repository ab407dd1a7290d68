//! A max and a min from one read.

use bytemuck::Pod;

use super::{Evidence, Fragment, Fragments, Reducer, Run};
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, Greatest, GreatestPair};
use crate::backend::cpu::tuning::SHARED_BLOCK_BYTES;
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa};
use crate::error::Result;
use crate::problem::{Extreme, Op, Problem};

/// The two reducers take the same fragments in turn, so the second finds them in the nearest cache.
#[derive(Clone, Copy)]
pub struct MaxAndMin<R> {
    pub max: R,
    pub min: R,
}

impl<R> MaxAndMin<R> {
    pub fn new(new: fn(Extreme, &Problem) -> R, problem: &Problem) -> Self {
        Self { max: new(Extreme::Max, problem), min: new(Extreme::Min, problem) }
    }
}

impl<K: Pod + Ord, R: Reducer<State = Greatest<K>>> Reducer for MaxAndMin<R> {
    type Element = R::Element;
    type State = GreatestPair<K>;
    type Witness<const N: usize> = R::Witness<N>;

    const TAKES_RUNS: bool = R::TAKES_RUNS;

    #[inline(always)]
    fn add<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        witness: &mut R::Witness<N>,
        fragment: Fragment<R::Element, N>,
    ) {
        let [mut max, mut min] = states.halves();
        self.max.add(&mut max, witness, fragment);
        self.min.add(&mut min, witness, fragment);
        *states = Chunk::of_halves([max, min]);
    }

    #[inline(always)]
    fn add_all<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        witness: &mut R::Witness<N>,
        fragments: Fragments<R::Element, N>,
    ) {
        let [mut max, mut min] = states.halves();
        self.max.add_all(&mut max, witness, fragments);
        self.min.add_all(&mut min, witness, fragments);
        *states = Chunk::of_halves([max, min]);
    }

    fn add_run(self, instructions: InstructionSet, state: &mut GreatestPair<K>, run: Run<R::Element>) -> usize {
        let ([mut max, mut min], most) = (state.0.map(Greatest), SHARED_BLOCK_BYTES / size_of::<R::Element>());
        for (first, elements) in (0..).step_by(most).zip(run.elements.chunks(most)) {
            let part = Run { elements, index: run.index + first * run.index_weight, ..run };
            let taken =
                [self.max.add_run(instructions, &mut max, part), self.min.add_run(instructions, &mut min, part)];
            assert!(taken == [elements.len(); 2], "an extreme takes any elements");
        }
        state.0 = [max.0, min.0];
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()> {
        let (reducer, plane) = if writer.op() == Op::Max { (self.max, 0) } else { (self.min, 1) };
        reducer.finish(isa, states.skip_planes(plane), evidence, writer)
    }
}
