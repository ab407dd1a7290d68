//! What a sieve leaves of each result's elements.
//!
//! The reducers get a filler for each element that is left out, and know nothing of it. Beside them, a traversal
//! reduces the sieve's flags as if they were bytes of input: their sum is the number of values, and their max tells
//! whether there is one, and where the first stands.

use num_traits::{NumCast, PrimInt};

use super::line::Line;
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::exact::Word;
use crate::problem::{Bundle, Dtype, Missing, Op, Problem};

/// The states of the flags for some packed results. The default says that nothing is left out and no result missing.
#[derive(Clone, Copy, Default)]
pub struct Census<'a> {
    /// Their sums.
    pub counts: Option<Integers<'a>>,
    /// Their maxima, with indices if the results have them.
    pub firsts: Option<Integers<'a>>,
}

/// Whether the members need [`Census::counts`]. A sum without a minimum count is content with its fillers.
pub fn needs_counts(bundle: Bundle) -> bool {
    let needs = |op: Op, min_count| op.divides() || op == Op::Count || min_count > op.least_positions();
    is_needed(bundle) && bundle.outputs().any(|output| needs(output.op, output.missing.min_count))
}

/// Whether the lead needs [`Census::firsts`], for any result that [`may_be_filler`].
pub fn needs_firsts(bundle: Bundle) -> bool {
    is_needed(bundle) && bundle.lead.op.reduction().selects()
}

/// A sieve that keeps all, as one for a border alone, leaves the divisors to the windows' geometry.
fn is_needed(bundle: Bundle) -> bool {
    let is_plain = || bundle.outputs().all(|output| output.missing == Missing::default() && output.op != Op::Count);
    bundle.lead.sieve.as_ref().is_some_and(|sieve| !(sieve.keeps_all() && is_plain())) && !sums_flags(bundle)
}

/// Whether the members only count values. The flags are then all that is read, and their sum is the result.
#[inline]
pub fn sums_flags(bundle: Bundle) -> bool {
    bundle.lead.sieve.is_some() && bundle.outputs().all(|output| output.op == Op::Count)
}

/// The problem as a reducer of its flags knows it.
pub fn of_flags(problem: &Problem) -> Problem {
    Problem { dtype: Dtype::U8, ..*problem }
}

/// Whether any of some extremes has the least key, which is the filler's.
pub fn may_be_filler(problem: &Problem, states: Line, results: usize) -> bool {
    let states = Integers::of(states, results);
    states.any_below(states.with_key_one(problem))
}

/// States that are one integer each, and not negative.
#[derive(Clone, Copy)]
pub struct Integers<'a> {
    bytes: &'a [u8],
    size: usize,
}

/// Evaluates `$body` with the integers as a slice of their own type, compiled for the fastest instruction set.
macro_rules! with_slice {
    ($integers:expr, |$slice:ident| $body:expr, $($size:literal: $word:ty),+) => {
        with_isa!(InstructionSet::fastest(), |isa| match $integers.size {
            $($size => {
                let $slice: &[$word] = bytemuck::cast_slice($integers.bytes);
                isa.run(#[inline(always)] move || $body)
            })+
            _ => unreachable!("no such state has that size"),
        })
    };
}

impl<'a> Integers<'a> {
    pub fn of(states: Line<'a>, results: usize) -> Self {
        let size = states.field_bytes();
        Self { bytes: &states.plane(0)[..results * size], size }
    }

    pub fn get(self, result: usize) -> u128 {
        let mut bytes = [0; size_of::<u128>()];
        bytes[..self.size].copy_from_slice(&self.bytes[result * self.size..][..self.size]);
        u128::from_le_bytes(bytes)
    }

    /// The least state of an extreme whose key is 1. With indices, the key is the upper half.
    pub fn with_key_one(self, problem: &Problem) -> u128 {
        1 << problem.indices.map_or(0, |_| 4 * self.size)
    }

    pub fn any_below(self, least: u128) -> bool {
        #[inline(always)]
        fn any<W: PrimInt>(integers: &[W], least: u128) -> bool {
            let smallest = integers.iter().fold(W::max_value(), |smallest, &integer| smallest.min(integer));
            smallest.to_u128() < Some(least)
        }
        with_slice!(self, |integers| any(integers, least), 1: u8, 2: u16, 4: u32, 8: u64, 16: u128)
    }

    /// Gives each integer a flag of 1 if it is at least this large, or else 0.
    pub fn mark_from(self, least: u128, flags: &mut [u8]) {
        #[inline(always)]
        fn mark<W: PrimInt>(integers: &[W], least: u128, flags: &mut [u8]) {
            let Some(least) = <W as NumCast>::from(least) else { return flags.fill(0) };
            flags.iter_mut().zip(integers).for_each(|(flag, &integer)| *flag = (integer >= least).into());
        }
        with_slice!(self, |integers| mark(integers, least, flags), 1: u8, 2: u16, 4: u32, 8: u64, 16: u128);
    }

    /// Lists the counts from `first` on, each as at least `least`. Those of 32 bits are below 2^31.
    pub fn list(self, first: usize, least: u8, list: &mut [f64]) {
        #[inline(always)]
        fn convert<W: Word + From<u8>>(counts: &[W], least: u8, list: &mut [f64]) {
            for (to, &count) in list.iter_mut().zip(counts) {
                let count: u64 = count.max(least.into()).as_();
                *to = if size_of::<W>() < size_of::<u64>() { (count as i32).into() } else { count as i64 as f64 };
            }
        }
        with_slice!(self, |counts| convert(&counts[first..], least, list), 2: u16, 4: u32, 8: u64);
    }

    /// Takes the indices of extremes, and moves each that is a filler's on to the first value. A filler wins only if
    /// all the values equal it, and then stands before them; any other winner is a value itself.
    pub fn skip_fillers(self, indices: &mut [i64]) {
        #[inline(always)]
        fn skip<W: PrimInt + num_traits::AsPrimitive<u64>>(firsts: &[W], indices: &mut [i64]) {
            let lower_half = u64::MAX >> (64 - 4 * size_of::<W>());
            for (index, first) in indices.iter_mut().zip(firsts) {
                *index = (!first.as_() & lower_half).cast_signed().max(*index);
            }
        }
        with_slice!(self, |firsts| skip(firsts, indices), 8: u64, 16: u128);
    }
}

/// Replaces each of some packed items whose flag is 0.
pub fn fill_unflagged(items: &mut [u8], flags: &[u8], bits: u64) {
    #[inline(always)]
    fn fill<W: Word>(isa: impl Isa, items: &mut [u8], flags: &[u8], bits: u64) {
        let (items, bits): (&mut [W], W) = (bytemuck::cast_slice_mut(items), W::truncated(bits));
        isa.run(
            #[inline(always)]
            move || {
                let (items, flags, bits) = (items, flags, bits);
                for (item, &flag) in items.iter_mut().zip(flags) {
                    // Written as arithmetic, since a choice may become a branch around the store.
                    let kept = W::zero().wrapping_sub(&W::truncated((flag != 0).into()));
                    *item = *item & kept | bits & !kept;
                }
            },
        );
    }
    with_isa!(InstructionSet::fastest(), |isa| match items.len() / flags.len() {
        0 => {}
        1 => fill::<u8>(isa, items, flags, bits),
        2 => fill::<u16>(isa, items, flags, bits),
        4 => fill::<u32>(isa, items, flags, bits),
        _ => fill::<u64>(isa, items, flags, bits),
    });
}
