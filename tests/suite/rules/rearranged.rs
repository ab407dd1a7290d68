//! Shapes that a back end rearranges: dilated windows, very long ones, column-major input, small maps and long columns.

use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype::{self, Bf16, F32, F64, I16, U8};
use crate::random::data::{self, Data};
use crate::random::{self, for_each_seed, magnitude, one_in, pick};
use crate::region::Layout;
use crate::settings::by_size;
use crate::trial::typed;
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        typed(&[F32, U8], each_phase_of_a_dilation_has_its_own_windows),
        typed(&[F32, F64], a_window_may_be_as_long_as_its_signal),
        typed(&[U8, I16, F32, F64], column_major_input_gives_row_major_results),
        typed(&[U8, Bf16, F32, F64], each_map_of_a_large_batch_has_its_own_results),
        typed(&[F32, Bf16, F64], a_few_columns_that_cancel_are_exact_among_many),
    ];
    topics.into_iter().flatten().collect()
}

fn padded(rng: &mut Rng, size: usize, dilation: usize) -> Axis {
    let gaps = (size - 1) * dilation;
    let [before, after] = [(); 2].map(|()| pick(rng, &[0, gaps / 2, gaps / 3, gaps]));
    Axis { size, stride: pick(rng, &[1, 1, 1, 2, 3, 4]), before, after, dilation }
}

fn each_phase_of_a_dilation_has_its_own_windows(dtype: Dtype) {
    for_each_seed("phases", dtype, by_size(8, 60), |seed, rng| {
        let dilated = |rng: &mut Rng, len: usize| {
            let size = magnitude(rng, 3, 20);
            let dilation = (len - 1) / (size - 1) / rng.usize(1..3);
            padded(rng, size, dilation)
        };
        let (rows, cols) =
            if rng.bool() { (1, rng.usize(5000..20_000)) } else { (rng.usize(40..90), rng.usize(40..90)) };
        let down = if rows == 1 { Axis::side_by_side(1) } else { dilated(rng, rows) };
        let window = Window { count_padding: rng.bool(), ..Window::new(down, dilated(rng, cols)) };
        let shape = [rng.usize(1..3), rows, cols, rng.usize(1..3)];
        let case = random::case(seed, rng, dtype, (Scope::PerWindow(window), shape));
        case.check(&data::random(rng, &case));
    });
}

fn a_window_may_be_as_long_as_its_signal(dtype: Dtype) {
    for_each_seed("long_windows", dtype, by_size(4, 40), |seed, rng| {
        let size = magnitude(rng, 4000, by_size(10_000, 40_000));
        let shape = [1, rng.usize(1..3), size + magnitude(rng, 1, size), pick(rng, &[1, 1, 3])];
        let window = Window::new(Axis::side_by_side(1), padded(rng, size, 1));
        let case = random::case(seed, rng, dtype, (Scope::PerWindow(window), shape));
        case.check(&data::random(rng, &case));
    });
}

fn column_major_input_gives_row_major_results(dtype: Dtype) {
    for_each_seed("column_major", dtype, by_size(8, 40), |seed, rng| {
        let shape =
            [rng.usize(1..3), rng.usize(20..150), rng.usize(20..by_size(100, 300)), pick(rng, &[1, 1, 1, 2, 3])];
        let [down, along] = [(); 2].map(|()| {
            let size = pick(rng, &[1, 2, 3, 9]);
            padded(rng, size, 1)
        });
        let case = random::case(seed, rng, dtype, (Scope::PerWindow(Window::new(down, along)), shape));
        let case = Case { layout: Layout::nested(shape, [3, 1, 2, 0], |_, least| least), ..case };
        case.check(&data::random(rng, &case));
    });
}

fn each_map_of_a_large_batch_has_its_own_results(dtype: Dtype) {
    for_each_seed("small_maps", dtype, by_size(4, 24), |seed, rng| {
        let shape = [magnitude(rng, 16, by_size(40, 200)), rng.usize(5..20), rng.usize(5..20), 1];
        let [down, along] = [(); 2].map(|()| {
            let size = rng.usize(2..6);
            Axis { stride: pick(rng, &[1, 1, 2]), ..Axis::sliding(size, (size - 1) / 2) }
        });
        let window = Window { count_padding: rng.bool(), ..Window::new(down, along) };
        let case = random::case(seed, rng, dtype, (Scope::PerWindow(window), shape));
        let case = Case { layout: Layout::packed(shape), output_gap: 0, output_flipped: false, ..case };
        case.check(&data::random(rng, &case));
    });
}

/// Few enough of them are redone one by one, and more send all columns to the next tier.
fn a_few_columns_that_cancel_are_exact_among_many(dtype: Dtype) {
    let sign = dtype.float().expect("a float").sign();
    for_each_seed("cancelling_columns", dtype, by_size(2, 6), |seed, rng| {
        let (rows, cols) = (2 * rng.usize(by_size(150..200, 500..700)), rng.usize(250..400));
        let case = Case { threads: 3, ..Case::new(pick(rng, &[Op::Sum, Op::Mean]), Scope::PerCol, dtype, rows, cols) };
        let mut elements = Data::Ordinary.generate(rng, &case);
        for col in 0..cols {
            if one_in(rng, if seed % 2 == 0 { 100 } else { 5 }) {
                (0..rows / 2)
                    .for_each(|row| elements[(rows - 1 - row) * cols + col] = elements[row * cols + col] ^ sign);
                [elements[col], elements[(rows - 1) * cols + col]] = [1, 2];
            }
        }
        case.check(&elements);
    });
}
