//! Sizes past 2^32. The input is one value with a few others planted in it, so each answer is known without the oracle.

use crate::buffer::Buffer;
use crate::call::Call;
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::ALL;
use crate::dtype::Dtype::{self, F16, F32, F64, I64, U8, U16, U32, U64};
use crate::library::{assert_ok, multiprocessors};
use crate::region::Layout;
use crate::settings::{SETTINGS, Size};
use crate::trial::Needs;
use libtest_mimic::Trial;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub fn trials() -> Vec<Trial> {
    let large = Needs::Size(Size::Large);
    vec![
        large.test(an_index_may_pass_31_bits),
        large.test(a_line_may_pass_32_bits),
        large.test(a_matrix_may_pass_32_bits),
        large.test(the_results_may_pass_32_bits),
        large.test(floats_may_pass_32_bits),
        large.test(one_of_many_long_rows_may_cancel),
        large.test(a_mean_of_very_many_elements_rounds_a_tie_to_even),
        large.test(a_sum_may_pass_64_bits),
        large.test(a_variance_may_have_more_than_2_to_the_32_values),
        large.test(skipped_nans_may_pass_32_bits),
        large.test(the_smallest_half_counts_where_rows_end_in_part_of_a_vector),
        Needs::Size(Size::Normal).test(millions_of_the_largest_squares_do_not_overflow),
        Needs::Size(Size::Normal).test(a_mean_of_more_than_2_to_the_24_ones_is_one),
    ]
}

const SIDE: usize = 65_600;
const LEN: usize = SIDE * SIDE;
/// Past 2^32, in the last row but one.
const FAR: usize = LEN - SIDE - 10;

/// Mostly `background`, but for `(position, value)` pairs in rising order.
#[derive(Clone, Copy)]
struct Sparse<'a>(u64, &'a [(usize, u64)]);

impl Sparse<'_> {
    fn store(self, width: usize, len: usize) -> Buffer {
        let Sparse(background, planted) = self;
        let pattern = &background.to_le_bytes()[..if background == 0 { 1 } else { width }];
        let buffer = Buffer::repeating(SETTINGS.target.input_side(), len * width, pattern);
        planted.iter().for_each(|&(at, value)| buffer.write(at * width, &value.to_le_bytes()[..width]));
        buffer
    }

    #[track_caller]
    fn assert_in(self, buffer: &Buffer, width: usize, len: usize, case: &Case) {
        let Sparse(background, planted) = self;
        let plain = background.to_le_bytes()[..width].repeat(len.min(1 << 22));
        let mut piece = plain.clone();
        for start in (0..len).step_by(1 << 22) {
            let end = len.min(start + (1 << 22));
            let piece = &mut piece[..(end - start) * width];
            buffer.read_into(start * width, piece);
            for &(at, value) in planted.iter().filter(|(at, _)| (start..end).contains(at)) {
                let bytes = &mut piece[(at - start) * width..][..width];
                assert_eq!(bytes, &value.to_le_bytes()[..width], "result {at} of {case:?}");
                bytes.copy_from_slice(&plain[..width]);
            }
            assert!(*piece == plain[..piece.len()], "a result in {start}..{end} is not {background:#x}: {case:?}");
        }
    }
}

/// An input of several GiB. One exists at a time.
struct Input {
    buffer: Buffer,
    _turn: MutexGuard<'static, ()>,
}

impl Input {
    fn new(dtype: Dtype, len: usize, content: Sparse) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { buffer: content.store(dtype.size(), len), _turn }
    }

    #[track_caller]
    fn check(&self, case: Case, len: usize, values: Sparse, indices: Option<Sparse>) {
        let width = case.output.unwrap().size();
        let outputs = [(width, len), (8, if indices.is_some() { len } else { 1 })];
        let outputs = outputs.map(|(width, len)| Buffer::new(SETTINGS.target.input_side(), width * len, true));
        let mut call = Call::new(&case);
        (call.input.data, call.output.values, call.output.len) = (self.buffer.at(0), outputs[0].at(0), len);
        call.output.indices = indices.map_or(std::ptr::null_mut(), |_| outputs[1].at(0));
        // SAFETY: the input holds the case's elements, and the outputs `len` results.
        assert_ok(unsafe { call.invoke() });
        values.assert_in(&outputs[0], width, len, &case);
        if let Some(indices) = indices {
            indices.assert_in(&outputs[1], 8, len, &case);
        }
    }
}

fn all(value: usize) -> Sparse<'static> {
    Sparse(value as u64, &[])
}

