//! The vector traversals against the scalar path, on each instruction set, with tiles so small that every seam shows.

use std::collections::BTreeSet;
use std::sync::Mutex;

use fastrand::Rng;

use super::tuning::LeastOverlaps;
use super::*;
use crate::exact::{Accumulator, Number};
use crate::problem::{
    Border, Dtype, Input, Layout, Missing, Op, Output, OwnedBundle, Part, Placement, Problem, Scope, Window, WindowAxis,
};

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Small values are as likely as large ones.
fn up_to(random: &mut Rng, most: usize) -> usize {
    let most = (most >> random.u32(..=most.ilog2())).max(1);
    random.usize(1..=most)
}

fn element(random: &mut Rng, dtype: Dtype, kind: u32) -> u64 {
    let any = random.u64(..) >> (64 - dtype.bits());
    let ordinary = random.f64() - 0.5;
    let value = match kind {
        0 => return any,
        // Flat, or within a few last places of one level, at which any type's bits are a finite number.
        8 => return (0x3a5b_c6d7_e8f9_1234 >> (64 - dtype.bits())) + u64::from(random.u8(..) == 0),
        9 => return (0xc6ea_60b1_2345_6789 >> (64 - dtype.bits())) + random.u64(..4),
        10 => return (0x46ea_60b1_2345_6789 >> (64 - dtype.bits())) ^ any >> (dtype.bits() * 5 / 8),
        _ if !dtype.is_float() => return any >> random.u32(..dtype.bits()) >> (kind % 2 * (dtype.bits() - 2)),
        1 => ordinary,
        2 => (ordinary * 4.0).round(),
        3 => ordinary * 2f64.powi(random.i32(-40..40)),
        4 => {
            pick(random, &[1.0, -1.0, 2f64.powi(-24), 2f64.powi(-53), 2f64.powi(-120), 2f64.powi(100), -2f64.powi(100)])
        }
        5 => return any & (1 << (dtype.bits() - 1) | 7),
        6 => pick(random, &[f64::MAX, f64::MIN, f64::NAN, 1.0]),
        11 => ordinary * pick(random, &[1e-300, 1e-300, 1e-115, 0.0]),
        12 if random.u8(..) > 2 => ordinary * 1e115,
        12 => ordinary * pick(random, &[1e-160, 1e117, 1e200]),
        _ if random.u8(..) > 2 => ordinary,
        _ => pick(random, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e30, 1e-30]),
    };
    Number::from_bits(Dtype::F64, value.to_bits()).to_bits(dtype)
}

/// A view and the offset of its first element within a buffer of the returned size.
fn layout(random: &mut Rng, dtype: Dtype) -> (Layout, usize, usize) {
    let channels = pick(random, &[1, 1, 1, 1, 2, 3, 4, 17, 70]);
    let cols = up_to(random, 2000 / channels);
    let counts = [channels, cols, up_to(random, 8000 / channels / cols), pick(random, &[1, 1, 1, 3])];
    let counts = if random.u8(..10) == 0 {
        [1, random.usize(2..12), random.usize(2..12), random.usize(16..150)]
    } else {
        counts
    };
    strided(random, dtype, counts)
}

fn strided(random: &mut Rng, dtype: Dtype, counts: [usize; 4]) -> (Layout, usize, usize) {
    let mut order = [0, 1, 2, 3];
    if random.u8(..4) == 0 {
        random.shuffle(&mut order);
    }
    let (mut strides, mut first, mut bytes) = ([None; 4], 0, dtype.size());
    for axis in order {
        let stride = (bytes + pick(random, &[0, 0, 0, 0, 0, 1]) * dtype.size()) as isize;
        let direction = pick(random, &[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, 0]);
        strides[axis] = Some(stride * direction);
        first += if direction < 0 { (counts[axis] - 1) * stride as usize } else { 0 };
        bytes = stride as usize * counts[axis];
    }
    let [channels, cols, rows, batch] = counts;
    (Layout { channels, cols, rows, batch, strides }, first, bytes)
}

/// A view, its layout, and the buffer that it lies in.
fn matrix(random: &mut Rng, dtype: Dtype, kind: u32) -> (Input, Layout, Vec<u64>) {
    let (layout, first, bytes) = layout(random, dtype);
    let mut data = vec![0u64; bytes.div_ceil(8)];
    for offset in (0..bytes).step_by(dtype.size()) {
        let bits = element(random, dtype, kind).to_le_bytes();
        bytemuck::cast_slice_mut(&mut data)[offset..][..dtype.size()].copy_from_slice(&bits[..dtype.size()]);
    }
    (Input::new(data.as_ptr().expose_provenance() + first, dtype, layout).unwrap(), layout, data)
}

