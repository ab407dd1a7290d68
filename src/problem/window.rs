//! Window geometry: how many windows an axis holds, and that each holds a real element.

use std::fmt;

use super::{Axis, Border, LIMIT, check_count, count_of};
use crate::error::{Result, ensure};

/// A border may always be this wide, and otherwise as wide as its axis is long. Its elements cost time like any others.
const MOST_BORDER: usize = 1 << 16;

/// The caller's window along one axis, unchecked.
#[derive(Clone, Copy, Debug)]
pub struct WindowAxis {
    pub size: usize,
    pub stride: usize,
    pub pad_before: usize,
    pub pad_after: usize,
    pub dilation: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub rows: WindowAxis,
    pub cols: WindowAxis,
    pub ceil: bool,
    pub count_padding: bool,
    pub border: Option<Border>,
}

/// The words by which messages name an axis's fields.
struct Names {
    axis: &'static str,
    /// The size, the stride, the dilation and the two pads.
    fields: [&'static str; 5],
}

const ROWS: Names = Names {
    axis: "rows",
    fields: ["window.rows", "window.stride_rows", "window.dilation_rows", "window.pad_top", "window.pad_bottom"],
};
const COLS: Names = Names {
    axis: "cols",
    fields: ["window.cols", "window.stride_cols", "window.dilation_cols", "window.pad_left", "window.pad_right"],
};

/// Names every field of an axis.
struct Geometry<'a>(&'a WindowAxis, &'a Names);

impl fmt::Display for Geometry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let WindowAxis { size, stride, dilation, pad_before, pad_after } = self.0;
        let [a, b, c, d, e] = self.1.fields;
        write!(f, "{a} is {size}, {b} is {stride}, {c} is {dilation}, {d} is {pad_before} and {e} is {pad_after}")
    }
}

impl Window {
    /// The rows and columns of results.
    pub fn shape(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        Ok((self.rows.count(rows, self, &ROWS)?, self.cols.count(cols, self, &COLS)?))
    }

    /// The border, where it adds elements, and the pads before and after each of the input's axes.
    #[inline(always)]
    pub(super) fn extension(&self) -> Option<(Border, [[usize; 2]; 4])> {
        let [rows, cols] = [self.rows, self.cols].map(|axis| [axis.pad_before, axis.pad_after]);
        Some((self.border.filter(|_| [rows, cols] != [[0; 2]; 2])?, [[0; 2], cols, rows, [0; 2]]))
    }

    /// Lays the windows over a matrix's rows and columns.
    pub(super) fn over(&self, rows: Axis, cols: Axis, divides: bool) -> Result<(Axis, Axis)> {
        let (result_rows, result_cols) = self.shape(rows.len, cols.len)?;
        let counted = divides && self.count_padding && self.border.is_none();
        let (rows, cols) = (self.rows.over(rows, result_rows, counted), self.cols.over(cols, result_cols, counted));
        // The first window overhangs least, so it has the largest divisor.
        ensure!(
            !counted || count_of(&[rows.counted(0), cols.counted(0)]).is_some(),
            Argument,
            "window.rows is {} and window.cols is {}, which makes a result count 2^63 positions or more",
            self.rows.size,
            self.cols.size
        );
        Ok((rows, cols))
    }
}

impl WindowAxis {
    fn over(&self, elements: Axis, results: usize, count_padding: bool) -> Axis {
        Axis {
            results,
            size: self.size,
            step: if results > 1 { self.stride } else { 1 },
            dilation: if self.size > 1 { self.dilation } else { 1 },
            start: -(self.pad_before as isize),
            counted_before: if count_padding { self.pad_before } else { 0 },
            counted_after: if count_padding { self.pad_after } else { 0 },
            ..elements
        }
    }

