//! Adds a small block of elements to a [`Summary`]. The first loop over it fills the cache for the others.

use num_traits::{AsPrimitive, Bounded, One, PrimInt, WrappingAdd, WrappingSub, Zero};

use super::digits::{self, MOST_FLOATS, Magnitudes};
use super::squares;
use crate::backend::cpu::arithmetic::{Bf16, F16, Float, Integer};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::census::fill_unflagged;
use crate::backend::cpu::memory::Elements;
use crate::backend::cpu::tuning::{BLOCK_BYTES, SEARCH_STRETCH};
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::error::Result;
use crate::exact::{Order, Summary, Word};
use crate::problem::{Dtype, Extreme, INNER, OUTER};

const _: () = assert!(BLOCK_BYTES <= 1 << 16, "2^15 elements of 16 bits are the most whose sum fits an `i32`");

pub fn most_elements(dtype: Dtype) -> usize {
    (BLOCK_BYTES / dtype.size()).min(if dtype.is_float() { MOST_FLOATS } else { usize::MAX })
}

#[derive(Default)]
pub struct Space {
    gathered: Buffer,
    flags: Buffer,
    candidates: Buffer,
}

/// Takes at most [`most_elements`] of one channel of one matrix. It needs the default floating-point mode.
#[inline(never)]
pub fn summarise(
    instructions: InstructionSet,
    elements: &Elements,
    skip_nan: bool,
    space: &mut Space,
    summary: &mut Summary,
) -> Result<()> {
    let bytes = elements.packed(&mut space.gathered)?;
    let block = &mut Block { bytes, candidates: bytes, flags: &[], left_out: 0, elements, skip_nan };
    if elements.are_sifted() {
        let (flags, size) = (elements.flags().packed(&mut space.flags)?, elements.size());
        const { assert!(BLOCK_BYTES <= u16::MAX as usize) };
        block.left_out = flags.len() - usize::from(flags.iter().map(|&flag| u16::from(flag)).sum::<u16>());
        summary.skipped += block.left_out as u64;
        if block.left_out == flags.len() {
            return Ok(());
        }
        if block.left_out > 0 {
            let first =
                with_isa!(instructions, |isa| position(isa, flags, |flag| flag != 0)).expect("there is a value");
            let value = bytes[first * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let candidates = space.candidates.items(bytes.len())?;
            candidates.copy_from_slice(bytes);
            fill_unflagged(candidates, flags, value);
            (block.candidates, block.flags) = (candidates, flags);
        }
    }
    with_isa!(instructions, |isa| match summary.dtype {
        Dtype::F32 => floats::<f32>(isa, block, summary),
        Dtype::F64 => floats::<f64>(isa, block, summary),
        Dtype::F16 => floats::<F16>(isa, block, summary),
        Dtype::Bf16 => floats::<Bf16>(isa, block, summary),
        Dtype::U8 => integers::<u8>(isa, block, summary),
        Dtype::I8 => integers::<i8>(isa, block, summary),
        Dtype::U16 => integers::<u16>(isa, block, summary),
        Dtype::I16 => integers::<i16>(isa, block, summary),
        Dtype::U32 => integers::<u32>(isa, block, summary),
        Dtype::I32 => integers::<i32>(isa, block, summary),
        Dtype::U64 => integers::<u64>(isa, block, summary),
        Dtype::I64 => integers::<i64>(isa, block, summary),
    });
    Ok(())
}

struct Block<'a> {
    /// The elements, packed line after line, with zeros for those that a sieve leaves out.
    bytes: &'a [u8],
    /// The same with one of the values for those, so that they change no extreme.
    candidates: &'a [u8],
    /// Empty unless some are left out.
    flags: &'a [u8],
    left_out: usize,
    /// No index weight is negative, so the first element has the lowest index.
    elements: &'a Elements<'a>,
    skip_nan: bool,
}

impl Block<'_> {
    fn offer_extremes<W: Word>(&self, isa: impl Isa, [max, min]: [W; 2], summary: &mut Summary) {
        let locate = |wanted: W| self.locate(isa, move |element: W| element == wanted);
        summary.offer_max(max.as_(), self.elements.first_index(), || locate(max));
        summary.offer_min(min.as_(), self.elements.first_index(), || locate(min));
    }

    /// The lowest index of the values that match, of which there is one.
    fn locate<W: Word>(&self, isa: impl Isa, matches: impl Fn(W) -> bool + Copy) -> i64 {
        let [along, lines] = [INNER, OUTER].map(|axis| self.elements.steps(axis));
        let first_in = |(line, elements): (i64, &[W])| {
            let step = if self.left_out > 0 && matches(W::zero()) {
                let flags = &self.flags[line as usize * along.count..];
                elements.iter().zip(flags).position(|(&element, &flag)| flag != 0 && matches(element))
            } else {
                position(isa, elements, matches)
            };
            Some(line * lines.index_weight + step? as i64 * along.index_weight)
        };
        let lines = (0..).zip(bytemuck::cast_slice(self.bytes).chunks(along.count));
        self.elements.first_index() + lines.filter_map(first_in).min().expect("an element matches")
    }
}

