//! A [`Summary`] as the bytes that users store and send. `docs/accumulators.md` defines them.
//!
//! Both formats are frozen: every later release must read them. A summary has just one encoding, so equal data gives
//! equal bytes.

use std::fmt::Display;

use bytemuck::{Pod, Zeroable};

use super::summary::{Candidate, Summary};
use super::{KulischSum, Number, Order, SquareSum};
use crate::error::{Result, ensure, error};
use crate::problem::{ACCUMULATOR_BYTES, Dtype, Extreme};

const MAGIC: [u8; 8] = *b"MATRACCU";
const FORMAT_WITHOUT_SQUARES: u32 = 1;
/// The latest.
const FORMAT_WITH_SQUARES: u32 = 2;
/// The types numbered from 1, as in the C interface.
const DTYPES: [Dtype; 12] = {
    use Dtype::*;
    [F32, F64, F16, Bf16, U8, I8, U16, I16, U32, I32, U64, I64]
};

const _: () = assert!(cfg!(target_endian = "little"), "the fields are stored as they lie in memory");
const _: () = assert!(size_of::<Accumulator>() == ACCUMULATOR_BYTES && KulischSum::UNIT_DIGIT == 34);
const _: () = assert!(SquareSum::UNIT_DIGIT == 68);

/// Any bytes, until [`Self::read`] has accepted them. Every format keeps `magic`, `format` and `checksum` in place.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Accumulator {
    magic: [u8; 8],
    format: u32,
    dtype: u32,
    count: u64,
    skipped: u64,
    max: u64,
    max_index: i64,
    min: u64,
    min_index: i64,
    /// One integer in two's complement, in units of 2^-1088.
    sum: [u32; 68],
    /// Likewise, in units of 2^-2176. Zero in format 1.
    squares: [u32; 134],
    /// Zero.
    reserved: [u8; 148],
    /// The CRC-32 of all the bytes before it.
    checksum: u32,
}

impl Accumulator {
    pub fn new(summary: &Summary) -> Self {
        if summary.elements() == 0 {
            return Self::zeroed();
        }
        let [max, min] = [summary.max, summary.min].map(|extreme| extreme.unwrap_or(Candidate { bits: 0, index: 0 }));
        let mut accumulator = Self {
            magic: MAGIC,
            format: if summary.squares.is_some() { FORMAT_WITH_SQUARES } else { FORMAT_WITHOUT_SQUARES },
            dtype: (1..).zip(DTYPES).find(|&(_, dtype)| dtype == summary.dtype).expect("each type is numbered").0,
            count: summary.count,
            skipped: summary.skipped,
            max: max.bits,
            max_index: max.index,
            min: min.bits,
            min_index: min.index,
            sum: if summary.is_finite() { summary.sum.finite().twos_complement() } else { [0; _] },
            squares: summary
                .squares
                .as_ref()
                .filter(|_| summary.is_finite())
                .map_or([0; _], SquareSum::twos_complement),
            ..Self::zeroed()
        };
        accumulator.checksum = accumulator.crc();
        accumulator
    }

    /// `None` where it is empty. `name` is the argument's, for messages.
    pub fn read(&self, name: impl Display) -> Result<Option<Summary>> {
        if self.magic != MAGIC {
            ensure!(
                are_zero(bytemuck::bytes_of(self)),
                Argument,
                "{name} is no accumulator: its bytes are not all zero, and start with \"{}\", not \"{}\"; zero a new \
                 one before its first use",
                self.magic.escape_ascii(),
                MAGIC.escape_ascii()
            );
            return Ok(None);
        }
        let (stored, computed) = (self.checksum, self.crc());
        ensure!(
            stored == computed,
            Argument,
            "{name} is damaged: its checksum is {stored:#010x}, but its {ACCUMULATOR_BYTES} bytes give {computed:#010x}"
        );
        let Self { format, dtype, .. } = *self;
        ensure!(
            format <= FORMAT_WITH_SQUARES,
            Unsupported,
            "{name} has format {format}, but this release reads up to {FORMAT_WITH_SQUARES}"
        );
        ensure!(
            dtype as usize <= DTYPES.len(),
            Unsupported,
            "{name} has the element type {dtype}, but this release knows 1 to {}",
            DTYPES.len()
        );
        let summary = self.decoded().map_err(|fault| error!(Argument, "{name} is no valid accumulator: {fault}"))?;
        Ok(Some(summary))
    }

