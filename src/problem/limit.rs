//! The limit on the elements in one sum.

use super::Axis;
use super::window::floor_sum;
use crate::error::{Result, ensure};

/// The back ends total 8- and 16-bit integers in 63 bits, which is enough since 2^47 * (2^16 - 1) < 2^63. The limit is
/// the same for every type and back end, so that whether a call succeeds never depends on where it runs.
const MOST_SUM_ELEMENTS: usize = 1 << 47;

/// Refuses a sum over these two axes if any of its results has too many elements. Padding holds none, counted or not.
#[inline(always)]
pub fn check_sum(rows: &Axis, cols: &Axis) -> Result<()> {
    if rows.len.saturating_mul(cols.len) <= MOST_SUM_ELEMENTS { Ok(()) } else { check_windows(*rows, *cols) }
}

/// Takes copies, so that a caller which does not come here can keep its axes out of memory.
#[cold]
#[inline(never)]
fn check_windows(rows: Axis, cols: Axis) -> Result<()> {
    let (rows, cols) = (fullest_window(&rows), fullest_window(&cols));
    ensure!(
        rows.saturating_mul(cols) <= MOST_SUM_ELEMENTS,
        Argument,
        "one result would sum {rows} of input.rows by {cols} of input.cols, but a sum takes at most 2^47 elements"
    );
    Ok(())
}

/// The greatest number of real taps in any window. [`Axis::most_taps`] only bounds it.
fn fullest_window(axis: &Axis) -> usize {
    // Of the windows that start at an element, the first is the fullest.
    let pad = axis.start.unsigned_abs();
    let in_padding = pad.div_ceil(axis.step).min(axis.results);
    let taps = |result: usize| if result < axis.results { axis.taps(result).count } else { 0 };
    let fullest = taps(in_padding).max(in_padding.checked_sub(1).map_or(0, taps));

    // Of those that start in the padding, a later one has lost no more taps to it. An earlier one can still be fuller
    // where both run past the last element: `most` taps fit if the first real one lies below `room`, else one fewer.
    let most = axis.len.div_ceil(axis.dilation);
    if fullest + 1 != most || axis.size < most {
        return fullest;
    }
    let room = axis.len - (most - 1) * axis.dilation;
    // Window i keeps `most` taps out of the padding if pad - i * step <= (size - most) * dilation.
    let first = pad.saturating_sub((axis.size - most) * axis.dilation).div_ceil(axis.step).min(in_padding);
    let [count, step, dilation, room] = [in_padding - first, axis.step, axis.dilation, room].map(|n| n as i128);
    // Its first real tap is (i * step - pad) mod dilation. A shift by dilation - room carries that to the next multiple
    // of the dilation just when it is at least `room`.
    let offset = (first as i128 * step - pad as i128).rem_euclid(dilation);
    let multiples = |shift| floor_sum(count, step % dilation, offset + shift, dilation);
    fullest + usize::from(multiples(dilation - room) - multiples(0) < count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Window, WindowAxis};

    #[test]
    fn the_fullest_window_is_found_without_a_walk_through_them_all() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut below_the_bound = 0;
        for _ in 0..200_000 {
            let [len, size, stride, dilation] = [20, 12, 9, 7].map(|end| random.usize(1..end));
            let [pad_before, pad_after] = [(); 2].map(|()| random.usize(..size * dilation));
            let rows = WindowAxis { size, stride, pad_before, pad_after, dilation };
            let window = Window { rows, cols: rows, ceil: random.bool(), count_padding: false, border: None };
            let Ok((axis, _)) = window.over(Axis::kept(len, 0), Axis::kept(len, 0), false) else { continue };
            let fullest = (0..axis.results).map(|result| axis.taps(result).count).max();
            assert_eq!(Some(fullest_window(&axis)), fullest, "{axis:?}");
            below_the_bound += usize::from(fullest < Some(axis.most_taps()));
        }
        assert!(below_the_bound > 1000);
    }

    /// The suite cannot show this side of the limit, since such a call runs for hours.
    #[test]
    fn a_sum_may_reach_the_limit() {
        let (long, half) = (Axis::whole(MOST_SUM_ELEMENTS, 0), Axis::whole(MOST_SUM_ELEMENTS / 2, 0));
        assert!(check_sum(&long, &Axis::kept(1000, 0)).is_ok() && check_sum(&half, &Axis::whole(2, 0)).is_ok());
        let overhanging = Axis { len: long.len + 1, size: long.len + 1, start: -1, ..long };
        assert!(check_sum(&overhanging, &Axis::UNIT).is_ok());
        assert!(check_sum(&Axis { start: 0, ..overhanging }, &Axis::UNIT).is_err());
    }
}