/// Gives the input a no-data value, or a mask whose bytes are returned, or both, or neither.
fn make_holes(random: &mut Rng, input: &mut Input, layout: Layout, kind: u32) -> Vec<u8> {
    input.nodata = (random.u8(..3) == 0).then(|| element(random, input.dtype(), kind));
    let [channels, batch] = [layout.channels, layout.batch].map(|count| pick(random, &[1, count]));
    let (layout, first, bytes) = strided(random, Dtype::U8, [channels, layout.cols, layout.rows, batch]);
    let (run, density) = (up_to(random, 500), pick(random, &[0, 5, 128, 250, 255]));
    let mut mask = vec![0; bytes];
    mask.chunks_mut(run).for_each(|run| run.fill(if random.u8(..255) < density { random.u8(1..) } else { 0 }));
    if random.u8(..3) > 0 {
        input.set_mask(&Input::new(mask.as_ptr().expose_provenance() + first, Dtype::U8, layout).unwrap()).unwrap();
    }
    mask
}

fn window_axis(random: &mut Rng, len: usize) -> WindowAxis {
    let size = up_to(random, len.min(300) + 3);
    let [any_stride, before, after] = [2 * size + 40, size, size].map(|most| up_to(random, most));
    let (padded, extra) = (usize::from(random.bool()), if random.u8(..30) == 0 { 1 << 20 } else { 0 });
    let dilation = pick(random, &[1, 1, 1, 1, 1, 1, 2, 3, 6]);
    WindowAxis {
        size: size + extra,
        stride: pick(random, &[1, 1, 2, size, size, any_stride]),
        pad_before: padded * (size - before) * dilation + extra,
        pad_after: padded * (size - after) * dilation,
        dilation,
    }
}

fn tuning(random: &mut Rng) -> Tuning {
    let [line, longest_row, sheet, task, long_window] =
        [4096, 1 << 16, 1 << 18, 8192, 512].map(|most| up_to(random, most));
    let least = pick(random, &[1, 2, 4, usize::MAX]);
    let small = Tuning {
        line,
        longest_row: longest_row + 64,
        sheet,
        task,
        long_window,
        long_run: up_to(random, 4096),
        shortest_stencil_row: up_to(random, 64),
        longest_dilated_span: up_to(random, 1024),
        running_line: up_to(random, 4096),
        longest_running_row: up_to(random, 1 << 15),
        sample: up_to(random, 64),
        running_overlaps: LeastOverlaps { costly_states: least, costly_elements: least, others: least, strided: least },
        most_short_digit_taps: pick(random, &[8, usize::MAX]),
        ..Tuning::DEFAULT
    };
    pick(random, &[small, small, Tuning::DEFAULT])
}

/// Ops that may make a bundle, at least where the windows do not overlap.
fn ops(random: &mut Rng) -> Vec<Op> {
    use Op::*;
    let on_sums = [Sum, Mean, Count, Variance, Stddev, SampleVariance, SampleStddev, SumSquares, Norm, Rms];
    match random.u8(..8) {
        0 | 1 => vec![pick(random, &[Max, Min, MaxAbs])],
        2 | 3 => vec![pick(random, &[Sum, Mean, Mean])],
        4 => pick(random, &[[Max, Min], [Min, Max]]).to_vec(),
        5 | 6 => vec![pick(random, &on_sums[2..])],
        _ => (0..random.usize(2..4)).map(|_| pick(random, &on_sums)).collect(),
    }
}

