//! Families of shapes and windows. Each takes the most elements that it should use.

use super::{magnitude, one_in, pick};
use crate::case::{Axis, Scope, Window};
use crate::oracle::Spans;
use crate::region::Shape;
use fastrand::Rng;

pub type Family = fn(&mut Rng, usize) -> (Scope, Shape);

/// Up to `most`; as often as not a multiple of a vector's length, or next to a power of two.
fn length(rng: &mut Rng, least: usize, most: usize) -> usize {
    let len = magnitude(rng, least, most);
    match rng.u32(..6) {
        0 | 1 if len >= 16 => len / 16 * 16,
        2 => 1 << len.ilog2(),
        3 => (1 << len.ilog2()) + rng.usize(..3) - 1,
        _ => len,
    }
    .max(least)
}

/// A shape of between an eighth of `elements` and all of them.
fn shape(rng: &mut Rng, elements: usize) -> Shape {
    let elements = magnitude(rng, elements.div_ceil(8), elements);
    let odd = 2 * rng.usize(3..40) + 1;
    let channels = if rng.bool() { 1 } else { pick(rng, &[2, 3, 3, 4, 4, 5, 8, 16, 64, odd]).min(elements) };
    let batch = if one_in(rng, 3) { magnitude(rng, 2, (elements / channels / 16).min(300)) } else { 1 };
    let area = (elements / channels / batch).max(1);
    let first = if rng.bool() { length(rng, 1, area) } else { length(rng, area.isqrt().div_ceil(3), area.isqrt()) };
    let second = length(rng, (area / first).div_ceil(2).max(1), area / first);
    if rng.bool() { [batch, first, second, channels] } else { [batch, second, first, channels] }
}

/// Draws windows for each axis until the library must accept them.
fn windows(rng: &mut Rng, shape: Shape, mut axis: impl FnMut(&mut Rng, usize) -> Axis) -> (Scope, Shape) {
    let ceil = one_in(rng, 3);
    let mut valid = |len| {
        let mut tries = std::iter::repeat_with(|| axis(rng, len)).take(100);
        tries.find(|&axis| Spans::windows(len, axis, ceil).is_some()).unwrap_or(Axis::side_by_side(1))
    };
    let (rows, cols) = (valid(shape[1]), valid(shape[2]));
    (Scope::PerWindow(Window { rows, cols, ceil, count_padding: one_in(rng, 3), border: None }), shape)
}

/// No padding, enough to keep the length, or any; but not so much that it multiplies the results.
fn padded(rng: &mut Rng, axis: Axis, len: usize) -> Axis {
    let reach = (axis.size - 1) * axis.dilation;
    let [before, after] = match rng.u32(..4) {
        0 => [0, 0],
        1 => [(); 2].map(|()| rng.usize(..=reach.min(reach / 2 + len.div_ceil(2)))),
        _ => [reach.div_ceil(2), reach / 2],
    };
    Axis { before, after, ..axis }
}

pub fn lines(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    (pick(rng, &[Scope::Global, Scope::PerRow, Scope::PerRow, Scope::PerCol, Scope::PerCol]), shape(rng, elements))
}

/// Many rows or columns of a few elements each.
pub fn short_lines(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let (short, channels) = (length(rng, 1, 70), pick(rng, &[1, 1, 1, 3, 4]));
    let many = length(rng, (elements / short / channels / 4).max(1), elements / short / channels);
    let shape = if rng.bool() { [1, many, short, channels] } else { [1, short, many, channels] };
    (if shape[1] == many { Scope::PerRow } else { Scope::PerCol }, shape)
}

/// A few results, each too long for one block or thread.
pub fn long_lines(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let few = length(rng, 1, elements >> 16);
    let long = length(rng, (elements / few / 4).max(1 << 16), elements / few);
    let side = length(rng, 2, long / 2);
    match rng.u32(..7) {
        0 => (Scope::Global, [few, side, long / side, 1]),
        1 => (Scope::Global, [1, side, long / side, few]),
        2 | 3 => (Scope::PerRow, [1, few, long, 1]),
        4 | 5 => (Scope::PerCol, [1, long, few, 1]),
        _ => (Scope::tiles(side, long / side), [1, side, long / side * few, 1]),
    }
}

pub fn side_by_side(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let shape = shape(rng, elements);
    let square = rng.bool().then(|| pick(rng, &[2, 2, 3, 4, 8, 16]));
    windows(rng, shape, |rng, len| {
        Axis::side_by_side(square.filter(|&size| size <= len).unwrap_or_else(|| length(rng, 1, len + 1)))
    })
}

/// Windows of 2 x 2 over rows of whole vectors. The first and the last row of them may be clipped.
pub fn halved_images(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let (batch, cols) = (pick(rng, &[1, 1, 3]), 16 * rng.usize(2..7));
    let (halving, rows) = (Axis::side_by_side(2), rng.usize(2..3 + elements / batch / cols));
    let down = Axis { before: usize::from(one_in(rng, 3)), after: usize::from(one_in(rng, 3)), ..halving };
    let window = Window { ceil: one_in(rng, 3), count_padding: one_in(rng, 3), ..Window::new(down, halving) };
    (Scope::PerWindow(window), [batch, rows, cols, 1])
}

/// The windows of pooling layers and small filters.
pub fn small_windows(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let shape = shape(rng, elements);
    let usual = rng.bool().then(|| pick(rng, &[(3, 1), (3, 1), (3, 2), (2, 1), (5, 1), (7, 1), (5, 2)]));
    windows(rng, shape, |rng, len| {
        let (size, stride) = usual.unwrap_or_else(|| (rng.usize(1..10), pick(rng, &[1, 1, 2, 3, 5])));
        padded(rng, Axis { stride, ..Axis::side_by_side(size) }, len)
    })
}

