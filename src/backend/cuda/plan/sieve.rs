//! Describes a problem's sieve to the kernels that sift.

use arrayvec::ArrayVec;
use bytemuck::Zeroable;

use super::job::divisor;
use super::keys::repeated;
use crate::backend::cuda::catalog::{CHUNK_BYTES, Kernel};
use crate::backend::cuda::params::{self, MAPPED, MASKED_ALIKE, MapDigit, UNMASKED};
use crate::problem::{Border, Dtype, Map, MapAxis, Missing, Op, Problem, Sieve};

pub fn sieve(problem: &Problem, sieve: &Sieve) -> params::Sieve {
    let dtype = problem.dtype;
    let (compared, pattern) = sieve.nodata_pattern(dtype).unwrap_or((0, 1));
    let nan_addend = if sieve.skips_nan { dtype.magnitude_mask() - dtype.largest_magnitude() } else { 0 };
    let mut params = params::Sieve {
        compared: repeated(compared, dtype),
        pattern: repeated(pattern, dtype),
        nan_addend: repeated(nan_addend, dtype),
        missing: missing(problem.missing, problem.op, problem.output_dtype),
        layout: UNMASKED,
        counts_padding: problem.axes.iter().any(|axis| axis.counted_before + axis.counted_after > 0).into(),
        ..Zeroable::zeroed()
    };
    if let Some(map) = &sieve.map {
        let digits = merged_digits(map);
        params.map = self::map(map, &digits);
        params =
            with_mask_alike(params, map, &digits, dtype.size()).unwrap_or(params::Sieve { layout: MAPPED, ..params });
    }
    params
}

/// An extreme of no values is missing by its count. The kernels tell from a divisor whether another op is undefined.
pub fn missing(missing: Missing, op: Op, dtype: Dtype) -> params::Missing {
    let min_count = if op == Op::Count { 0 } else { missing.min_count.max(op.reduction().selects().into()) };
    params::Missing { min_count, fill: missing.bits(dtype) }
}

/// What a kernel's sieve takes of a block's shared memory.
pub fn shared_bytes(kernel: Kernel) -> usize {
    if kernel.reducer().sifts { size_of::<params::Sieve>() } else { 0 }
}

/// The slowest first, with those made one that follow each other in every respect.
fn merged_digits(map: &Map) -> ArrayVec<MapAxis, 4> {
    let mut digits = ArrayVec::<MapAxis, 4>::new();
    for slower in map.digits().rev() {
        let follows = |faster: &&mut MapAxis| {
            let steps = |axis: &MapAxis| [axis.pitch as isize, axis.stride, axis.mask_stride];
            map.border.is_none() && steps(faster).map(|step| step.wrapping_mul(faster.len as isize)) == steps(slower)
        };
        match digits.last_mut().filter(follows) {
            Some(faster) => faster.len *= slower.len,
            None => digits.push(*slower),
        }
    }
    digits.reverse();
    digits
}

fn map(map: &Map, digits: &[MapAxis]) -> params::Map {
    let constant = if let Some(Border::Constant(bits)) = map.border { Some(bits) } else { None };
    let mut params = params::Map {
        origin: map.origin as u64,
        data: map.data as u64,
        mask: map.mask.unwrap_or(0) as u64,
        constant: constant.unwrap_or(0),
        has_constant: constant.is_some().into(),
        count: digits.len() as u32,
        digits: Zeroable::zeroed(),
    };
    for (digit, axis) in params.digits.iter_mut().zip(digits) {
        let (period, turn) = map.border.and_then(|border| border.folding(axis.len)).unwrap_or((1, 0));
        *digit = MapDigit {
            pitch: divisor(axis.pitch),
            before: axis.before as i64,
            len: axis.len as i64,
            stride: axis.stride as i64,
            mask_stride: axis.mask_stride as i64,
            period: divisor(period),
            bias: axis.before.next_multiple_of(period) as i64,
            turn: turn as i64,
        };
    }
    params
}

/// For elements in place whose mask has the same layout, or the same but for the pitch of its rows.
fn with_mask_alike(params: params::Sieve, map: &Map, digits: &[MapAxis], size: usize) -> Option<params::Sieve> {
    let mask = map.mask.filter(|_| map.is_in_place)?;
    let skew = |axis: &MapAxis| axis.mask_stride - axis.stride / size as isize;
    let (first_row, mask_offset) = (map.data / CHUNK_BYTES * CHUNK_BYTES, mask.wrapping_sub(map.data / size));
    let (row_pitch, row_skew) = match digits {
        [rows, within @ ..] if within.iter().all(|axis| skew(axis) == 0) => {
            let end = map.data + within.iter().map(|axis| (axis.len - 1) * axis.pitch).sum::<usize>() + size;
            // Otherwise an aligned chunk could hold elements of two rows.
            let has_own_chunks = rows.pitch.is_multiple_of(CHUNK_BYTES) && end - first_row <= rows.pitch;
            (skew(rows) == 0 || has_own_chunks).then_some((rows.pitch, skew(rows)))?
        }
        [] => (1, 0),
        _ => return None,
    };
    (mask_offset | row_skew.cast_unsigned()).is_multiple_of(CHUNK_BYTES / size).then_some(params::Sieve {
        mask_offset: mask_offset as u64,
        first_row: first_row as u64,
        row_pitch: divisor(row_pitch),
        row_skew: row_skew as i64,
        layout: MASKED_ALIKE,
        ..params
    })
}
