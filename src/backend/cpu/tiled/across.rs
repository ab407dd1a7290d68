//! The second step: reduces some rows of a sheet across, into one state for each result.

use arrayvec::ArrayVec;

use super::buffer::Buffer;
use super::sheet::Sheet;
use crate::backend::cpu::memory::{Grid, copy};
use crate::backend::cpu::vector::{Kernels, Line};
use crate::error::Result;

#[derive(Default)]
pub struct Space([Buffer; 3]);

/// Returns the results' states, packed, and how many merges deep this step was.
///
/// # Safety
/// `states` holds that many rows of the sheet.
pub unsafe fn reduce(
    kernels: &Kernels,
    sheet: &Sheet,
    mut states: Line,
    rows: usize,
    space: &mut Space,
) -> Result<(Line, usize)> {
    let Sheet { lanes, windows, mut size, mut step, dilation, .. } = *sheet;
    let windows_per_row = sheet.pitch / step;
    let last_window = (rows - 1) * windows_per_row + windows - 1;
    // The last buffer written is always the first.
    let buffers = &mut space.0;
    let mut depth = 0;

    // A factor that the size and the step share shrinks the line.
    for (factor, fold) in kernels.folds {
        while lanes == 1 && dilation == 1 && size.is_multiple_of(factor) && step.is_multiple_of(factor) {
            (size, step) = (size / factor, step / factor);
            let len = last_window * step + size;
            buffers.swap(0, 1);
            let folded = buffers[0].line(kernels, len)?;
            // SAFETY: the windows cover `factor` times as many of the former states.
            unsafe { fold(states, folded, len) };
            (states, depth) = (folded, depth + factor - 1);
        }
    }

    // Each pass makes windows at every position from the shorter ones of the pass before.
    if size > 1 {
        buffers.swap(0, 2);
    }
    let (singles, tap, mut length) = (states, dilation * lanes, 1);
    while length < size {
        let mut parts = ArrayVec::<Line, 4>::new();
        let longer;
        if kernels.idempotent {
            longer = size.min(parts.capacity() * length);
            parts.extend(
                (0..longer.div_ceil(length)).map(|part| states.skip((part * length).min(longer - length) * tap)),
            );
        } else {
            // Horner's rule on the bits of the size.
            longer = size >> (size.ilog2() - length.ilog2() - 1);
            parts.extend([states, states.skip(length * tap)]);
            parts.extend((longer % 2 == 1).then(|| singles.skip(2 * length * tap)));
        }
        let len = (last_window * step + 1) * lanes + (size - longer) * tap;
        buffers.swap(0, 1);
        states = buffers[0].line(kernels, len)?;
        // SAFETY: the last of these windows ends where the last full one does.
        unsafe { (kernels.merge)(&parts, states, len) };
        (length, depth) = (longer, depth + parts.len() - 1);
    }

    let counts = [lanes, windows, rows];
    let strides = [1, step * lanes, windows_per_row * step * lanes].map(|stride| (stride * kernels.word) as isize);
    if (Grid { address: 0, strides }).packed_axes(kernels.word, counts) == 3 {
        return Ok((states, depth));
    }
    let picked = buffers[1].line(kernels, lanes * windows * rows)?;
    for plane in 0..kernels.planes {
        let to = Grid::packed(picked.plane(plane), kernels.word, counts);
        // SAFETY: the states reach as far as the last window's.
        unsafe { copy(Grid { address: states.plane(plane), strides }, to, kernels.word, counts) };
    }
    Ok((picked, depth))
}
