//! Shapes that the GPU lays out in ways of their own, once they are large enough to fill it.

use crate::case::{Axis, Case, Scope, Window};
use crate::dtype::ALL;
use crate::dtype::Dtype::{self, Bf16, F32, F64, I8, I64, U16};
use crate::library::multiprocessors;
use crate::random::data::{self, Data};
use crate::random::{self, Kind, for_each_seed, magnitude, one_in, padding, pick};
use crate::region::{Layout, Shape};
use crate::settings::by_size;
use crate::trial::typed;
use fastrand::Rng;
use libtest_mimic::Trial;

const TYPES: [Dtype; 6] = [F32, F64, Bf16, I8, U16, I64];

pub fn trials() -> Vec<Trial> {
    let topics = [
        typed(&TYPES, signals_are_exact),
        typed(&TYPES, narrow_matrices_are_exact),
        typed(&TYPES, tiles_of_narrow_matrices_are_exact),
        typed(&ALL, the_smallest_windows_are_exact),
        typed(&TYPES, batches_of_small_maps_are_exact),
        typed(&TYPES, windows_wider_than_a_block_are_exact),
        typed(&TYPES, dilated_filters_are_exact),
        typed(&TYPES, transposed_images_are_exact),
        typed(&TYPES, every_few_columns_are_exact),
    ];
    topics.into_iter().flatten().collect()
}

fn sliding(rng: &mut Rng, least: usize, most: usize, dilation: usize) -> Axis {
    let size = magnitude(rng, least, most);
    let [before, after] = padding(rng, (size - 1) * dilation);
    Axis { size, stride: pick(rng, &[1, 1, 1, 2, 3]).min(size), before, after, dilation }
}

/// `draw` gives the windows and a shape of about so many elements, and `order` the axes, fastest first.
fn check(name: &str, dtype: Dtype, order: [usize; 4], draw: impl Fn(&mut Rng, usize) -> ([Axis; 2], Shape)) {
    for_each_seed(name, dtype, by_size(8, 15), |seed, rng| {
        let ([down, along], shape) = draw(rng, 4000 * multiprocessors().unwrap_or(4));
        let window = Window { count_padding: rng.bool(), ..Window::new(down, along) };
        let mut case = random::case(seed, rng, dtype, (Scope::PerWindow(window), shape));
        if !one_in(rng, 4) {
            case = Case { layout: Layout::nested(shape, order, |_, least| least), ..case };
        }
        let mut elements = if rng.bool() { Data::Ordinary.generate(rng, &case) } else { data::random(rng, &case) };
        // Whatever was assumed of the data so far, this element is likely to belie it.
        let at = rng.usize(..elements.len());
        elements[at] = rng.u64(..) & dtype.mask();
        case.check(&elements);
    });
}

const ROW_MAJOR: [usize; 4] = [3, 2, 1, 0];

fn signals_are_exact(dtype: Dtype) {
    check("signals", dtype, ROW_MAJOR, |rng, elements| {
        let (rows, channels) = (pick(rng, &[1, 1, 2, 5]), pick(rng, &[1, 1, 2, 3]));
        let len = elements / rows / channels + rng.usize(..100);
        let most = pick(rng, &[len / 40, len]);
        ([Axis::side_by_side(1), sliding(rng, 8, most, 1)], [1, rows, len, channels])
    });
}

fn narrow_matrices_are_exact(dtype: Dtype) {
    check("narrow_matrices", dtype, ROW_MAJOR, |rng, elements| {
        let cols = rng.usize(2..20);
        let along = if rng.bool() { Axis::side_by_side(1) } else { sliding(rng, 2, cols, 1) };
        ([sliding(rng, 4, 300, 1), along], [1, elements / cols, cols, 1])
    });
}

