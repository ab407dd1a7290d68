//! Every extreme as the maximum of unsigned keys, so that one reducer serves all types of one width.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::hint::{black_box, select_unpredictable};
use std::marker::PhantomData;

use bytemuck::Pod;
use num_traits::{AsPrimitive, PrimInt};

use super::{Evidence, Fragment, Fragments, MaxAndMin, Reducer, Run};
use crate::backend::cpu::blocks;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, Greatest, GreatestPair, State, States};
use crate::backend::cpu::tuning::{BLOCK_BYTES, BLOCKS_PER_SEARCH, LEAST_FRAGMENTS_FOR_LEADERS, LONGEST_BLOCK_BYTES};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa};
use crate::error::Result;
use crate::exact::{Order, Word};
use crate::problem::{Dtype, Extreme, Problem};

/// Any extreme of any type as wide as `W`.
#[derive(Clone, Copy)]
pub struct KeyMax<W> {
    order: Order,
    dtype: Dtype,
    width: PhantomData<W>,
}

impl<W: Word> KeyMax<W> {
    pub fn new(extreme: Extreme, problem: &Problem) -> Self {
        Self { order: Order::new(extreme, problem.dtype, problem.skip_nan), dtype: problem.dtype, width: PhantomData }
    }

    /// For each of some orders on this type: the greatest key in a run, and where the first block that has it starts.
    /// A block has at most so many elements.
    fn leaders<const N: usize>(
        self,
        orders: [Order; N],
        instructions: InstructionSet,
        run: &[W],
        most: usize,
    ) -> [(W, usize); N] {
        let mut leaders = [(W::zero(), 0); N];
        for (first, block) in blocks::of_run(run, most) {
            for element in blocks::candidates(instructions, block, self.dtype) {
                for (leader, order) in leaders.iter_mut().zip(&orders) {
                    let key = order.tight_key(element);
                    *leader = if key > leader.0 { (key, first) } else { *leader };
                }
            }
        }
        leaders
    }

    fn write_values<S: State>(
        self,
        isa: impl Isa,
        states: &States<S>,
        key: impl Fn(S) -> W + Copy,
        writer: &mut Writer,
    ) -> Result<()> {
        let order = self.order;
        if order.gives_elements() || writer.output_dtype() == self.dtype {
            return match order.as_flip::<W>() {
                Some(flip) if size_of::<W>() <= 2 => {
                    writer.elements(isa, states, self.dtype, move |state| key(state) ^ flip)
                }
                Some(_) | None => writer.elements(isa, states, self.dtype, move |state| order.element(key(state))),
            };
        }
        // The key of an integer's absolute value is that value.
        writer.numbers(states, |state| i128::from(key(state).as_()).into());
        Ok(())
    }
}

impl<W: Word> Reducer for KeyMax<W> {
    type Element = W;
    type State = Greatest<W>;
    type Witness<const N: usize> = ();

    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn add<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragment: Fragment<W, N>) {
        let keys = fragment.all_terms(|element| self.order.loose_key(element));
        for lane in 0..N {
            states.set(lane, states.get(lane).merge(Greatest(keys[lane])));
        }
    }

    #[inline(always)]
    fn add_all<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragments: Fragments<W, N>) {
        self.order.specialised::<W, _>(
            #[inline(always)]
            |order| {
                for step in 0..fragments.count() {
                    Self { order, ..self }.add(states, &mut (), fragments.get(step));
                }
            },
        );
    }

    fn add_run(self, instructions: InstructionSet, state: &mut Greatest<W>, run: Run<W>) -> usize {
        let [(key, _)] = self.leaders([self.order], instructions, run.elements, LONGEST_BLOCK_BYTES / size_of::<W>());
        *state = state.merge(Greatest(key));
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, _: Evidence, writer: &mut Writer) -> Result<()> {
        let states = &States::<Self::State>::new(states, writer.results());
        self.write_values(isa, states, |Greatest(key)| key, writer)
    }
}

/// A max and a min without their indices. The two orders are each other's reverse, so an element's two keys always have
/// the same sum, and the second costs one subtraction.
#[derive(Clone, Copy)]
pub struct OppositeKeyMax<W> {
    both: MaxAndMin<KeyMax<W>>,
    sum_of_keys: W,
}

impl<W: Word> OppositeKeyMax<W> {
    pub fn new(problem: &Problem) -> Self {
        let both = MaxAndMin::new(KeyMax::<W>::new, problem);
        Self {
            both,
            sum_of_keys: both.max.order.loose_key(W::zero()).wrapping_add(&both.min.order.loose_key(W::zero())),
        }
    }
}

impl<W: Word> Reducer for OppositeKeyMax<W> {
    type Element = W;
    type State = GreatestPair<W>;
    type Witness<const N: usize> = ();

    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn add<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragment: Fragment<W, N>) {
        let keys = fragment.all_terms(|element| self.both.max.order.loose_key(element));
        for lane in 0..N {
            let pair = GreatestPair([keys[lane], self.sum_of_keys.wrapping_sub(&keys[lane])]);
            states.set(lane, states.get(lane).merge(pair));
        }
    }

    fn add_run(self, instructions: InstructionSet, state: &mut GreatestPair<W>, run: Run<W>) -> usize {
        let MaxAndMin { max, min } = self.both;
        let [(max, _), (min, _)] =
            max.leaders([max.order, min.order], instructions, run.elements, LONGEST_BLOCK_BYTES / size_of::<W>());
        *state = state.merge(GreatestPair([max, min]));
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()> {
        self.both.finish(isa, states, evidence, writer)
    }
}

