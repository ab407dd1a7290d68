//! The shapes that the CPU takes through its stencil, and through its loops for long runs.

use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::{self, Dtype, scaled};
use crate::random::{data, for_each_seed, one_in, pick};
use crate::settings::by_size;
use crate::trial::{test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::ALL, small_windows_over_long_rows_are_exact);
    trials.extend(typed(&[Dtype::F32, Dtype::F64], small_sums_keep_their_last_bit_at_any_spread));
    trials.extend(typed(&dtype::ALL, long_runs_are_exact));
    trials.push(test(one_padded_row_gives_rows_of_results_that_lie_apart));
    trials
}

const HALVING: Axis = Axis { stride: 2, ..Axis::sliding(3, 1) };
const SMALL: [Scope; 4] =
    [Scope::centred(3, 3), Scope::tiles(2, 2), Scope::centred(1, 2), Scope::PerWindow(Window::new(HALVING, HALVING))];

fn small_windows_over_long_rows_are_exact(dtype: Dtype) {
    for_each_seed("stencils", dtype, by_size(8, 60), |_, rng| {
        let op = pick(rng, &[Op::Max, Op::Min, Op::MaxAbs, Op::Mean, Op::Mean, Op::Sum]);
        let shape = [rng.usize(1..3), rng.usize(2..9), rng.usize(256..700), pick(rng, &[1, 1, 3])];
        let case = Case { indices: false, skip_nan: rng.bool(), ..Case::batched(op, pick(rng, &SMALL), dtype, shape) };
        case.check(&data::random(rng, &case));
    });
}

fn one_padded_row_gives_rows_of_results_that_lie_apart() {
    let window = Window::new(Axis::sliding(3, 2), Axis::side_by_side(1));
    let case =
        Case { indices: false, output_gap: 64, ..Case::new(Op::Max, Scope::PerWindow(window), Dtype::F32, 1, 64) };
    case.check(&data::random(&mut Rng::with_seed(1), &case));
}

/// The largest significands cancel, and leave the last bit of much smaller ones.
fn small_sums_keep_their_last_bit_at_any_spread(dtype: Dtype) {
    let precision = dtype.precision() as i32;
    for_each_seed("stencil_spreads", dtype, by_size(16, 120), |seed, rng| {
        let case = Case::batched(pick(rng, &[Op::Mean, Op::Sum]), pick(rng, &SMALL), dtype, [1, 12, 300, 1]);
        let large = scaled(scaled(1.0, precision) - 1.0, precision * 3 / 4 + (seed as i32 * 7) % (precision * 2 / 3));
        let small = scaled(1.0, precision - 1) + 1.0;
        let value = |_| pick(rng, &[large, large, -large, -large, small]);
        case.check(&dtype.all_of(&(0..case.len()).map(value).collect::<Vec<_>>()));
    });
}

fn long_runs_are_exact(dtype: Dtype) {
    for_each_seed("long_runs", dtype, by_size(6, 30), |_, rng| {
        let op = pick(rng, &[Op::Max, Op::Min, Op::MaxAbs, Op::Mean, Op::Sum, Op::Variance]);
        let (scope, cols) = (pick(rng, &[Scope::Global, Scope::PerRow]), rng.usize(8 << 10..40 << 10) / dtype.size());
        let case = Case::batched(op, scope, dtype, [1, 2, cols, 1]);
        let mut case = Case { output: Some(pick(rng, &[dtype, Dtype::F64])), threads: rng.u32(..2), ..case };
        case.layout.margins[0] = rng.usize(..64);
        case.indices &= !one_in(rng, 3);
        case.check(&data::random(rng, &case));
    });
}
