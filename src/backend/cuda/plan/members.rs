//! Describes a bundle's outputs to the kernels that serve them all.

use bytemuck::Zeroable;

use super::format::format;
use super::sieve::missing;
use crate::backend::cuda::params::{DEVIATIONS, Linear, MOST_MEMBERS, Member, Members, SQUARES, SUM, VALUES};
use crate::problem::{Bundle, MOST_OPS, Op};

const _: () = assert!(MOST_MEMBERS == MOST_OPS);

pub fn members(bundle: Bundle) -> Members {
    let mut members = Members { count: bundle.outputs().count() as u64, ..Members::zeroed() };
    for (member, output) in members.at.iter_mut().zip(bundle.outputs()) {
        let (numerator, is_sample) = match output.op {
            Op::Count | Op::Max | Op::Min | Op::MaxAbs => (VALUES, false),
            Op::Sum | Op::Mean => (SUM, false),
            Op::SumSquares | Op::Norm | Op::Rms => (SQUARES, false),
            Op::Variance | Op::Stddev => (DEVIATIONS, false),
            Op::SampleVariance | Op::SampleStddev => (DEVIATIONS, true),
        };
        *member = Member {
            format: format(output.dtype),
            values_offset: output.values_offset as u64,
            indices_offset: output.indices_offset as u64,
            ratio: output.ratio as u32,
            is_min: (output.op == Op::Min).into(),
            converts: (output.dtype != bundle.lead.dtype).into(),
            numerator,
            divides: output.op.divides().into(),
            is_sample: is_sample.into(),
            takes_root: output.op.takes_root().into(),
            padding: 0,
            missing: missing(output.missing, output.op, output.dtype),
            factors: [factor(output.op.divides(), false), factor(numerator == DEVIATIONS, is_sample)],
        };
    }
    members
}

/// n, n - 1 or 1.
fn factor(divides: bool, is_sample: bool) -> Linear {
    if divides {
        Linear { slope: 1.0, offset: if is_sample { -1.0 } else { 0.0 } }
    } else {
        Linear { slope: 0.0, offset: 1.0 }
    }
}
