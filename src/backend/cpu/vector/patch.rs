//! Adds a small rectangle of elements to a [`Summary`]. The first loop over it fills the cache for the others.

use std::slice;

use bytemuck::Pod;
use num_traits::{AsPrimitive, Float, PrimInt};

use super::convert::{self, Bf16, F16};
use super::isa::{self, InstructionSet, Isa, Level};
use super::slices::{self, Survey};
use crate::backend::cpu::memory::Steps;
use crate::error::Result;
use crate::exact::{Number, Summary};
use crate::problem::{Dtype, Op};

/// A patch takes at most this much once packed: half of the smallest level-1 cache.
const MOST_BYTES: usize = 16 << 10;

/// Halves are widened to floats as they are packed.
pub fn most_elements(dtype: Dtype) -> usize {
    MOST_BYTES / dtype.size().max(if dtype.is_float() { size_of::<f32>() } else { 1 })
}

pub struct Patch {
    pub address: usize,
    /// The first element's, which is the lowest: no index weight is negative.
    index: i64,
    along: Steps,
    lines: Steps,
    skip_nan: bool,
}

/// Room for a packed patch.
pub struct Staging(Vec<u64>);

/// Needs the default floating-point mode, and a patch of at most [`most_elements`] of the summary's type.
pub type Summarise = unsafe fn(&Patch, &mut Staging, &mut Summary);

pub fn summariser(dtype: Dtype, instructions: InstructionSet) -> Summarise {
    fn of<I: Isa>(dtype: Dtype) -> Summarise {
        match dtype {
            Dtype::F32 => floats::<I, f32, f32>,
            Dtype::F64 => floats::<I, f64, f64>,
            Dtype::F16 => floats::<I, F16, f32>,
            Dtype::Bf16 => floats::<I, Bf16, f32>,
            Dtype::U8 => integers::<I, u8>,
            Dtype::I8 => integers::<I, i8>,
            Dtype::U16 => integers::<I, u16>,
            Dtype::I16 => integers::<I, i16>,
            Dtype::U32 => integers::<I, u32>,
            Dtype::I32 => integers::<I, i32>,
            Dtype::U64 => integers::<I, u64>,
            Dtype::I64 => integers::<I, i64>,
        }
    }
    match instructions.0 {
        Level::Portable => of::<isa::Portable>(dtype),
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => of::<isa::Avx2>(dtype),
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => of::<isa::Avx512>(dtype),
    }
}

impl Staging {
    pub fn new() -> Result<Self> {
        let mut words = Vec::new();
        words.try_reserve_exact(MOST_BYTES / size_of::<u64>())?;
        Ok(Self(words))
    }
}

impl Patch {
    /// The side that is faster in memory comes first.
    pub fn new((address, index): (usize, i64), (faster, slower): (Steps, Steps), skip_nan: bool) -> Self {
        /// Shorter lines cost more to start than a stride costs to follow.
        const SHORT: usize = 16;
        let (along, lines) = if faster.count < slower.count.min(SHORT) { (slower, faster) } else { (faster, slower) };
        Self { address, index, along, lines, skip_nan }
    }