fn an_index_may_pass_31_bits() {
    let input = Input::new(U8, 65537 * 32768, Sparse(0, &[(2_147_516_415, 9)]));
    input.check(Case::new(Op::Max, Scope::Global, U8, 65537, 32768), 1, all(9), Some(all(2_147_516_415)));
}

/// Ones, but for two nines past 2^32.
fn ones() -> Input {
    Input::new(U8, LEN, Sparse(1, &[(FAR, 9), (LEN - 1, 9)]))
}

fn a_line_may_pass_32_bits() {
    let input = ones();
    for (scope, rows, cols) in [(Scope::Global, SIDE, SIDE), (Scope::PerRow, 1, LEN), (Scope::PerCol, LEN, 1)] {
        input.check(Case::new(Op::Max, scope, U8, rows, cols), 1, all(9), Some(all(FAR)));
        input.check(Case { output: Some(I64), ..Case::new(Op::Sum, scope, U8, rows, cols) }, 1, all(LEN + 16), None);
    }
    let mean = Case { output: Some(F64), ..Case::new(Op::Mean, Scope::Global, U8, 1, LEN) };
    input.check(mean, 1, Sparse(((LEN + 16) as f64 / LEN as f64).to_bits(), &[]), None);
}

fn a_matrix_may_pass_32_bits() {
    let input = ones();
    let (row, col, last) = (FAR / SIDE, FAR % SIDE, SIDE - 1);
    let square = |op, scope| Case::new(op, scope, U8, SIDE, SIDE);
    for (scope, line, index) in [(Scope::PerRow, row, col), (Scope::PerCol, col, row)] {
        let indices = Sparse(0, &[(line, index as u64), (last, last as u64)]);
        input.check(square(Op::Max, scope), SIDE, Sparse(1, &[(line, 9), (last, 9)]), Some(indices));
        let sums = Sparse(SIDE as u64, &[(line, SIDE as u64 + 8), (last, SIDE as u64 + 8)]);
        input.check(Case { output: Some(U32), ..square(Op::Sum, scope) }, SIDE, sums, None);
    }
    let tiles = LEN / 64;
    input.check(square(Op::Sum, Scope::tiles(8, 8)), tiles, Sparse(64, &[(tiles - 2, 72), (tiles - 1, 72)]), None);

    // The first and the last row alone, more than 2^32 bytes apart.
    let ends = Case::new(Op::Max, Scope::PerRow, U8, 2, SIDE);
    let layout = Layout { strides: [0, (LEN - SIDE) as isize, 1, 1], ..ends.layout };
    input.check(Case { layout, ..ends }, 2, Sparse(1, &[(1, 9)]), Some(Sparse(0, &[(1, last as u64)])));
}

fn the_results_may_pass_32_bits() {
    let input = ones();
    let same = Sparse(1, &[(FAR, 9), (LEN - 1, 9)]);
    input.check(Case::new(Op::Max, Scope::PerRow, U8, LEN, 1), LEN, same, None);
    input.check(Case::new(Op::Min, Scope::PerCol, U8, 1, LEN), LEN, same, None);
    let dilated = Sparse(1, &[(FAR - 1, 9), (FAR, 9), (FAR + 1, 9), (LEN - 2, 9), (LEN - 1, 9)]);
    input.check(Case::new(Op::Max, Scope::centred(1, 3), U8, SIDE, SIDE), LEN, dilated, None);
}

fn floats_may_pass_32_bits() {
    let (huge, one) = (2f64.powi(100), F32.of(LEN as f64));
    let input = Input::new(F32, LEN, Sparse(0, &[(5, F32.of(-huge)), (1 << 32, one), (FAR, F32.of(huge))]));
    let whole = |op| Case::new(op, Scope::Global, F32, SIDE, SIDE);
    input.check(whole(Op::Max), 1, Sparse(F32.of(huge), &[]), Some(all(FAR)));
    input.check(whole(Op::Mean), 1, Sparse(F32.of(1.0), &[]), None);
}

fn one_of_many_long_rows_may_cancel() {
    let (rows, cols, huge) = (8192, 32_768, 2f64.powi(100));
    let planted = [(7 * cols, huge), (7 * cols + 1, cols as f64), (8 * cols - 1, -huge)].map(|(at, x)| (at, F32.of(x)));
    let case = Case::new(Op::Mean, Scope::PerRow, F32, rows, cols);
    Input::new(F32, rows * cols, Sparse(0, &planted)).check(case, rows, Sparse(0, &[(7, F32.of(1.0))]), None);
}

