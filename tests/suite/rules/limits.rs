//! One sum takes at most 2^47 elements. Calls that only come near such numbers in other ways are answered.

use crate::abi::{self, Accumulator, ERROR_ARGUMENT};
use crate::accumulator::Matrices;
use crate::call::Staged;
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype::{self, F32, U8, U16};
use crate::library::{assert_failed, assert_ok};
use crate::trial::{test, typed};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(a_part_of_too_many_elements_is_refused),
        test(an_extreme_may_have_any_number_of_elements),
        test(only_the_elements_in_one_window_count),
        test(counted_padding_is_no_element),
    ];
    trials.extend(typed(&[U8, U16, F32], a_sum_of_too_many_elements_is_refused));
    trials
}

const LIMIT: usize = 1 << 47;

/// The input's first element, repeated.
fn broadcast(input: &abi::Input, rows: usize, cols: usize) -> abi::Input {
    let abi::Input { data, dtype, .. } = *input;
    abi::Input { data, dtype, flags: abi::INPUT_LITERAL, rows, cols, channels: 1, batch: 1, ..Default::default() }
}

fn a_sum_of_too_many_elements_is_refused(dtype: Dtype) {
    let side = 1 << 24;
    let window = Window::new(Axis::side_by_side(side), Axis::side_by_side(side)).raw();
    for op in [Op::Sum, Op::Mean].into_iter().chain(Op::MOMENTS) {
        for (scope, rows, cols) in [
            (Scope::Global, side, side / 2 + 1),
            (Scope::PerRow, 1, LIMIT + 1),
            (Scope::PerCol, LIMIT + 1, 1),
            (Scope::tiles(1, 1), side + 5, side + 5),
        ] {
            let staged = Staged::new(&Case::new(op, scope, dtype, 1, 1), &[1]);
            staged.assert_refused(ERROR_ARGUMENT, &["input.rows", "input.cols", "2^47"], |call| {
                (call.input, call.window) = (broadcast(&call.input, rows, cols), window);
            });
        }
    }
}

fn a_part_of_too_many_elements_is_refused() {
    let matrices = Matrices::new(&Case::new(Op::Sum, Scope::Global, U16, 1, 1), &[1]);
    let (mut part, mut accumulators) = (matrices.whole(), [Accumulator::EMPTY]);
    part.input = broadcast(&part.input, 2, LIMIT / 2 + 1);
    assert_failed(part.add_to(&mut accumulators), ERROR_ARGUMENT, &["2^47"]);
    assert!(accumulators == [Accumulator::EMPTY]);
}

fn an_extreme_may_have_any_number_of_elements() {
    for op in Op::EXTREMES {
        let staged = Staged::new(&Case::new(op, Scope::Global, U8, 1, 1), &[7]);
        let mut call = staged.call;
        call.input = broadcast(&call.input, 1 << 30, 1 << 30);
        // SAFETY: the input has its one element, and the outputs room for one result.
        staged.verify(unsafe { call.invoke() });
    }
}

fn only_the_elements_in_one_window_count() {
    let staged = Staged::new(&Case::new(Op::Sum, Scope::tiles(2, 2), U8, 4, 4), &[7; 16]);
    let (mut call, far_apart) = (staged.call, Axis { stride: 1 << 29, ..Axis::side_by_side(2) });
    (call.input, call.window) = (broadcast(&call.input, 1 << 30, 1 << 30), Window::new(far_apart, far_apart).raw());
    // SAFETY: the input has its one element, and the output room for the 2 x 2 results.
    staged.verify(unsafe { call.invoke() });
}

fn counted_padding_is_no_element() {
    let case = Case::new(Op::Mean, Scope::tiles(1, 1), F32, 1, 1);
    let (staged, side) = (Staged::new(&case, &[F32.of(3.0)]), 1 << 25);
    let (mut call, padded) = (staged.call, Axis { before: side - 1, ..Axis::side_by_side(side) });
    let mut mean = 0_f32;
    call.window = Window { count_padding: true, ..Window::new(padded, padded) }.raw();
    call.output.values = (&raw mut mean).cast();
    // SAFETY: the input has its one element, and the output room for one result.
    assert_ok(unsafe { call.invoke() });
    assert_eq!(mean, 3.0 / 2_f32.powi(50));
}