fn tiles_of_narrow_matrices_are_exact(dtype: Dtype) {
    for_each_seed("narrow_tiles", dtype, by_size(24, 100), |seed, rng| {
        let (cols, channels) = (magnitude(rng, 1, 40), pick(rng, &[1, 1, 1, 2, 3]));
        let (width, height) = (magnitude(rng, 1, cols), magnitude(rng, 1, 14));
        let shape = [rng.usize(1..3), rng.usize(5000..20_000) / cols / channels, cols, channels];
        let kind = [Kind::Extreme, Kind::SumToOwnType, Kind::Moment][seed as usize % 3];
        let mut case = random::case_of(kind, rng, dtype, (Scope::tiles(height, width), shape));
        let gap = pick(rng, &[0, 0, 1, 3]);
        let strides = Layout::nested(shape, ROW_MAJOR, |axis, least| least + if axis == 1 { gap } else { 0 }).strides;
        case = Case { layout: Layout { strides, ..case.layout }, output_gap: 0, ..case };
        case.check(&data::random(rng, &case));
    });
}

fn the_smallest_windows_are_exact(dtype: Dtype) {
    for_each_seed("smallest_windows", dtype, by_size(24, 120), |seed, rng| {
        let (size, stride) = pick(rng, &[(2, 2), (3, 1), (3, 1), (3, 2), (3, 3)]);
        let [down, along] = [(); 2].map(|()| Axis { stride, ..Axis::sliding(size, rng.usize(..=size / 2)) });
        let window = Window { count_padding: rng.bool(), ceil: one_in(rng, 4), ..Window::new(down, along) };
        let shape =
            [1, rng.usize(24..70) * stride, 8 * rng.usize(9..14) + pick(rng, &[0, 0, 1]), pick(rng, &[1, 1, 3])];
        let case = random::case(seed, rng, dtype, (Scope::PerWindow(window), shape));
        case.check(&data::random(rng, &case));
    });
}

fn batches_of_small_maps_are_exact(dtype: Dtype) {
    check("small_maps", dtype, ROW_MAJOR, |rng, elements| {
        let (rows, cols, channels) = (rng.usize(5..12), rng.usize(5..17), pick(rng, &[1, 1, 1, 2, 3, 40]));
        let batch = elements / (rows * cols * channels) + 1;
        ([sliding(rng, 4, rows, 1), sliding(rng, 4, cols, 1)], [batch, rows, cols, channels])
    });
}

fn windows_wider_than_a_block_are_exact(dtype: Dtype) {
    check("wide_windows", dtype, ROW_MAJOR, |rng, _| {
        let (rows, cols, channels) = (rng.usize(3..7), rng.usize(2200..5000), pick(rng, &[1, 1, 3]));
        ([sliding(rng, 2, rows, 1), sliding(rng, 1024, cols, 1)], [1, rows, cols, channels])
    });
}

/// About square.
fn image(rng: &mut Rng, elements: usize) -> Shape {
    let (batch, channels) = (pick(rng, &[1, 1, 2]), pick(rng, &[1, 1, 3]));
    let side = (elements / batch).isqrt();
    [batch, side + rng.usize(..9), side + rng.usize(..9), channels]
}

fn dilated_filters_are_exact(dtype: Dtype) {
    check("dilated_filters", dtype, ROW_MAJOR, |rng, elements| {
        let axes = [(); 2].map(|()| {
            let dilation = rng.usize(1..5);
            sliding(rng, 3, 15, dilation)
        });
        (axes, image(rng, elements))
    });
}

fn transposed_images_are_exact(dtype: Dtype) {
    check("transposed_images", dtype, [3, 1, 2, 0], |rng, elements| {
        ([sliding(rng, 1, 9, 1), sliding(rng, 1, 9, 1)], image(rng, elements))
    });
}

fn every_few_columns_are_exact(dtype: Dtype) {
    for_each_seed("every_few_columns", dtype, 8, |seed, rng| {
        let (batch, cols, apart) = (rng.usize(1..3), magnitude(rng, 2, 200), rng.usize(2..5));
        let shape = [batch, 9000 * multiprocessors().unwrap_or(4) / cols, cols, 1];
        let layout = Layout::nested(shape, ROW_MAJOR, |axis, least| if axis == 2 { apart } else { least });
        let case = Case { layout, ..random::case(seed, rng, dtype, (Scope::PerCol, shape)) };
        case.check(&data::random(rng, &case));
    });
}