    /// The elements line after line: in place where they lie so already.
    unsafe fn packed<'a, I: Isa, Stored: Copy, E>(
        &self,
        staging: &'a mut Staging,
        widen: impl Fn(Stored) -> E + Copy,
    ) -> &'a [E] {
        let Self { address, along, lines, .. } = *self;
        let size = size_of::<Stored>() as isize;
        let to = staging.0.as_mut_ptr().cast::<E>();
        // SAFETY: the caller promises the patch, which fits the staging buffer. Widening to the same size changes no
        // bit.
        unsafe {
            if size_of::<Stored>() == size_of::<E>() && along.stride == size && lines.count == 1 {
                return slice::from_raw_parts(address as *const E, along.count);
            }
            I::run(
                #[inline(always)]
                move || {
                    for line in 0..lines.count {
                        let from = (address as *const Stored).byte_offset(line as isize * lines.stride);
                        let to = to.add(line * along.count);
                        // A constant step lets the usual numbers of channels be shuffled out of whole vectors.
                        match along.stride / size {
                            1 => gather(from, 1, to, along.count, widen),
                            2 => gather(from, 2, to, along.count, widen),
                            3 => gather(from, 3, to, along.count, widen),
                            4 => gather(from, 4, to, along.count, widen),
                            step => gather(from, step, to, along.count, widen),
                        }
                    }
                },
            );
            slice::from_raw_parts(to, along.count * lines.count)
        }
    }

    /// The lowest index of the packed elements that match, of which there is one.
    unsafe fn locate<I: Isa, E: Copy>(&self, elements: &[E], matches: impl Fn(E) -> bool + Copy) -> i64 {
        let first_in = |(line, elements): (i64, &[E])| {
            // SAFETY: the caller promises the instruction set.
            let position = unsafe { slices::position::<I, E>(elements, matches) }?;
            Some(self.index + line * self.lines.index_weight + position as i64 * self.along.index_weight)
        };
        (0..).zip(elements.chunks(self.along.count)).filter_map(first_in).min().expect("an element matches")
    }
}

#[inline(always)]
unsafe fn gather<Stored, E>(from: *const Stored, step: isize, to: *mut E, len: usize, widen: impl Fn(Stored) -> E) {
    for i in 0..len {
        // SAFETY: the caller promises both lines.
        unsafe { to.add(i).write(widen(from.offset(i as isize * step).read())) };
    }
}

unsafe fn integers<I: Isa, E>(patch: &Patch, staging: &mut Staging, summary: &mut Summary)
where
    E: Pod + PrimInt + AsPrimitive<i32> + AsPrimitive<i64>,
{
    // SAFETY: as for `Summarise`.
    unsafe {
        let elements = patch.packed::<I, E, E>(staging, |element| element);
        let (max, min, [low, high]) = slices::survey_integers::<I, E>(elements);
        summary.count += elements.len() as u64;
        summary.sum.add_scaled(low, 0);
        summary.sum.add_scaled(high, 32);
        for (op, extreme) in [(Op::Max, max), (Op::Min, min)] {
            summary.offer(op, bits(extreme), patch.index, || patch.locate::<I, E>(elements, |x| x == extreme));
        }
    }
}

unsafe fn floats<I: Isa, Stored: convert::Float<Native = F>, F>(
    patch: &Patch,
    staging: &mut Staging,
    summary: &mut Summary,
) where
    F: Pod + Float + Into<f64> + slices::Bits,
{
    // SAFETY: as for `Summarise`.
    unsafe {
        let elements = patch.packed::<I, _, F>(staging, Stored::native);
        let survey = slices::survey_floats::<I, F>(elements);
        let Survey { max, min, nans, .. } = survey;
        if nans > 0 {
            summary.add_nans(nans as u64, patch.skip_nan, patch.index, || patch.locate::<I, F>(elements, F::is_nan));
        }
        if nans == elements.len() {
            return;
        }
        summary.count += (elements.len() - nans) as u64;
        for (op, extreme, winning_zero) in [(Op::Max, max, F::zero()), (Op::Min, min, F::neg_zero())] {
            let is = |wanted: F| move |element: F| bits(element) == bits(wanted);
            // The survey took the two zeros for equal.
            let has_winning_zero = extreme.is_zero() && slices::position::<I, F>(elements, is(winning_zero)).is_some();
            let extreme = if has_winning_zero { winning_zero } else { extreme };
            let stored = Number::from_bits(Dtype::F64, extreme.into().to_bits()).to_bits(Stored::DTYPE);
            summary.offer(op, stored, patch.index, || patch.locate::<I, F>(elements, is(extreme)));
        }
        if summary.is_finite() {
            slices::add_floats::<I, F>(elements, &survey, Stored::DTYPE, &mut summary.sum);
        }
    }
}

#[inline(always)]
fn bits<E: Pod>(element: E) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<E>()].copy_from_slice(bytemuck::bytes_of(&element));
    u64::from_le_bytes(bytes)
}
