//! Describes an element type to the kernels.

use crate::backend::cuda::params::Format;
use crate::problem::{Dtype, Encoding};

pub fn format(dtype: Dtype) -> Format {
    let all = u64::MAX >> (64 - dtype.bits());
    let (fraction_bits, highest, lowest) = match dtype.encoding() {
        Encoding::Unsigned => (0, all, 0),
        Encoding::Signed => (0, all / 2, !(all / 2) as i64),
        Encoding::Float { fraction_bits } => (fraction_bits, (all / 2) >> fraction_bits << fraction_bits, 0),
    };
    let nan = if dtype.is_float() { highest | 1 << (fraction_bits - 1) } else { 0 };
    Format { bytes: dtype.size() as u32, fraction_bits, highest, lowest, nan }
}