fn position<W: Copy>(isa: impl Isa, elements: &[W], matches: impl Fn(W) -> bool) -> Option<usize> {
    isa.run(
        #[inline(always)]
        move || {
            let mut passed = 0;
            for stretch in elements.as_chunks::<SEARCH_STRETCH>().0 {
                if stretch.iter().fold(false, |any, &element| any | matches(element)) {
                    break;
                }
                passed += SEARCH_STRETCH;
            }
            Some(passed + elements[passed..].iter().position(|&element| matches(element))?)
        },
    )
}

fn integers<E: Integer>(isa: impl Isa, block: &Block, summary: &mut Summary) {
    let elements: &[E] = bytemuck::cast_slice(block.bytes);
    let candidates: &[E] = bytemuck::cast_slice(block.candidates);
    let (extremes, total) = isa.run(
        #[inline(always)]
        move || {
            // An integer is its own key.
            let (mut max, mut min, mut total) = (E::min_value(), E::max_value(), digits::IntegerTotal::default());
            for (&element, &candidate) in elements.iter().zip(candidates) {
                (max, min) = (max.max(candidate), min.min(candidate));
                total.add(element);
            }
            ([max, min], total)
        },
    );
    summary.count += (elements.len() - block.left_out) as u64;
    total.add_to(&mut summary.sum);
    if let Some(squares) = &mut summary.squares {
        squares::add_integers(isa, elements, squares);
    }
    block.offer_extremes::<E::Bits>(isa, extremes.map(bytemuck::cast), summary);
}

fn floats<F: Float>(isa: impl Isa, block: &Block, summary: &mut Summary) {
    let elements: &[F::Bits] = bytemuck::cast_slice(block.bytes);
    let candidates: &[F::Bits] = bytemuck::cast_slice(block.candidates);
    let Survey { extremes, below_least, nans } =
        if block.skip_nan { survey::<F, true>(isa, candidates) } else { survey::<F, false>(isa, candidates) };
    summary.count += (elements.len() - block.left_out - nans) as u64;
    if nans > 0 {
        let locate = || block.locate(isa, F::is_nan);
        summary.add_nans(nans as u64, block.skip_nan, block.elements.first_index(), locate);
        if !block.skip_nan || nans == elements.len() {
            return;
        }
    }
    block.offer_extremes(isa, extremes, summary);
    if summary.is_finite() {
        let magnitudes = Magnitudes { extremes: extremes.map(AsPrimitive::as_), below_least };
        digits::add_floats::<F>(isa, elements, magnitudes, nans > 0, &mut summary.sum);
        if let Some(squares) = &mut summary.squares {
            squares::add_floats::<F>(isa, elements, magnitudes, squares);
        }
    }
}

struct Survey<W> {
    /// The max and the min.
    extremes: [W; 2],
    /// As in [`Magnitudes`].
    below_least: u64,
    /// A NaN that is not skipped decides every result, so then only one is counted.
    nans: usize,
}

fn survey<F: Float, const SKIPS_NAN: bool>(isa: impl Isa, elements: &[F::Bits]) -> Survey<F::Bits> {
    isa.run(
        #[inline(always)]
        move || {
            // Both orders fold into constants. NaNs have the greatest keys in the second order, so they never decide
            // the least.
            let (for_max, for_min) =
                (Order::new(Extreme::Max, F::DTYPE, SKIPS_NAN), Order::new(Extreme::Max, F::DTYPE, false));
            let (zero, one, all) = (F::Bits::zero(), F::Bits::one(), F::Bits::max_value());
            let (mut greatest, mut least, mut below_least, mut skipped) = (zero, all, all, zero);
            for &element in elements {
                let key = for_max.loose_key(element);
                // Comparing a float with itself is one instruction, unless it must be widened first.
                let is_native = size_of::<F::Bits>() == size_of::<F::Native>();
                let is_skipped = if is_native { F::is_nan(element) } else { for_max.is_skipped(key.as_()) };
                (greatest, least) = (greatest.max(key), least.min(for_min.loose_key(element)));
                // Doubling drops the sign, and taking one off wraps a zero round to the top.
                below_least = below_least.min((element << 1).wrapping_sub(&one));
                skipped = skipped.wrapping_add(&if is_skipped { one } else { zero });
            }
            let extremes = [for_max.element(greatest), for_min.element(least)];
            let nans = if SKIPS_NAN { skipped.as_() as usize } else { usize::from(F::is_nan(extremes[0])) };
            Survey { extremes, below_least: below_least.unsigned_shr(1).as_(), nans }
        },
    )
}
