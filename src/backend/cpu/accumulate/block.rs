//! Adds a small block of elements to a [`Summary`]. The first loop over it fills the cache for the others.

use num_traits::{AsPrimitive, WrappingAdd, Zero};

use super::sums;
use crate::backend::cpu::arithmetic::{Bf16, F16, Float, Integer};
use crate::backend::cpu::blocks::{Extent, candidates, position};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::census::fill_unflagged;
use crate::backend::cpu::memory::Elements;
use crate::backend::cpu::tuning::BLOCK_BYTES;
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::error::Result;
use crate::exact::{Order, Summary, Word};
use crate::problem::{Dtype, Extreme, INNER, OUTER};

#[derive(Default)]
pub struct Space {
    gathered: Buffer,
    flags: Buffer,
    candidates: Buffer,
}

/// Takes at most [`most_elements`](crate::backend::cpu::blocks::most_elements) of one channel of one matrix. It needs
/// the default floating-point mode.
#[inline(never)]
pub fn summarise(
    instructions: InstructionSet,
    elements: &Elements,
    skip_nan: bool,
    space: &mut Space,
    summary: &mut Summary,
) -> Result<()> {
    let bytes = elements.packed(&mut space.gathered)?;
    let block = &mut Block { instructions, bytes, candidates: bytes, flags: &[], left_out: 0, elements, skip_nan };
    if elements.are_sifted() {
        let (flags, size) = (elements.flags().packed(&mut space.flags)?, elements.size());
        const { assert!(BLOCK_BYTES <= u16::MAX as usize) };
        block.left_out = flags.len() - usize::from(flags.iter().map(|&flag| u16::from(flag)).sum::<u16>());
        summary.skipped += block.left_out as u64;
        if block.left_out == flags.len() {
            return Ok(());
        }
        if block.left_out > 0 {
            let first = position(instructions, flags, |flag| flag != 0).expect("there is a value");
            let value = bytes[first * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let candidates = space.candidates.items(bytes.len())?;
            candidates.copy_from_slice(bytes);
            fill_unflagged(candidates, flags, value);
            (block.candidates, block.flags) = (candidates, flags);
        }
    }
    match summary.dtype {
        Dtype::F32 => floats::<f32>(block, summary),
        Dtype::F64 => floats::<f64>(block, summary),
        Dtype::F16 => floats::<F16>(block, summary),
        Dtype::Bf16 => floats::<Bf16>(block, summary),
        Dtype::U8 => integers::<u8>(block, summary),
        Dtype::I8 => integers::<i8>(block, summary),
        Dtype::U16 => integers::<u16>(block, summary),
        Dtype::I16 => integers::<i16>(block, summary),
        Dtype::U32 => integers::<u32>(block, summary),
        Dtype::I32 => integers::<i32>(block, summary),
        Dtype::U64 => integers::<u64>(block, summary),
        Dtype::I64 => integers::<i64>(block, summary),
    }
    Ok(())
}

struct Block<'a> {
    instructions: InstructionSet,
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
    /// Takes the [`candidates`], of which none is a NaN.
    fn offer_extremes<W: Word>(&self, candidates: [W; 3], summary: &mut Summary) {
        let [max, min] = [Extreme::Max, Extreme::Min].map(|extreme| {
            let order = Order::new(extreme, summary.dtype, false);
            candidates.into_iter().max_by_key(|&bits| order.loose_key(bits)).expect("there are three")
        });
        let locate = |wanted: W| self.locate(move |element: W| element == wanted);
        summary.offer_max(max.as_(), self.elements.first_index(), || locate(max));
        summary.offer_min(min.as_(), self.elements.first_index(), || locate(min));
    }

    /// The lowest index of the values that match, of which there is one.
    fn locate<W: Word>(&self, matches: impl Fn(W) -> bool + Copy) -> i64 {
        let [along, lines] = [INNER, OUTER].map(|axis| self.elements.steps(axis));
        let first_in = |(line, elements): (i64, &[W])| {
            let step = if self.left_out > 0 && matches(W::zero()) {
                let flags = &self.flags[line as usize * along.count..];
                elements.iter().zip(flags).position(|(&element, &flag)| flag != 0 && matches(element))
            } else {
                position(self.instructions, elements, matches)
            };
            Some(line * lines.index_weight + step? as i64 * along.index_weight)
        };
        let lines = (0..).zip(bytemuck::cast_slice(self.bytes).chunks(along.count));
        self.elements.first_index() + lines.filter_map(first_in).min().expect("an element matches")
    }
}

fn integers<E: Integer>(block: &Block, summary: &mut Summary) {
    let elements: &[E] = bytemuck::cast_slice(block.bytes);
    summary.count += (elements.len() - block.left_out) as u64;
    sums::add_integers(block.instructions, elements, summary);
    let candidates = candidates::<E::Bits>(block.instructions, bytemuck::cast_slice(block.candidates), E::DTYPE);
    block.offer_extremes(candidates, summary);
}

fn floats<F: Float>(block: &Block, summary: &mut Summary) {
    let [elements, values] = [block.bytes, block.candidates].map(bytemuck::cast_slice::<u8, F::Bits>);
    let (mut candidates, mut nans) = (candidates(block.instructions, values, F::DTYPE), 0);
    if candidates.into_iter().any(F::is_nan) {
        // A NaN that is not skipped decides every result, so then only one is counted.
        (candidates, nans) =
            if block.skip_nan { without_nans::<F>(block.instructions, values) } else { (candidates, 1) };
        summary.add_nans(nans as u64, block.skip_nan, block.elements.first_index(), || block.locate(F::is_nan));
    }
    summary.count += (elements.len() - block.left_out - nans) as u64;
    if nans > 0 && (!block.skip_nan || nans == elements.len()) {
        return;
    }
    block.offer_extremes(candidates, summary);
    if summary.is_finite() {
        let largest = candidates.into_iter().map(|bits| bits.as_() & F::DTYPE.magnitude_mask()).fold(0, u64::max);
        let extent = Extent { largest, ..Extent::of::<F>(block.instructions, elements) };
        let exponents = extent.exponents::<F>().expect("the values are finite");
        sums::add_floats::<F>(block.instructions, elements, exponents, nans > 0, summary);
    }
}

/// The [`candidates`] among the elements that are not NaN, and how many are.
fn without_nans<F: Float>(instructions: InstructionSet, elements: &[F::Bits]) -> ([F::Bits; 3], usize) {
    with_isa!(instructions, |isa| isa.run(
        #[inline(always)]
        move || {
            // Both orders fold into constants.
            let [for_max, for_min] =
                [Order::new(Extreme::Max, F::DTYPE, true), Order::new(Extreme::Min, F::DTYPE, true)];
            let [mut max, mut min, mut nans] = [F::Bits::zero(); 3];
            for &element in elements {
                let key = for_max.loose_key(element);
                (max, min) = (max.max(key), min.max(for_min.loose_key(element)));
                nans = nans.wrapping_add(&Word::truncated(for_max.is_skipped(key.as_()).into()));
            }
            ([for_max.element(max), for_min.element(min), for_min.element(min)], nans.as_() as usize)
        }
    ))
}
