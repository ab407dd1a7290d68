//! Random cases with masks, no-data values, minimum counts, fills and borders.

use super::data::{nan, ordinary, special};
use super::geometry::Family;
use super::holes::Holes;
use super::{Kind, layout, one_in, pick};
use crate::case::{Border, Case, Scope, Spelling, Window};
use crate::dtype::Dtype;
use crate::mask::{Bytes, Mask};
use crate::oracle::Spans;
use crate::region::{Layout, Shape};
use fastrand::Rng;

/// What a case is sure to have. Each of the others comes now and then.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    /// A mask, a no-data value, or both.
    Holes,
    /// A minimum count, a fill, or both.
    Missing,
    /// The family must have windows.
    Border,
}

impl Feature {
    /// Five seeds in a row give each kind of reducer.
    pub fn case(self, seed: u64, rng: &mut Rng, dtype: Dtype, (family, elements): (Family, usize)) -> Case {
        let (scope, shape) = loop {
            let (scope, shape) = family(rng, elements);
            let wants_border = self == Self::Border || one_in(rng, 5);
            match scope {
                Scope::PerWindow(window) if wants_border && affords_border(window, shape, elements) => {
                    break (Scope::PerWindow(Window { border: Some(border(rng, dtype)), ..window }), shape);
                }
                _ if self != Self::Border && has_windows(scope, shape) => break (scope, shape),
                _ => {}
            }
        };
        let mut case = super::case(seed, rng, dtype, (scope, shape));
        if self == Self::Holes || one_in(rng, 3) {
            case = with_holes(rng, case);
        }
        self.with_output(rng, case)
    }

    /// A case of the kind over the same input, with an output, a minimum count and a fill of its own.
    pub fn sibling(self, rng: &mut Rng, first: &Case, kind: Kind) -> Case {
        let case = super::sibling(rng, first, kind);
        self.with_output(rng, case)
    }

    fn with_output(self, rng: &mut Rng, mut case: Case) -> Case {
        if case.scope.border().is_some() {
            (case.indices, case.output) = (false, case.output.or(Some(case.dtype)));
        }
        if self == Self::Missing || one_in(rng, 3) {
            let (output, most) = (case.output.unwrap_or(case.dtype), case.per_result() as u64);
            let (any, too_many) = (rng.u64(..=most), pick(rng, &[most + 1, (1 << 32) + 1, u64::MAX]));
            let min_count = pick(rng, &[1, 2, most / 2, most - most / 4, most, most, any, any, too_many]).max(1);
            let fills = [0, output.mask(), nan(rng, output), special(rng, output), rng.u64(..) & output.mask()];
            let fill = Some(pick(rng, &fills));
            (case.min_count, case.fill) = pick(rng, &[(min_count, None), (0, fill), (min_count, fill)]);
        }
        case
    }
}

fn has_windows(scope: Scope, [_, rows, cols, _]: Shape) -> bool {
    let Scope::PerWindow(window) = scope else { return true };
    Spans::windows(rows, window.rows, window.ceil).and(Spans::windows(cols, window.cols, window.ceil)).is_some()
}

/// Whether the padding leaves the matrices near the size that was asked for.
fn affords_border(window: Window, [batch, rows, cols, channels]: Shape, elements: usize) -> bool {
    let [rows, cols] = [(rows, window.rows), (cols, window.cols)].map(|(len, axis)| axis.before + len + axis.after);
    [batch, rows, cols, channels].into_iter().fold(1, usize::saturating_mul) <= 4 * elements + 2000
}

fn border(rng: &mut Rng, dtype: Dtype) -> Border {
    let constants = [None, Some(ordinary(rng, dtype)), Some(ordinary(rng, dtype)), Some(special(rng, dtype))];
    if one_in(rng, 4) { Border::Constant(pick(rng, &constants)) } else { pick(rng, &Border::REPEATING) }
}

pub fn with_holes(rng: &mut Rng, mut case: Case) -> Case {
    let (has_mask, has_nodata) = pick(rng, &[(true, false), (true, false), (false, true), (false, true), (true, true)]);
    if has_mask {
        case.mask = Some(mask(rng, &case));
        if one_in(rng, 8) {
            case.layout.strides = case.layout.strides.map(|stride| if rng.bool() { 0 } else { stride });
            case.spelling = Spelling::Literal;
        }
    }
    if has_nodata {
        let dtype = case.dtype;
        let (sign, lowest_finite) = (dtype.mask() / 2 + 1, dtype.lowest() - u64::from(dtype.float().is_some()));
        let edges = [0, sign, dtype.mask(), dtype.lowest(), lowest_finite, dtype.largest(), dtype.highest()];
        let choices = [pick(rng, &edges), pick(rng, &edges), nan(rng, dtype), ordinary(rng, dtype)];
        case.nodata = match case.scope.border() {
            Some(Border::Constant(bits)) if rng.bool() => bits.or(Some(0)),
            _ => Some(pick(rng, &choices)),
        };
    }
    case
}

pub fn mask(rng: &mut Rng, case: &Case) -> Mask {
    let [batch, rows, cols, channels] = case.shape;
    let shape = [pick(rng, &[batch, batch, 1]), rows, cols, pick(rng, &[channels, 1])];
    let layout = match rng.u32(..4) {
        0 | 1 if shape == case.shape => case.layout,
        0..3 => Layout { margins: layout::margins(rng), ..Layout::packed(shape) },
        _ => layout::random(rng, shape),
    };
    let spelling = pick(rng, &[Spelling::Terse, Spelling::Full, Spelling::Literal]);
    Mask {
        dtype: pick(rng, &[Dtype::U8, Dtype::I8]),
        shape,
        layout,
        spelling: if layout.strides.contains(&0) { Spelling::Literal } else { spelling },
        bytes: Bytes::Drawn(Holes::random(rng), rng.u64(..)),
    }
}