/// An extreme with its index. `K` has the key in its upper half and the complement of the index in its lower, so that
/// of equal keys the lowest index wins. Every index must fit that half.
#[derive(Clone, Copy)]
pub struct IndexedKeyMax<W, K> {
    keys: KeyMax<W>,
    state: PhantomData<K>,
}

impl<W: Word, K: Pod + PrimInt + From<u64> + AsPrimitive<u64>> IndexedKeyMax<W, K> {
    const HALF_BITS: usize = 4 * size_of::<K>();
    const LOWER_HALF: u64 = u64::MAX >> (64 - Self::HALF_BITS);

    pub fn new(extreme: Extreme, problem: &Problem) -> Self {
        Self { keys: KeyMax::new(extreme, problem), state: PhantomData }
    }

    #[inline(always)]
    fn keys<const N: usize>(self, fragment: &Fragment<W, N>) -> [W; N] {
        fragment.all_terms(|element| self.keys.order.tight_key(element))
    }

    #[inline(always)]
    fn state(key: W, index: i64) -> Greatest<K> {
        Greatest(<K as From<u64>>::from(key.as_()) << Self::HALF_BITS | (index as u64 ^ Self::LOWER_HALF).into())
    }
}

impl<W: Word, K: Pod + Sync + PrimInt + From<u64> + AsPrimitive<u64>> Reducer for IndexedKeyMax<W, K> {
    type Element = W;
    type State = Greatest<K>;
    type Witness<const N: usize> = ();

    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn add<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragment: Fragment<W, N>) {
        let (keys, offsets) = (self.keys(&fragment), fragment.index_offsets.load());
        for lane in 0..N {
            states
                .set(lane, states.get(lane).merge(Self::state(keys[lane], fragment.index.wrapping_add(offsets[lane]))));
        }
    }

    /// Finds the leader of each lane at the elements' width, and widens only that to a state.
    #[inline(always)]
    fn add_all<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragments: Fragments<W, N>) {
        if fragments.count() < LEAST_FRAGMENTS_FOR_LEADERS {
            for step in 0..fragments.count() {
                self.add(states, &mut (), fragments.get(step));
            }
            return;
        }
        let (mut leaders, mut steps) = ([W::zero(); N], [W::zero(); N]);
        for step in 0..fragments.count() {
            let keys = self.keys(&fragments.get(step));
            for lane in 0..N {
                let leads = keys[lane] > leaders[lane];
                leaders[lane] = select_unpredictable(leads, keys[lane], leaders[lane]);
                steps[lane] = select_unpredictable(leads, W::truncated(step as u64), steps[lane]);
            }
        }
        // Otherwise the compiler narrows the loop above to the lanes of the one below.
        let (leaders, steps) = black_box((leaders, steps));
        let offsets = fragments.index_offsets.load();
        for lane in 0..N {
            let index = fragments.index(steps[lane].as_() as usize).wrapping_add(offsets[lane]);
            states.set(lane, states.get(lane).merge(Self::state(leaders[lane], index)));
        }
    }

    /// Finds the greatest key without indices, and then searches only the block that has it.
    fn add_run(self, instructions: InstructionSet, state: &mut Greatest<K>, run: Run<W>) -> usize {
        let bytes = (size_of_val(run.elements) / BLOCKS_PER_SEARCH)
            .next_multiple_of(BLOCK_BYTES)
            .clamp(2 * BLOCK_BYTES, LONGEST_BLOCK_BYTES);
        let [(key, first)] = self.keys.leaders([self.keys.order], instructions, run.elements, bytes / size_of::<W>());
        let index = |position: usize| run.index + position as i64 * run.index_weight;
        if Self::state(key, index(first)).0 > state.0 {
            let position = first + position_of(instructions, self.keys.order, key, &run.elements[first..]);
            *state = state.merge(Self::state(key, index(position)));
        }
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, _: Evidence, writer: &mut Writer) -> Result<()> {
        let states = &States::<Self::State>::new(states, writer.results());
        let order = self.keys.order;
        let key = |Greatest(state): Self::State| -> u64 { (state >> Self::HALF_BITS).as_() };
        writer.indices(isa, states, move |state| {
            if order.is_skipped(key(state)) { -1 } else { (!state.0.as_() & Self::LOWER_HALF).cast_signed() }
        });
        if !writer.wants_values() {
            return Ok(());
        }
        self.keys.write_values(isa, states, move |state| W::truncated(key(state)), writer)
    }
}

/// That of the first element with a key, which none exceeds. Apart from the reducer, so that its code is shared.
#[inline(never)]
fn position_of<W: Word>(instructions: InstructionSet, order: Order, key: W, elements: &[W]) -> usize {
    blocks::position(instructions, elements, move |element| order.loose_key(element) >= key)
        .expect("an element has the key")
}
