//! Images that are large enough for the GPU's kernels for filters and for pooling bytes.

use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::{self, Dtype};
use crate::random::data::{self, Data};
use crate::random::features::with_holes;
use crate::random::{for_each_seed, holes, magnitude, one_in, padding, pick};
use crate::region::{Layout, Shape};
use crate::settings::by_size;
use crate::trial::{test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![test(a_filter_sums_exactly), test(a_blemish_changes_only_its_own_sums)];
    trials.extend(typed(&dtype::ALL, a_filter_finds_each_extreme));
    trials.extend(typed(&dtype::ALL, a_filter_finds_each_mean));
    trials.extend(typed(&dtype::ALL, a_filter_leaves_out_holes));
    trials.extend(typed(&dtype::INTEGERS, a_filter_counts_the_most_values));
    trials.extend(typed(&dtype::INTEGERS, a_filter_rounds_the_largest_means_to_even));
    trials.extend(typed(&[Dtype::U8, Dtype::I8], pooled_bytes_are_exact));
    trials.extend(typed(&[Dtype::U8, Dtype::I8], every_total_of_bytes_is_rounded_to_nearest));
    trials
}

/// With rows that are packed or a little apart, on or off alignment, and often touching the ends of their allocation.
fn image(rng: &mut Rng, op: Op, window: Window, dtype: Dtype, shape: Shape) -> Case {
    let gap = pick(rng, &[0, 0, 1, 7, 64]);
    let layout = Layout::nested(shape, [3, 2, 1, 0], |axis, least| least + if axis == 1 { gap } else { 0 });
    let layout = Layout { margins: [pick(rng, &[0, 0, 1, 3, 128]), pick(rng, &[0, 128])], ..layout };
    let (output_gap, output_flipped) = (pick(rng, &[0, 0, 1, 4]), one_in(rng, 4));
    Case {
        layout,
        indices: false,
        output_gap,
        output_flipped,
        ..Case::batched(op, Scope::PerWindow(window), dtype, shape)
    }
}

/// An axis of the input with about so many results, and a window for it with a stride of 1 and any padding.
fn sliding_axis(rng: &mut Rng, results: usize, size: usize, dilation: usize) -> (usize, Axis) {
    let reach = (size - 1) * dilation;
    let [before, after] = padding(rng, reach);
    ((results + reach).saturating_sub(before + after).max(1), Axis { size, stride: 1, before, after, dilation })
}

fn filter(rng: &mut Rng, op: Op, dtype: Dtype, [batch, channels]: [usize; 2], axes: [(usize, Axis); 2]) -> Case {
    let [(rows, down), (cols, along)] = axes;
    let window = Window { count_padding: rng.bool(), ..Window::new(down, along) };
    image(rng, op, window, dtype, [batch, rows, cols, channels])
}

fn large_sum(rng: &mut Rng) -> Case {
    let (op, batch, cols) = (pick(rng, &[Op::Mean, Op::Mean, Op::Sum]), rng.usize(1..3), 4 * rng.usize(40..300));
    let results = [by_size(1 << 16, 1 << 20) / (batch * cols), cols + pick(rng, &[0, 0, 1, 3])];
    let axes = results.map(|results| {
        let size = magnitude(rng, 4, 330);
        sliding_axis(rng, results, size, 1)
    });
    filter(rng, op, Dtype::F32, [batch, 1], axes)
}

/// One wide image or many small maps, with or without channels, under a window of any shape.
fn any_filter(rng: &mut Rng, op: Op, dtype: Dtype) -> Case {
    let channels = pick(rng, &[1, 1, 1, 2, 3, 4, 16]);
    let (batch, cols, widest) = match one_in(rng, 4) {
        true => (rng.usize(8..40), rng.usize(5..40), 13),
        false => (rng.usize(1..3), 4 * magnitude(rng, 24, 500).div_ceil(channels) + pick(rng, &[0, 0, 1, 2]), 200),
    };
    let (height, width) = (magnitude(rng, 1, widest * 3 / 2), magnitude(rng, 1, widest.min(cols)));
    let axes = [(magnitude(rng, 4, 70), height), (cols, width)].map(|(results, size)| {
        let dilation = if 3 * size <= results { pick(rng, &[1, 1, 1, 2, 3]) } else { 1 };
        sliding_axis(rng, results, size, dilation)
    });
    Case { skip_nan: rng.bool(), ..filter(rng, op, dtype, [batch, channels], axes) }
}

fn a_filter_finds_each_extreme(dtype: Dtype) {
    for_each_seed("filter_extremes", dtype, by_size(24, 100), |_, rng| {
        let op = pick(rng, &Op::EXTREMES);
        let case = any_filter(rng, op, dtype);
        case.check(&data::random(rng, &case));
    });
}

fn a_filter_finds_each_mean(dtype: Dtype) {
    for_each_seed("filter_means", dtype, by_size(24, 100), |_, rng| {
        let case = any_filter(rng, Op::Mean, dtype);
        case.check(&data::random(rng, &case));
    });
}

fn a_filter_leaves_out_holes(dtype: Dtype) {
    for_each_seed("filter_holes", dtype, by_size(40, 200), |_, rng| {
        let extreme = pick(rng, &Op::EXTREMES);
        let op = if dtype.float().is_some() || rng.bool() { extreme } else { Op::Mean };
        let case = any_filter(rng, op, dtype);
        let (most, fill) = (case.per_result() as u64, rng.u64(..) & dtype.mask());
        let min_count = pick(rng, &[0, 0, 1, if op == Op::Mean { most / 2 } else { 2 }]);
        let case = Case { min_count, fill: rng.bool().then_some(fill), ..with_holes(rng, case) };
        case.check(&holes::elements(rng, &case));
    });
}

