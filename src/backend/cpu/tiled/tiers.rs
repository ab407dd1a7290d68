//! The catalog: which reducers serve each op and type, the cheapest first.

use bytemuck::Pod;

use super::loops::{self, Loops};
use crate::backend::cpu::arithmetic::{Bf16, DIVISOR_LIMIT, F16, Float, bits_to_settle, levels_for, most_integers};
use crate::backend::cpu::census;
use crate::backend::cpu::divisors::most_positions;
use crate::backend::cpu::line::Layout;
use crate::backend::cpu::memory::HostProblem;
use crate::backend::cpu::reducers::{
    CascadeMoments, CompensatedSum, IndexedKeyMax, IntegerMoments, IntegerSum, IntervalSum, KeyMax, MaxAndMin,
    OppositeKeyMax, Reducer, sum_bits,
};
use crate::backend::cpu::state::{Greatest, State};
use crate::backend::cpu::tuning::{LEAST_SHARED_TAPS, MOST_INTERVAL_TAPS_TO_F64, MOST_TWO_LEVEL_TAPS, Tuning};
use crate::backend::isa::{Isa, Portable};
use crate::exact::{Identity, Summand, Word};
use crate::problem::{Bundle, Dtype, Extreme, Follower, Problem, Reduction};

/// One reducer, as the traversal knows it.
#[derive(Clone, Copy)]
pub struct Tier<'a> {
    pub loops: &'a dyn Loops,
    pub layout: Layout,
    /// Lines run fastest where their length is a multiple of this power of two.
    pub lanes: usize,
    /// Whether an element may be merged in twice.
    pub idempotent: bool,
    /// The most rows that lie close together for one call.
    pub rows_per_call: usize,
    /// As [`Reducer::TAKES_RUNS`].
    pub takes_runs: bool,
}