/// Overlapping windows of any size up to 1500, also larger than the matrix.
pub fn large_windows(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let shape = shape(rng, elements);
    let strided = one_in(rng, 4);
    windows(rng, shape, |rng, len| {
        let size = match rng.u32(..8) {
            0 => rng.usize(1..4),
            1 => rng.usize(4..=1500),
            _ => length(rng, 4, len.min(1500)),
        };
        let stride = if strided { magnitude(rng, 1, size) } else { 1 };
        padded(rng, Axis { stride, ..Axis::side_by_side(size) }, len)
    })
}

/// Any size, stride, padding and dilation.
pub fn odd_windows(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let shape = shape(rng, elements);
    windows(rng, shape, |rng, len| {
        let (size, dilation) = (magnitude(rng, 1, 9), magnitude(rng, 1, 7));
        let [before, after] = [(); 2].map(|()| rng.usize(..=(size * dilation).min(len + 2)));
        Axis { size, stride: magnitude(rng, 1, 12), before, after, dilation }
    })
}

/// Sizes, strides, pads and dilations of many bits, which leave a few windows over a small matrix.
pub fn vast_windows(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let shape = shape(rng, elements);
    // The area of a window stays below 2^63.
    let bits = pick(rng, &[[31, 31], [58, 4], [4, 58], [33, 20], [20, 33]]);
    let [rows, cols] = [0, 1].map(|axis| {
        let (len, vast) = (shape[1 + axis], magnitude(rng, 1 << (bits[axis] - 3), 1 << bits[axis]));
        let cut = rng.usize(..len.min(vast));
        match rng.u32(..5) {
            0 => Axis { stride: vast << 3, ..Axis::side_by_side(cut + 1) },
            1 => Axis { before: vast - 1 - cut, ..Axis::sliding(vast, 0) },
            2 => Axis { after: vast - 1 - cut, ..Axis::sliding(vast, 0) },
            3 => Axis { stride: vast.div_ceil(3), ..Axis::sliding(vast, vast - 1) },
            _ => Axis { dilation: vast, ..Axis::sliding(3, vast) },
        }
    });
    (Scope::PerWindow(Window { count_padding: rng.bool(), ..Window::new(rows, cols) }), shape)
}

/// A few long rows or columns, with a window that slides along each.
pub fn signals(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let (lines, channels) = (pick(rng, &[1, 1, 2, 5]), pick(rng, &[1, 1, 1, 3]));
    let len = length(rng, elements / lines / channels / 2, elements / lines / channels);
    let size = magnitude(rng, 2, len / 4);
    // A rolling window ends at its result's element.
    let rolling = Axis { before: size - 1, ..Axis::sliding(size, 0) };
    let sliding = if one_in(rng, 3) { rolling } else { padded(rng, rolling, len) };
    if one_in(rng, 4) {
        (Scope::PerWindow(Window::new(sliding, Axis::side_by_side(1))), [1, len, lines, channels])
    } else {
        (Scope::PerWindow(Window::new(Axis::side_by_side(1), sliding)), [1, lines, len, channels])
    }
}

/// Filters over images that are about square, with edges from a sliver to most of the results. There are about as
/// many results as `elements`, whatever the stride.
pub fn filtered_images(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let (batch, channels, stride) = (pick(rng, &[1, 1, 1, 2]), pick(rng, &[1, 1, 3]), pick(rng, &[1, 1, 1, 1, 2]));
    let side = (elements / batch / channels).isqrt() * stride;
    let cols = if rng.bool() { side.next_multiple_of(16) } else { side + rng.usize(..9) };
    let (square, dilation) = (rng.bool().then(|| pick(rng, &[3, 3, 5, 7, 15])), pick(rng, &[1, 1, 1, 1, 2, 3]));
    let shape = [batch, side + rng.usize(..9), cols, channels];
    windows(rng, shape, |rng, len| {
        let size = square.unwrap_or_else(|| magnitude(rng, 1, len / 3));
        let [before, after] = super::padding(rng, (size - 1) * dilation);
        Axis { size, stride, before, after, dilation }
    })
}

/// Pads that only a border allows: wider than the window, and often than the matrix.
pub fn wide_pads(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let (ceil, side) = (one_in(rng, 3), elements.isqrt());
    let lens = [(); 2].map(|()| magnitude(rng, 1, side));
    let [rows, cols] = lens.map(|len| {
        let axis = || {
            let [before, after] = [(); 2].map(|()| magnitude(rng, 1, side) - usize::from(one_in(rng, 3)));
            let (size, stride) = (magnitude(rng, 1, before + len + after), pick(rng, &[1, 1, 1, 2, 3, 7]));
            Axis { size, stride, before, after, dilation: pick(rng, &[1, 1, 1, 2, 5]) }
        };
        std::iter::repeat_with(axis).find(|&axis| Spans::bordered(len, axis, ceil).is_some()).unwrap()
    });
    let window = Window { ceil, count_padding: one_in(rng, 3), ..Window::new(rows, cols) };
    (Scope::PerWindow(window), [pick(rng, &[1, 1, 2]), lens[0], lens[1], pick(rng, &[1, 1, 3])])
}

pub fn any(rng: &mut Rng, elements: usize) -> (Scope, Shape) {
    let families: [Family; 7] = [lines, lines, lines, side_by_side, small_windows, large_windows, odd_windows];
    pick(rng, &families)(rng, elements)
}
