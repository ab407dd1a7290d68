//! An accumulator's bytes, written from `docs/accumulators.md`.

use super::{Number, reduce};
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
    pub reserved: [u8; 684],
}

impl Fields {
    /// For each matrix and channel of a global case that has elements.
    pub fn of(case: &Case, elements: &[u64]) -> Vec<Self> {
        let [batch, rows, cols, channels] = case.shape;
        let [max, min] = [Op::Max, Op::Min]
            .map(|op| reduce(&Case { op, output: Some(case.dtype), indices: true, ..*case }, elements));
        let fields = |i: usize| {
            let plane = elements[i / channels * rows * cols * channels + i % channels..].iter().step_by(channels);
            let numbers = plane.take(rows * cols).map(|&bits| Number::decode(case.dtype, bits));
            let counted = numbers.filter(|number| !(case.skip_nan && matches!(number, Number::Nan)));
            let (total, count) =
                counted.fold((Number::ZERO, 0), |(total, count), number| (total.plus(&number), count + 1));
            let [max, min] = [&max, &min].map(|it| if count > 0 { (it.values[i], it.indices[i]) } else { (0, 0) });
            let sum =
                if let Number::Finite(n, exponent) = total { n << (exponent + 1088) as usize } else { IBig::ZERO };
            let skipped = (rows * cols) as u64 - count;
            Self { format: 1, dtype: case.dtype as u32, count, skipped, max, min, sum, reserved: [0; _] }
        };
        (0..batch * channels).map(fields).collect()
    }

    pub fn encode(&self) -> Accumulator {
        let mut bytes = b"MATRACCU".to_vec();
        bytes.extend([self.format, self.dtype].into_iter().flat_map(u32::to_le_bytes));
        let words = [self.count, self.skipped, self.max.0, self.max.1 as u64, self.min.0, self.min.1 as u64];
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        bytes.extend(self.sum.to_le_bytes());
        bytes.resize(336, if self.sum < IBig::ZERO { 0xff } else { 0 });
        bytes.extend(self.reserved);
        bytes.extend(crc32(&bytes).to_le_bytes());
        Accumulator(bytes.try_into().expect("the fields fill 1 KiB"))
    }
}

/// By its definition, so that it checks the crate that the library uses.
fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}