impl<'a> Tier<'a> {
    fn of<I: Isa, R: Reducer>(loops: &'a (I, R)) -> Self {
        Self {
            loops,
            layout: R::State::LAYOUT,
            lanes: loops::lanes::<I, R::State>(),
            idempotent: R::State::IDEMPOTENT,
            rows_per_call: R::FRAGMENTS_PER_CALL,
            takes_runs: R::TAKES_RUNS,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Tiers<'a> {
    pub first: Tier<'a>,
    /// Takes over where the first leaves so many results unsettled that their exact redo would cost more.
    pub fallback: Option<Tier<'a>>,
    /// What takes the sums and the maxima of a sieve's flags, where those are needed.
    pub census: [Option<Tier<'a>>; 2],
}

impl Tiers<'_> {
    /// The largest state of any tier, with those of the census.
    pub fn state_bytes(&self) -> usize {
        let own = self.fallback.as_ref().unwrap_or(&self.first);
        self.census.iter().flatten().chain([own]).map(|tier| tier.layout.state_bytes()).sum()
    }
}

/// Whether some reducer here serves the problem. Only padding or a broadcast gives a sum too many positions.
pub fn can_run(problem: &HostProblem) -> bool {
    problem.reduction().selects() || most_positions(problem) < DIVISOR_LIMIT
}

/// What to do with the tiers. They are lent rather than returned, so that reducers of any size can live on the stack.
type Then<'a, T> = &'a dyn Fn(Tiers) -> T;

pub fn with_tiers<T>(isa: impl Isa, problem: &HostProblem, tuning: &Tuning, then: Then<T>) -> T {
    if problem.sieve.is_none() {
        return of_elements(isa, problem, tuning, then);
    }
    let (bundle, flags) = (problem.bundle(), &census::of_flags(problem));
    if census::sums_flags(bundle) {
        return counts(isa, flags, then);
    }
    counts(isa, flags, &|counts| {
        extremes(isa, Extreme::Max, Bundle::single(flags), &|firsts| {
            let census = [
                census::needs_counts(bundle).then_some(counts.first),
                census::needs_firsts(bundle).then_some(firsts.first),
            ];
            of_elements(isa, problem, tuning, &|tiers| then(Tiers { census, ..tiers }))
        })
    })
}

fn counts<T>(isa: impl Isa, flags: &Problem, then: Then<T>) -> T {
    if i32::try_from(flags.most_taps()).is_ok() {
        only(isa, IntegerSum::<Identity, u8, i32>::new(flags), then)
    } else {
        only(isa, IntegerSum::<Identity, u8, i64>::new(flags), then)
    }
}

#[inline(never)]
fn of_elements<T>(isa: impl Isa, problem: &HostProblem, tuning: &Tuning, then: Then<T>) -> T {
    match problem.reduction() {
        Reduction::Extreme(extreme) => extremes(isa, extreme, problem.bundle(), then),
        Reduction::Moments => moments(isa, problem, tuning, then),
        Reduction::Sum => sums::<Identity, T>(isa, problem, then),
    }
}

fn only<T>(isa: impl Isa, reducer: impl Reducer, then: Then<T>) -> T {
    then(Tiers { first: Tier::of(&(isa, reducer)), fallback: None, census: [None; 2] })
}

fn in_turn<T>(isa: impl Isa, first: impl Reducer, fallback: impl Reducer, then: Then<T>) -> T {
    then(Tiers { first: Tier::of(&(isa, first)), fallback: Some(Tier::of(&(isa, fallback))), census: [None; 2] })
}

/// The follower of an extreme is its opposite.
fn keys<W: Word, T>(isa: impl Isa, extreme: Extreme, bundle: Bundle, then: Then<T>) -> T {
    let problem = bundle.lead;
    if bundle.followers.is_empty() {
        only(isa, KeyMax::<W>::new(extreme, problem), then)
    } else {
        only(isa, OppositeKeyMax::<W>::new(problem), then)
    }
}

fn indexed<K: Pod + Ord, R: Reducer<State = Greatest<K>>, T>(
    isa: impl Isa,
    new: fn(Extreme, &Problem) -> R,
    extreme: Extreme,
    bundle: Bundle,
    then: Then<T>,
) -> T {
    let problem = bundle.lead;
    if bundle.followers.is_empty() {
        only(isa, new(extreme, problem), then)
    } else {
        only(isa, MaxAndMin::new(new, problem), then)
    }
}

/// A state of 128 bits fits no lane, so here and for sums the portable loops serve it on every processor.
fn extremes<T>(isa: impl Isa, extreme: Extreme, bundle: Bundle, then: Then<T>) -> T {
    let problem = bundle.lead;
    let reach: i64 = problem.axes.iter().map(|axis| (axis.len as i64 - 1) * axis.index_weight.max(0)).sum();
    let index_bits = problem.indices.map(|_| if problem.first_index + reach <= u32::MAX.into() { 32 } else { 64 });
    match (problem.dtype.bits(), index_bits) {
        (8, None) => keys::<u8, T>(isa, extreme, bundle, then),
        (16, None) => keys::<u16, T>(isa, extreme, bundle, then),
        (32, None) => keys::<u32, T>(isa, extreme, bundle, then),
        (_, None) => keys::<u64, T>(isa, extreme, bundle, then),
        (8, Some(32)) => indexed(isa, IndexedKeyMax::<u8, u64>::new, extreme, bundle, then),
        (16, Some(32)) => indexed(isa, IndexedKeyMax::<u16, u64>::new, extreme, bundle, then),
        (32, Some(32)) => indexed(isa, IndexedKeyMax::<u32, u64>::new, extreme, bundle, then),
        (8, _) => indexed(Portable, IndexedKeyMax::<u8, u128>::new, extreme, bundle, then),
        (16, _) => indexed(Portable, IndexedKeyMax::<u16, u128>::new, extreme, bundle, then),
        (32, _) => indexed(Portable, IndexedKeyMax::<u32, u128>::new, extreme, bundle, then),
        _ => indexed(Portable, IndexedKeyMax::<u64, u128>::new, extreme, bundle, then),
    }
}

/// An integer sum takes the narrowest total that cannot overflow. A checked call has fewer
/// than 2^47 real taps, so 16-bit elements always fit 64 bits.
fn sums<M: Summand, T>(isa: impl Isa, problem: &Problem, then: Then<T>) -> T {
    let taps = problem.most_taps();
    match (problem.dtype, sum_bits(problem)) {
        (Dtype::F64, _) => only(isa, CompensatedSum::<M, f64>::new(problem), then),
        (Dtype::F32, _) if problem.output_dtype == Dtype::F64 && taps > MOST_INTERVAL_TAPS_TO_F64 => {
            only(isa, CompensatedSum::<M, f32>::new(problem), then)
        }
        (Dtype::F32, _) => narrow_floats::<M, f32, T>(isa, problem, taps, then),
        (Dtype::F16, _) => narrow_floats::<M, F16, T>(isa, problem, taps, then),
        (Dtype::Bf16, _) => narrow_floats::<M, Bf16, T>(isa, problem, taps, then),
        (Dtype::U8, ..32) => only(isa, IntegerSum::<M, u8, i32>::new(problem), then),
        (Dtype::I8, ..32) => only(isa, IntegerSum::<M, i8, i32>::new(problem), then),
        (Dtype::U16, ..32) => only(isa, IntegerSum::<M, u16, i32>::new(problem), then),
        (Dtype::I16, ..32) => only(isa, IntegerSum::<M, i16, i32>::new(problem), then),
        (Dtype::U8, _) => only(isa, IntegerSum::<M, u8, i64>::new(problem), then),
        (Dtype::I8, _) => only(isa, IntegerSum::<M, i8, i64>::new(problem), then),
        (Dtype::U16, _) => only(isa, IntegerSum::<M, u16, i64>::new(problem), then),
        (Dtype::I16, _) => only(isa, IntegerSum::<M, i16, i64>::new(problem), then),
        (Dtype::U32, ..64) => only(isa, IntegerSum::<M, u32, i64>::new(problem), then),
        (Dtype::I32, ..64) => only(isa, IntegerSum::<M, i32, i64>::new(problem), then),
        (Dtype::U32, _) => only(Portable, IntegerSum::<M, u32, i128>::new(problem), then),
        (Dtype::I32, _) => only(Portable, IntegerSum::<M, i32, i128>::new(problem), then),
        (Dtype::U64, _) => only(Portable, IntegerSum::<M, u64, i128>::new(problem), then),
        (Dtype::I64, _) => only(Portable, IntegerSum::<M, i64, i128>::new(problem), then),
    }
}

fn narrow_floats<M: Summand, F: Float, T>(isa: impl Isa, problem: &Problem, taps: usize, then: Then<T>) -> T {
    in_turn(isa, IntervalSum::<M, F>::new(problem, taps), CompensatedSum::<M, F>::new(problem), then)
}

/// Floats start with the levels that settle data of any level and spread. But an `f32` needs three only for a double
/// result of values within a few last places of each other, so it starts with two. An `f64` stops at three, since
/// a fourth is no faster than the exact redo.
fn moments<I: Isa, T>(isa: I, problem: &HostProblem, tuning: &Tuning, then: Then<T>) -> T {
    let is_long = problem.most_taps() > most_integers(problem.dtype).min(tuning.most_short_digit_taps);
    let bits = problem.bundle().outputs().map(|output| bits_to_settle(output.op, problem.dtype, output.dtype));
    match (problem.dtype, levels_for(bits.fold(0, u32::max))) {
        (Dtype::F16, 1) => {
            in_turn(isa, CascadeMoments::<I, F16, 1>::new(problem), CascadeMoments::<I, F16, 2>::new(problem), then)
        }
        (Dtype::F16, _) => only(isa, CascadeMoments::<I, F16, 2>::new(problem), then),
        (Dtype::Bf16, 1) => {
            in_turn(isa, CascadeMoments::<I, Bf16, 1>::new(problem), CascadeMoments::<I, Bf16, 2>::new(problem), then)
        }
        (Dtype::Bf16, _) => only(isa, CascadeMoments::<I, Bf16, 2>::new(problem), then),
        (Dtype::F32, 1) => {
            in_turn(isa, CascadeMoments::<I, f32, 1>::new(problem), CascadeMoments::<I, f32, 2>::new(problem), then)
        }
        (Dtype::F32, _) => {
            in_turn(isa, CascadeMoments::<I, f32, 2>::new(problem), CascadeMoments::<I, f32, 3>::new(problem), then)
        }
        (Dtype::F64, ..3) if !has_long_sum(problem) => only(isa, CascadeMoments::<I, f64, 2>::new(problem), then),
        (Dtype::F64, _) => only(isa, CascadeMoments::<I, f64, 3>::new(problem), then),
        (Dtype::U8, _) => only(isa, IntegerMoments::<u8, i64, 2>::new(problem), then),
        (Dtype::I8, _) => only(isa, IntegerMoments::<i8, i64, 2>::new(problem), then),
        (Dtype::U16, _) if is_long => only(Portable, IntegerMoments::<u16, i128, 2>::new(problem), then),
        (Dtype::U16, _) => only(isa, IntegerMoments::<u16, i64, 2>::new(problem), then),
        (Dtype::I16, _) if is_long => only(Portable, IntegerMoments::<i16, i128, 2>::new(problem), then),
        (Dtype::I16, _) => only(isa, IntegerMoments::<i16, i64, 2>::new(problem), then),
        (Dtype::U32, _) if is_long => only(Portable, IntegerMoments::<u32, i128, 3>::new(problem), then),
        (Dtype::U32, _) => only(isa, IntegerMoments::<u32, i64, 3>::new(problem), then),
        (Dtype::I32, _) if is_long => only(Portable, IntegerMoments::<i32, i128, 3>::new(problem), then),
        (Dtype::I32, _) => only(isa, IntegerMoments::<i32, i64, 3>::new(problem), then),
        (Dtype::U64, _) if is_long => only(Portable, IntegerMoments::<u64, i128, 6>::new(problem), then),
        (Dtype::U64, _) => only(isa, IntegerMoments::<u64, i64, 6>::new(problem), then),
        (Dtype::I64, _) if is_long => only(Portable, IntegerMoments::<i64, i128, 6>::new(problem), then),
        (Dtype::I64, _) => only(isa, IntegerMoments::<i64, i64, 6>::new(problem), then),
    }
}

/// Whether a member is a sum to a double of so many terms that, where their signs differ, two levels may not settle it.
fn has_long_sum(problem: &HostProblem) -> bool {
    let is_wide_sum = |output: Follower| output.op.reduction() == Reduction::Sum && output.dtype == Dtype::F64;
    problem.most_taps() > MOST_TWO_LEVEL_TAPS && problem.bundle().outputs().any(is_wide_sum)
}

/// Whether the members cost less together than one after the other. A sum on its own has a lighter reducer, and is
/// rounded in fewer steps, which is most of the work for a small result.
pub fn pays_to_share(problem: &HostProblem) -> bool {
    let has_sum = problem.bundle().outputs().any(|output| output.op.reduction() == Reduction::Sum);
    problem.reduction() != Reduction::Moments
        || !has_sum
        || problem.dtype == Dtype::F64
        || problem.most_taps() >= LEAST_SHARED_TAPS
}