    fn count(&self, len: usize, window: &Window, names: &Names) -> Result<usize> {
        let Window { ceil, border, .. } = *window;
        let Names { axis, fields } = names;
        let Self { size, stride, pad_before, pad_after, dilation } = *self;
        check_count(axis, len)?;
        for (field, count) in fields.iter().zip([size, stride, dilation, pad_before, pad_after]) {
            check_count(field, count)?;
        }
        ensure!(size > 0, Argument, "window.{axis} is 0, but must be at least 1");
        ensure!(stride > 0, Argument, "window.stride_{axis} is 0, but must be at least 1");
        if border.is_some() {
            self.check_border(len, names)?;
        }

        let geometry = Geometry(self, names);
        let [len, size, stride, pad, dilation] = [len, size, stride, pad_before, dilation].map(|n| n as i128);
        let span = (size - 1) * dilation + 1;
        let padded = len + pad + pad_after as i128;
        let room = padded - span + if ceil { stride - 1 } else { 0 };
        let mut last = u128::try_from(room).map_or(-1, |room| (room / stride as u128) as i128);
        if ceil && last * stride - pad >= len {
            last -= 1;
        }
        ensure!(last >= 0, Argument, "{geometry}, so no window fits the input's {len} {axis}");
        ensure!(
            padded.max(last * stride + span) < LIMIT as i128,
            Argument,
            "{geometry}, so the windows reach over 2^63 {axis} or more"
        );
        ensure!(
            border.is_some() || len > 0 && span > pad && last * stride - pad < len && !self.steps_over(len, last + 1),
            Argument,
            "{geometry}, so a window holds none of the input's {len} {axis}"
        );
        Ok(last as usize + 1)
    }

    fn check_border(&self, len: usize, Names { axis, fields: [.., before, after] }: &Names) -> Result<()> {
        ensure!(len > 0, Argument, "window.border is set, but the input has no {axis} to extend");
        for (field, pad) in [(before, self.pad_before), (after, self.pad_after)] {
            ensure!(
                pad <= MOST_BORDER.max(len),
                Argument,
                "{field} is {pad}, but with window.border it may not exceed both {MOST_BORDER} and the input's {len} {axis}"
            );
        }
        Ok(())
    }

    /// Whether a window that starts in the padding has its taps so far apart that they miss all `len` elements.
    fn steps_over(&self, len: i128, windows: i128) -> bool {
        let [stride, pad, dilation] = [self.stride, self.pad_before, self.dilation].map(|n| n as i128);
        if dilation <= len {
            return false;
        }
        // Window i misses if (i * stride - pad) mod dilation >= len: just then does a shift by dilation - len
        // reach the next multiple of the dilation.
        let in_padding = windows.min((pad + stride - 1) / stride);
        let offset = (-pad).rem_euclid(dilation);
        let multiples = |shift| floor_sum(in_padding, stride % dilation, offset + shift, dilation);
        multiples(dilation - len) != multiples(0)
    }
}

/// The sum of `(slope * i + offset) / divisor` over `i < count`, in steps like those of Euclid's algorithm.
pub(super) fn floor_sum(count: i128, slope: i128, offset: i128, divisor: i128) -> i128 {
    let whole = count * (count - 1) / 2 * (slope / divisor) + count * (offset / divisor);
    let slope = slope % divisor;
    let top = slope * count + offset % divisor;
    whole + if top < divisor { 0 } else { floor_sum(top / divisor, divisor, top % divisor, slope) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dilated_window_is_refused_just_when_it_misses_every_element() {
        for case in 0..5 * 4 * 6 * 14 * 9 {
            let [len, size, stride, pad, dilation]: [usize; 5] =
                [case % 5 + 1, case / 5 % 4 + 1, case / 20 % 6 + 1, case / 120 % 14, case / 1680 + 1];
            let span = (size - 1) * dilation + 1;
            let Some(room) = (len + 2 * pad).checked_sub(span) else { continue };
            let all_hold_one =
                (0..=room / stride).all(|i| (0..size).any(|j| (pad..pad + len).contains(&(i * stride + j * dilation))));
            let rows = WindowAxis { size, stride, pad_before: pad, pad_after: pad, dilation };
            let window = Window { rows, cols: rows, ceil: false, count_padding: false, border: None };
            assert_eq!(window.shape(len, len).is_ok(), all_hold_one, "{window:?} over {len}");
        }
    }
}