    /// Adds to bytes that [`Self::read`] has accepted, and that are empty or of the same type and format, with room
    /// in the count.
    pub fn add(&mut self, summary: &Summary) {
        // The formats count what is left out only for floats.
        let mut total = Summary { skipped: if summary.dtype.is_float() { summary.skipped } else { 0 }, ..*summary };
        if total.elements() == 0 {
            return;
        }
        if self.magic == MAGIC {
            total.merge(&self.summary(summary.dtype));
        }
        *self = Self::new(&total);
    }

    fn crc(&self) -> u32 {
        crc32fast::hash(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }

    fn summary(&self, dtype: Dtype) -> Summary {
        let extreme = |bits, index| (self.count > 0).then_some(Candidate { bits, index });
        Summary {
            dtype,
            count: self.count,
            skipped: self.skipped,
            sum: KulischSum::from_twos_complement(&self.sum),
            squares: (self.format == FORMAT_WITH_SQUARES).then(|| SquareSum::from_twos_complement(&self.squares)),
            max: extreme(self.max, self.max_index),
            min: extreme(self.min, self.min_index),
        }
    }

    /// A checksum says nothing of who wrote the fields. What passes here still passes after any merge, so no
    /// arithmetic on it can overflow.
    fn decoded(&self) -> Result<Summary, &'static str> {
        let require = |condition: bool, fault| condition.then_some(()).ok_or(fault);
        require(self.format > 0 && self.dtype > 0, "its format or its element type is 0")?;
        let has_no_squares = are_zero(bytemuck::bytes_of(&self.squares));
        require(
            are_zero(&self.reserved) && (has_no_squares || self.format == FORMAT_WITH_SQUARES),
            "its reserved bytes are not zero",
        )?;
        let dtype = DTYPES[self.dtype as usize - 1];
        require((1..1 << 63).contains(&self.count.saturating_add(self.skipped)), "its counts are out of range")?;
        require(self.skipped == 0 || dtype.is_float(), "it has skipped integers")?;
        let (summary, has_no_sum) = (self.summary(dtype), self.sum == [0; _] && has_no_squares);
        if self.count == 0 {
            let extremes = (self.max, self.max_index, self.min, self.min_index);
            return require(extremes == (0, 0, 0, 0) && has_no_sum, "it has values, but no count").map(|()| summary);
        }

        require(self.max_index >= 0 && self.min_index >= 0, "an index is negative")?;
        require((self.max | self.min).unbounded_shr(dtype.bits()) == 0, "an extreme is wider than its type")?;
        let [max, min] = [self.max, self.min].map(|bits| Number::from_bits(dtype, bits));
        if max == Number::Nan || min == Number::Nan {
            let is_the_one_nan = self.max == Number::Nan.to_bits(dtype) && summary.min == summary.max;
            require(is_the_one_nan, "its extremes are not the same quiet NaN")?;
        }
        let order = Order::new(Extreme::Max, dtype, false);
        require(order.key(self.min) <= order.key(self.max), "its min is above its max")?;
        if summary.is_finite() {
            let doubles =
                [min.to_bits(Dtype::F64), summary.sum.finish(Some(self.count), Dtype::F64), max.to_bits(Dtype::F64)];
            require(doubles.is_sorted_by_key(|&bits| ordinal(bits)), "its mean lies outside its extremes")?;
            if summary.squares.is_some() {
                let magnitudes = Order::new(Extreme::MaxAbs, dtype, false);
                let largest = if magnitudes.key(self.max) >= magnitudes.key(self.min) { max } else { min };
                let are_possible = summary.moments().are_possible(self.count, largest);
                require(are_possible, "its sum of squares contradicts its sum or its extremes")?;
            }
        } else {
            require(has_no_sum, "it has a finite sum beside an extreme that is not finite")?;
        }
        Ok(summary)
    }
}

/// Without an early exit, so that it vectorises.
fn are_zero(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |any, byte| any | byte) == 0
}

/// Orders doubles, with both zeros equal, and leaves the caller's floating-point flags alone.
fn ordinal(bits: u64) -> i64 {
    let magnitude = bits.cast_signed() & i64::MAX;
    if bits.cast_signed() < 0 { -magnitude } else { magnitude }
}