#[test]
fn every_plan_on_every_instruction_set_gives_the_bits_of_the_scalar_path() {
    let cases = std::env::var("MATREDUCE_TEST_CASES").map_or(12_000, |cases| cases.parse().unwrap());
    let mut plans = BTreeSet::new();
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let dtype = pick(random, &[&Dtype::ALL[..], &[Dtype::F32, Dtype::F32, Dtype::F64]].concat());
        let kind = random.u32(..13);
        let (mut input, layout, _data) = matrix(random, dtype, kind);
        let [has_holes, has_border, has_missing] = [(); 3].map(|()| seed % 2 == 1 && random.u8(..5) < 3);
        let _mask = has_holes.then(|| make_holes(random, &mut input, layout, kind));
        let constant = Border::Constant(element(random, dtype, kind));
        let border = pick(random, &[constant, Border::Replicate, Border::Symmetric, Border::Reflect101, Border::Wrap]);

        let [rows, cols] = [layout.rows, layout.cols].map(|len| window_axis(random, len));
        let window = Window { rows, cols, ceil: random.bool(), count_padding: random.bool(), border: None };
        let is_small = |axis: WindowAxis| axis.size * axis.dilation < 100;
        let window = Window { border: (has_border && is_small(rows) && is_small(cols)).then_some(border), ..window };
        let Ok((result_rows, result_cols)) = window.shape(layout.rows, layout.cols) else { continue };
        let windows = Scope::PerWindow(window);
        let scope = pick(random, &[Scope::Global, Scope::PerRow, Scope::PerCol, windows, windows, windows]);
        let asked = ops(random);
        let with_dtype = |op| {
            let other_dtype = pick(random, &Dtype::ALL[..if dtype.is_float() && op != Op::Count { 4 } else { 12 }]);
            let dtype = pick(random, &[dtype, other_dtype]);
            let min_count = pick(random, &[0, 0, 1, 2, 5, 40, 1 << 40]);
            let missing = Missing { min_count, fill: random.bool().then(|| element(random, dtype, 0)) };
            (op, dtype, if has_missing && random.u8(..4) > 0 { missing } else { Missing::default() })
        };
        let ops: Vec<_> = asked.into_iter().map(with_dtype).collect();
        let (skip_nan, indexed) = (random.bool(), random.bool() && window.border.is_none());
        let row = result_cols.max(layout.cols) * layout.channels;
        let len = row * result_rows.max(layout.rows) * layout.batch;
        let (has_gaps, first_index) = (random.u8(..4) == 0, pick(random, &[0, 0, 1 << 40]));

        let outputs = |reduce: &mut dyn FnMut(&[Problem])| {
            let mut buffers = vec![(vec![0x5a5a_5a5a_5a5a_5a5au64; len], vec![-2i64; len]); ops.len()];
            let mut members = Vec::new();
            for (&(op, dtype, missing), (values, indices)) in ops.iter().zip(&mut buffers) {
                let output = Output {
                    values: Some(values.as_mut_ptr() as usize),
                    dtype: Some(dtype),
                    len,
                    indices: (indexed && op.reduction().selects()).then_some(indices.as_mut_ptr() as usize),
                    row_stride: has_gaps.then_some((dtype.size() * row) as isize),
                    missing,
                };
                let problem = Problem::new(op, skip_nan, &input, &scope, &output).unwrap().unwrap();
                members.extend(problem.may_join(&members).then_some(Problem { first_index, ..problem }));
            }
            reduce(&members);
            buffers
        };
        // SAFETY: each bundle's buffers are the vectors above, which nothing else uses during the call.
        let run =
            |bundle: Bundle, reduce: &mut dyn FnMut(&mut HostProblem)| reduce(&mut unsafe { HostProblem::new(bundle) });
        let expected = outputs(&mut |members| {
            members.iter().for_each(|member| run(Bundle::single(member), &mut |one| scalar::run(one, None).unwrap()));
        });
        for instructions in InstructionSet::available() {
            let tuning = tuning(random);
            let actual = outputs(&mut |members| {
                run(OwnedBundle::new(members).bundle(), &mut |problem| {
                    let threads = NonZeroUsize::new(1 + seed as usize / 2 % 2);
                    plans.insert(run_in_vectors(problem, instructions, &tuning, threads).unwrap());
                });
            });
            assert!(
                actual == expected,
                "seed {seed}: {ops:?} of {dtype}, kind {kind}, {instructions:?} {layout:?} {scope:?} {tuning:?}"
            );
        }
    }
    assert_eq!(plans.len(), 16, "only {plans:?} were reached");
}

#[test]
fn accumulators_with_holes_give_the_bits_of_the_scalar_path() {
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let (dtype, kind, skip_nan) = (pick(random, &Dtype::ALL), random.u32(..13), random.bool());
        let (mut input, layout, _data) = matrix(random, dtype, kind);
        let _mask = make_holes(random, &mut input, layout, kind);
        let len = layout.channels * layout.batch;
        let accumulators = vec![<Accumulator as bytemuck::Zeroable>::zeroed(); len];
        let (first, accumulators) = (accumulators.as_ptr().addr(), Mutex::new(accumulators));
        let placement = Placement { first_index: 0, whole_cols: None };
        let part = Part::new(&input, skip_nan, true, placement, first, len).unwrap().unwrap();
        let add = |address: usize, summary: &_| {
            accumulators.lock().unwrap()[(address - first) / size_of::<Accumulator>()].add(summary);
        };
        // SAFETY: the part lies in the vectors above, which are not written any more.
        unsafe { accumulate(&part, None, &add) }.unwrap();

        for op in [Op::Max, Op::Min, Op::Count, Op::Sum, Op::Variance] {
            let (mut values, mut indices) = (vec![0_u64; len], vec![-1_i64; len]);
            let output = Output {
                values: Some(values.as_mut_ptr() as usize),
                dtype: Some(Dtype::F64),
                len,
                indices: op.reduction().selects().then_some(indices.as_mut_ptr() as usize),
                row_stride: None,
                missing: Missing::default(),
            };
            let problem = Problem::new(op, skip_nan, &input, &Scope::Global, &output).unwrap().unwrap();
            // SAFETY: its buffers are the vectors above, which nothing else uses during the call.
            scalar::run(&mut unsafe { HostProblem::new(Bundle::single(&problem)) }, None).unwrap();
            for (accumulator, expected) in accumulators.lock().unwrap().iter().zip(values.into_iter().zip(indices)) {
                let summary = accumulator.read("accumulator").unwrap().unwrap_or(crate::exact::Summary::new(dtype));
                assert_eq!(summary.finish(op, Dtype::F64), expected, "seed {seed}: {op} of {dtype}");
            }
        }
    }
}
