//! An accumulator's bytes, written from `docs/accumulators.md`.

use super::{Number, Totals, Values, reduce};
use crate::abi::Accumulator;
use crate::case::{Case, Op};
use dashu_int::IBig;

#[derive(Clone, Debug)]
pub struct Fields {
    pub format: u32,
    pub dtype: u32,
    pub count: u64,
    pub skipped: u64,
    /// The bits and the index.
    pub max: (u64, i64),
    pub min: (u64, i64),
    /// In units of 2^-1088.
    pub sum: IBig,
    /// In units of 2^-2176, and 0 in format 1.
    pub squares: IBig,
    pub reserved: [u8; 148],
}

impl Fields {
    /// For each matrix and channel of a global case that has elements.
    pub fn of(case: &Case, elements: &[u64]) -> Vec<Self> {
        let [batch, rows, cols, channels] = case.shape;
        let [max, min] = [Op::Max, Op::Min]
            .map(|op| reduce(&Case { op, output: Some(case.dtype), indices: true, min_count: 0, ..*case }, elements));
        let values = Values::new(case, elements);
        let fields = |i: usize| {
            let plane = (0..rows * cols).filter_map(|position| values.at(i / channels, i % channels, position));
            let each = plane.map(|bits| Totals::of(Number::decode(case.dtype, bits), case.keep_squares));
            let Totals { count, sum, squares } = each.fold(Totals::EMPTY, |all, one| all.plus(&one));
            let [max, min] = [&max, &min].map(|it| if count > 0 { (it.values[i], it.indices[i]) } else { (0, 0) });
            let (sum, squares) = (in_units(sum, -1088), in_units(squares, -2176));
            let format = if case.keep_squares { 2 } else { 1 };
            let skipped = if case.dtype.float().is_some() { (rows * cols) as u64 - count } else { 0 };
            Self { format, dtype: case.dtype as u32, count, skipped, max, min, sum, squares, reserved: [0; _] }
        };
        (0..batch * channels).map(fields).collect()
    }

    pub fn encode(&self) -> Accumulator {
        let mut bytes = b"MATRACCU".to_vec();
        bytes.extend([self.format, self.dtype].into_iter().flat_map(u32::to_le_bytes));
        let words = [self.count, self.skipped, self.max.0, self.max.1 as u64, self.min.0, self.min.1 as u64];
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        for (total, end) in [(&self.sum, 336), (&self.squares, 872)] {
            bytes.extend(total.to_le_bytes());
            bytes.resize(end, if *total < IBig::ZERO { 0xff } else { 0 });
        }
        bytes.extend(self.reserved);
        bytes.extend(crc32(&bytes).to_le_bytes());
        Accumulator(bytes.try_into().expect("the fields fill 1 KiB"))
    }
}

/// How often 2 to the power goes into the total; 0 if that is not finite.
fn in_units(total: Number, unit: i32) -> IBig {
    if let Number::Finite(integer, exponent) = total { integer << (exponent - unit) as usize } else { IBig::ZERO }
}

/// By its definition, so that it checks the crate that the library uses.
fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}