/// Around the areas at which a count and a sum of the largest values no longer share a word.
fn a_filter_counts_the_most_values(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for (height, width) in [(15, 17), (16, 16), (17, 16), (31, 31), (63, 65), (64, 64)] {
        let axes = [(height + 15, Axis::sliding(height, 0)), (640, Axis::sliding(width, 0))];
        let case = Case { nodata: Some(dtype.lowest()), ..filter(rng, Op::Mean, dtype, [1, 1], axes) };
        let element = |_| if one_in(rng, 4 * height * width) { dtype.lowest() } else { dtype.highest() };
        case.check(&(0..case.len()).map(element).collect::<Vec<_>>());
    }
}

/// Two neighbouring values take turns, with a few exceptions. So each total is a tie, or a few from one.
fn a_filter_rounds_the_largest_means_to_even(dtype: Dtype) {
    for_each_seed("filter_ties", dtype, by_size(8, 60), |_, rng| {
        let height = pick(rng, &[2, 3, 8, 31, 85, 128, 257]);
        let width = 2 * rng.usize(1..=if height > 100 { 6 } else { 16 });
        let axes = [(height + 15, Axis::sliding(height, 0)), (640, Axis::sliding(width, 0))];
        let case = filter(rng, Op::Mean, dtype, [1, 1], axes);
        let low = pick(rng, &[dtype.highest() - 1, dtype.highest() - 2, dtype.lowest(), dtype.lowest() + 1]);
        let element = |i: u64| low + ((i % 2) ^ u64::from(one_in(rng, height * width)));
        case.check(&(0..case.len() as u64).map(element).collect::<Vec<_>>());
    });
}

fn a_filter_sums_exactly() {
    for_each_seed("filter_sums", Dtype::F32, by_size(8, 16), |seed, rng| {
        let case = large_sum(rng);
        case.check(&if seed % 2 == 0 { Data::Ordinary.generate(rng, &case) } else { data::random(rng, &case) });
    });
}

fn a_blemish_changes_only_its_own_sums() {
    for_each_seed("blemishes", Dtype::F32, by_size(8, 16), |_, rng| {
        let case = large_sum(rng);
        case.check(&blemished(rng, &case));
    });
}

/// Ordinary floats, with a few that a running sum in doubles cannot take back: tiny and huge ones, pairs that cancel,
/// infinities and NaNs.
fn blemished(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let mut elements = Data::Ordinary.generate(rng, case);
    let big = 2f64.powi(rng.i32(12..32));
    let blemishes: [&[f64]; 7] =
        [&[1e-30], &[-3e-12], &[1e-30, big, -big], &[big, 1e-9], &[1e30, -1e30], &[f64::NEG_INFINITY], &[f64::NAN]];
    for blemish in blemishes {
        let at = rng.usize(..elements.len() - blemish.len());
        elements[at..][..blemish.len()].copy_from_slice(&Dtype::F32.all_of(blemish));
    }
    elements
}

fn pooled_bytes_are_exact(dtype: Dtype) {
    for_each_seed("pooled_bytes", dtype, by_size(40, 300), |_, rng| {
        let (height, width, channels) = (magnitude(rng, 2, 60), magnitude(rng, 1, 70), pick(rng, &[1, 1, 2, 3, 4, 64]));
        let along =
            Axis { stride: pick(rng, &[width, width, width + 1, width.div_ceil(2)]), ..Axis::side_by_side(width) };
        let cols = (pick(rng, &[1, 16]) * rng.usize(300..1500).div_ceil(16 * channels) * 16).clamp(width, 1500)
            + rng.usize(..2);
        let shape = [rng.usize(1..3), rng.usize(height..height + 200), cols, channels];
        let op = pick(rng, &[Op::Max, Op::Min, Op::Mean, Op::Mean]);
        let case = image(rng, op, Window::new(Axis::side_by_side(height), along), dtype, shape);
        case.check(&data::random(rng, &case));
    });
}

/// The window in the column i has the i-th total, from the lowest on, or from the highest where there are too many.
fn every_total_of_bytes_is_rounded_to_nearest(dtype: Dtype) {
    for (height, width, output) in
        [(2, 3, dtype), (6, 6, dtype), (14, 146, dtype), (14, 148, dtype), (1, 6, dtype), (1, 7, Dtype::F32)]
    {
        let area: usize = height * width;
        let (totals, lines) = (255 * area + 1, 4);
        let windows = totals.div_ceil(lines).min(by_size(1 << 18, 1 << 21) / area);
        let cols = windows * width;
        let element = |i: usize| {
            let (row, col) = (i / cols, i % cols);
            let total = (totals - 1).saturating_sub(row / height * windows + col / width);
            ((total + row % height * width + col % width) / area) as u64 ^ dtype.lowest()
        };
        let elements: Vec<u64> = (0..lines * height * cols).map(element).collect();
        let (scope, [rows, cols]) = match height {
            1 => (Scope::PerRow, [lines * windows, width]),
            _ => (Scope::tiles(height, width), [lines * height, cols]),
        };
        Case { output: Some(output), ..Case::new(Op::Mean, scope, dtype, rows, cols) }.check(&elements);
    }
}
