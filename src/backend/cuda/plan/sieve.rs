//! Describes a problem's sieve to the kernels that sift.

use arrayvec::ArrayVec;
use bytemuck::Zeroable;

use super::job::divisor;
use super::keys::repeated;
use crate::backend::cuda::catalog::{CHUNK_BYTES, Kernel};
use crate::backend::cuda::params::{self, MAPPED, MASKED_ALIKE, MASKED_BY_PIXEL, MapDigit, UNMASKED};
use crate::problem::{Border, Dtype, Map, MapAxis, Missing, OUTER, Op, Problem, Sieve};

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
        counts_padding: counts_padding(problem).into(),
        ..Zeroable::zeroed()
    };
    if let Some(map) = &sieve.map {
        let digits = merged_digits(map);
        params.map = self::map(map, &digits);
        params = with_mask_in_place(params, map, &digits, dtype.size())
            .unwrap_or(params::Sieve { layout: MAPPED, ..params });
    }
    params
}

pub fn counts_padding(problem: &Problem) -> bool {
    problem.axes.iter().any(|axis| axis.counted_before + axis.counted_after > 0)
}

/// Whether the elements lie at their addresses, and the mask bytes of each column, if any, are evenly spaced. Those,
/// and the bytes of neighbouring elements, must be less than `limit` apart.
pub fn has_even_mask(problem: &Problem, own: &Sieve, limit: usize) -> bool {
    let params::Sieve { layout, first_row, row_pitch, mask_pitch, pixel_bytes, .. } = sieve(problem, own);
    if layout == UNMASKED || layout == MAPPED {
        return layout == UNMASKED;
    }
    let ([matrix @ .., batch], pitch) = (&problem.axes, row_pitch.value as usize);
    // Where matrices share a mask, each is one of the sieve's rows.
    let reach: isize = matrix.iter().map(|axis| (axis.len - 1) as isize * axis.stride).sum();
    let lies_in_one_row = matrix.iter().all(|axis| axis.stride >= 0)
        && batch.stride.unsigned_abs().is_multiple_of(pitch)
        && problem.data.wrapping_sub(first_row as usize) % pitch + reach.unsigned_abs() < pitch;
    let (period, mask_step) =
        if pitch == 1 || lies_in_one_row { (pixel_bytes.value as usize, 1) } else { (pitch, mask_pitch) };
    let stride = problem.axes[OUTER].stride.unsigned_abs();
    stride.is_multiple_of(period) && (stride / period).max(1).saturating_mul(mask_step.unsigned_abs() as usize) < limit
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

/// For elements in place whose mask has a byte for each pixel, in rows of any pitch.
fn with_mask_in_place(params: params::Sieve, map: &Map, digits: &[MapAxis], size: usize) -> Option<params::Sieve> {
    /// Up to here, `pixel_reciprocal` divides every position in a pixel and the chunk after it.
    const MOST_CHANNELS: usize = 240;
    let mask = map.mask.filter(|_| map.is_in_place)?;
    let (channels, digits) = match digits {
        [slower @ .., last] if last.mask_stride == 0 && last.pitch == size && last.len <= MOST_CHANNELS => {
            (last.len, slower)
        }
        _ => (1, digits),
    };
    // Digits with gaps follow the same rule as long as the mask has those gaps too.
    let pixel_bytes = channels * size;
    let skew = |axis: &MapAxis| axis.mask_stride.wrapping_sub((axis.pitch / pixel_bytes) as isize);
    let follows = |axis: &MapAxis| skew(axis) == 0 && axis.pitch.is_multiple_of(pixel_bytes);
    let (row_pitch, mask_pitch, row_skew) = match digits {
        _ if digits.iter().all(follows) => (1, 0, 0),
        // Pixels that adjoin do not count as rows: the kernels take their mask bytes to adjoin too.
        [rows, within @ ..] if within.iter().all(follows) && rows.pitch > pixel_bytes => {
            let row_bytes = within.iter().map(|axis| (axis.len - 1) * axis.pitch).sum::<usize>() + pixel_bytes;
            let has_own_chunks = row_bytes < rows.pitch || (map.data | rows.pitch).is_multiple_of(CHUNK_BYTES);
            has_own_chunks.then_some((rows.pitch, rows.mask_stride, skew(rows)))?
        }
        _ => return None,
    };
    let mask_offset = mask.wrapping_sub(map.data / size);
    let is_alike = channels == 1 && (mask_offset | row_skew.cast_unsigned()).is_multiple_of(CHUNK_BYTES / size);
    Some(params::Sieve {
        first_row: map.data as u64,
        first_mask: mask as u64,
        row_pitch: divisor(row_pitch),
        mask_pitch: mask_pitch as i64,
        pixel_bytes: divisor(pixel_bytes),
        mask_offset: mask_offset as u64,
        row_skew: row_skew as i64,
        pixel_reciprocal: (1_usize << 16).div_ceil(channels) as u64,
        layout: if is_alike { MASKED_ALIKE } else { MASKED_BY_PIXEL },
        ..params
    })
}
