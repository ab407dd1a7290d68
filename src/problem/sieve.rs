//! Which elements are values, and which results have too few of them.

use super::{Dtype, Encoding, Map, Op};

/// Stands between a problem and its input, where plain loads will not do or where values must be counted. Every element
/// that it does not leave out is a value. It may leave out none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sieve {
    /// The bits of an element that is left out. Never a NaN.
    pub nodata: Option<u64>,
    /// Never set for integers.
    pub skips_nan: bool,
    /// Without one, each element lies at its address and there is no mask.
    pub map: Option<Map>,
}

/// When a result is missing, and what is written for it then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Missing {
    pub min_count: u64,
    /// In the output's type. `None` stands for NaN, or 0 in an integer type.
    pub fill: Option<u64>,
}

impl Sieve {
    /// A no-data value that is a NaN matches every NaN.
    pub(super) fn new(dtype: Dtype, skip_nan: bool, nodata: Option<u64>, map: Option<Map>) -> Self {
        let is_nan = |bits: u64| bits & dtype.magnitude_mask() > dtype.largest_magnitude();
        let skips_nan = dtype.is_float() && (skip_nan || nodata.is_some_and(is_nan));
        Self { nodata: nodata.filter(|&bits| !is_nan(bits)), skips_nan, map }
    }

    /// The bits of an element that are compared with the no-data value, and what they are in one that equals it.
    pub fn nodata_pattern(&self, dtype: Dtype) -> Option<(u64, u64)> {
        let nodata = self.nodata?;
        let is_zero = nodata & dtype.magnitude_mask() == 0;
        Some(if is_zero { (dtype.magnitude_mask(), 0) } else { (u64::MAX >> (u64::BITS - dtype.bits()), nodata) })
    }

    /// Whether an element that is not masked is left out.
    #[cfg(test)]
    pub fn leaves_out(&self, dtype: Dtype, bits: u64) -> bool {
        self.nodata_pattern(dtype).is_some_and(|(compared, pattern)| bits & compared == pattern)
            || self.skips_nan && bits & dtype.magnitude_mask() > dtype.largest_magnitude()
    }

    /// Whether every element is a value.
    pub fn keeps_all(&self) -> bool {
        self.nodata.is_none() && !self.skips_nan && self.map.is_none_or(|map| map.mask.is_none())
    }
}

impl Missing {
    /// `positions` are the values and any counted padding.
    #[inline]
    pub fn applies(&self, op: Op, values: u64, positions: u64) -> bool {
        op != Op::Count && (values < self.min_count || positions < op.least_positions())
    }

    /// What is written for a missing result.
    pub fn bits(&self, dtype: Dtype) -> u64 {
        let nan = match dtype.encoding() {
            Encoding::Float { fraction_bits } => dtype.largest_magnitude() | 1 << (fraction_bits - 1),
            Encoding::Unsigned | Encoding::Signed => 0,
        };
        self.fill.unwrap_or(nan)
    }
}

impl Dtype {
    /// All an element's bits but a float's sign.
    pub const fn magnitude_mask(self) -> u64 {
        u64::MAX >> (u64::BITS - self.bits() + self.is_float() as u32)
    }

    /// Under [`Self::magnitude_mask`], only a NaN has greater bits.
    pub const fn largest_magnitude(self) -> u64 {
        match self.encoding() {
            Encoding::Float { fraction_bits } => self.magnitude_mask() >> fraction_bits << fraction_bits,
            Encoding::Unsigned | Encoding::Signed => self.magnitude_mask(),
        }
    }
}