fn a_mean_of_very_many_elements_rounds_a_tie_to_even() {
    let (len, whole) = (3 << 27, |len| Case::new(Op::Mean, Scope::Global, F32, 1, len));
    // Each extra 48 moves the mean on by one float's spacing.
    for (extra, spacings) in [(23.0, 0), (24.0, 0), (25.0, 1), (72.0, 2)] {
        let input = Input::new(F32, len, Sparse(F32.of(1.0), &[(5, F32.of(1.0 + extra))]));
        input.check(whole(len), 1, Sparse(F32.of(1.0) + spacings, &[]), None);
    }
}

fn with_one_row_repeated(case: Case) -> Case {
    Case { layout: Layout { strides: [0, 0, 1, 0], ..case.layout }, spelling: Spelling::Literal, ..case }
}

fn a_sum_may_pass_64_bits() {
    for (dtype, value) in [(U32, U32.highest()), (U64, U64.highest()), (I64, I64.highest()), (I64, I64.lowest())] {
        let input = Input::new(dtype, SIDE, Sparse(value, &[]));
        let case = Case::new(Op::Mean, Scope::Global, dtype, SIDE, SIDE);
        input.check(with_one_row_repeated(case), 1, Sparse(value, &[]), None);
    }
}

/// A quarter of each row is 0, and the rest the largest value v. The variance is 3 v^2 / 16, and a wrap of the count,
/// of its square or of either sum would change it.
fn a_variance_may_have_more_than_2_to_the_32_values() {
    let zeros: Vec<_> = (0..SIDE).step_by(4).map(|at| (at, 0)).collect();
    for (dtype, bits, value) in [(U8, 255, 255.0), (U16, 65535, 65535.0), (F32, F32.largest(), f32::MAX.into())] {
        let case = Case { output: Some(F64), ..Case::new(Op::Variance, Scope::Global, dtype, SIDE, SIDE) };
        let variance = Sparse(F64.of(3.0 * value * value / 16.0), &[]);
        Input::new(dtype, SIDE, Sparse(bits, &zeros)).check(with_one_row_repeated(case), 1, variance, None);
    }
}

fn millions_of_the_largest_squares_do_not_overflow() {
    let len = 1 << 22;
    for dtype in ALL {
        let input = Input::new(dtype, len, Sparse(dtype.largest(), &[]));
        let (whole, columns) =
            (Case::new(Op::Rms, Scope::Global, dtype, 1, len), Case::new(Op::Stddev, Scope::PerCol, dtype, len / 2, 2));
        input.check(whole, 1, Sparse(dtype.largest(), &[]), None);
        input.check(columns, 2, all(0), None);
    }
}

/// More than a 32-bit count holds.
fn skipped_nans_may_pass_32_bits() {
    let input = Input::new(F32, SIDE, Sparse(F32.of(f64::NAN), &[(7, F32.of(2.5))]));
    let case = Case { skip_nan: true, ..Case::new(Op::Mean, Scope::Global, F32, SIDE, SIDE) };
    input.check(with_one_row_repeated(case), 1, Sparse(F32.of(2.5), &[]), None);
}

/// On a GPU, two threads share each of these sums, in turns of 8 columns. The last 7 columns make no whole turn.
fn the_smallest_half_counts_where_rows_end_in_part_of_a_vector() {
    let (batch, rows, cols, channels) = (3 * multiprocessors().unwrap_or(4) + 1, 2048, 63, 63);
    let pitch = (cols + 1) * channels;
    let pair = |at| [(at, F16.of(65_504.0)), (at + channels, F16.of(-65_504.0))];
    let firsts = (0..rows).flat_map(|row| [0, 16, 32, 48, 56].map(|col| row * pitch + col * channels));
    let mut planted: Vec<_> = firsts.flat_map(pair).collect();
    (planted[0].1, planted[1].1) = (F16.of(2f64.powi(-24)), 0);

    let case = Case::batched(Op::Sum, Scope::Global, F16, [batch, rows, cols, channels]);
    let layout = Layout { strides: [0, pitch as isize, channels as isize, 1], ..case.layout };
    let case = Case { layout, spelling: Spelling::Literal, output: Some(F32), ..case };
    let sums: Vec<_> = (0..batch).map(|matrix| (matrix * channels, F32.of(2f64.powi(-24)))).collect();
    Input::new(F16, rows * pitch, Sparse(0, &planted)).check(case, batch * channels, Sparse(0, &sums), None);
}

fn a_mean_of_more_than_2_to_the_24_ones_is_one() {
    let ones = Sparse(F32.of(1.0), &[]);
    Input::new(F32, 17_825_792 * 2, ones).check(Case::new(Op::Mean, Scope::PerCol, F32, 17_825_792, 2), 2, ones, None);
}
