use super::launch::MAX_SCRATCH_BYTES;
use super::*;
use crate::backend::cuda::catalog::Traversal;
use crate::problem::{Axis, Dtype, Input, Layout, Op, Output, OwnedBundle, Scope, Sieve, Window, WindowAxis};

fn device(shared_kib: usize) -> DeviceTraits {
    DeviceTraits { multiprocessors: 100, shared_bytes_per_block: shared_kib << 10 }
}

fn windowed(op: Op, dtype: Dtype, [rows, cols, channels]: [usize; 3], [down, along]: [WindowAxis; 2]) -> Problem {
    let layout = Layout { rows, cols, channels, batch: 1, strides: [None; 4] };
    let scope = Scope::PerWindow(Window { rows: down, cols: along, ceil: false, count_padding: false, border: None });
    let len = rows * cols * channels;
    let output = Output {
        values: Some(1 << 44),
        dtype: Some(dtype),
        len,
        indices: None,
        row_stride: None,
        missing: Default::default(),
    };
    Problem::new(op, false, &Input::new(1 << 20, dtype, layout).unwrap(), &scope, &output).unwrap().unwrap()
}

#[test]
fn wide_windows_that_overlap_are_left_to_sliding() {
    let axis = |size, stride| WindowAxis { size, stride, pad_before: 0, pad_after: 0, dilation: 1 };
    let stacked = Traversal::StackedPooling;
    for (cols, traversal) in [(axis(5, 1), stacked), (axis(100, 100), stacked), (axis(200, 1), Traversal::Sliding)] {
        let problem = windowed(Op::Max, Dtype::U8, [8192, 8192, 1], [axis(2, 2), cols]);
        let plan = plan(Bundle::single(&problem), &device(64)).unwrap();
        assert_eq!(plan.launches[0].kernel.traversal(), traversal, "{problem}: {plan}");
    }
}

/// A mean that keeps the size, with windows that are centred or end at their result.
fn sliding(dtype: Dtype, shape: [usize; 3], sizes: [usize; 2], is_centred: bool) -> Problem {
    let axes = sizes.map(|size| {
        let pad_after = if is_centred { size / 2 } else { 0 };
        WindowAxis { size, stride: 1, pad_before: size - 1 - pad_after, pad_after, dilation: 1 }
    });
    windowed(Op::Mean, dtype, shape, axes)
}

#[test]
fn each_kind_of_window_has_its_traversal() {
    use Traversal::*;
    let tiles = |size| [WindowAxis { size, stride: size, pad_before: 0, pad_after: 0, dilation: 1 }; 2];
    let max = |problem| Problem { op: Op::Max, ..problem };
    let cases = [
        (sliding(Dtype::U8, [2160, 3840, 3], [7, 7], true), Filter),
        (max(sliding(Dtype::F16, [2160, 3840, 1], [31, 31], true)), Filter),
        (max(sliding(Dtype::F32, [2160, 3840, 1], [255, 255], true)), Sliding),
        (sliding(Dtype::F32, [2160, 3840, 1], [7, 7], true), SlidingSums),
        (sliding(Dtype::Bf16, [2160, 3840, 1], [3, 1], true), SlidingSums),
        (sliding(Dtype::F64, [2160, 3840, 1], [3, 3], true), Stencil),
        (windowed(Op::Mean, Dtype::I32, [2160, 3840, 1], tiles(2)), Stencil),
        (windowed(Op::Max, Dtype::U8, [300_000, 9, 1], tiles(3)), ShortRows),
    ];
    for (problem, traversal) in cases {
        let plan = plan(Bundle::single(&problem), &device(227)).unwrap();
        assert_eq!(plan.launches[0].kernel.traversal(), traversal, "{problem}: {plan}");
    }
}

#[test]
fn members_share_a_pass_unless_their_own_are_faster() {
    let passes = |problem: Problem, ops: &[(Op, Dtype)]| {
        let member = |(i, &(op, dtype)): (usize, &(Op, Dtype))| {
            let ratio = (dtype.size() / problem.output_dtype.size()) as isize;
            let axes = problem.axes.map(|axis| Axis { values_stride: axis.values_stride * ratio, ..axis });
            Problem { op, output_dtype: dtype, values: Some((i + 1) << 44), axes, ..problem }
        };
        let members: Vec<_> = ops.iter().enumerate().map(member).collect();
        plan(OwnedBundle::new(&members).bundle(), &device(227)).unwrap().launches.len()
    };
    let tiles = |size| {
        let axis = WindowAxis { size, stride: size, pad_before: 0, pad_after: 0, dilation: 1 };
        windowed(Op::Mean, Dtype::F32, [4096, 4096, 1], [axis; 2])
    };
    let slides = sliding(Dtype::F32, [4096, 4096, 1], [15, 15], true);
    let [mean, deviation, norm, max, min] =
        [Op::Mean, Op::Stddev, Op::Norm, Op::Max, Op::Min].map(|op| (op, Dtype::F32));
    assert_eq!([tiles(8), slides, tiles(2)].map(|problem| passes(problem, &[mean, deviation, norm])), [1, 1, 2]);
    assert_eq!([tiles(8), tiles(64), tiles(2)].map(|problem| passes(problem, &[min, max])), [1, 1, 2]);
    assert_eq!(passes(slides, &[mean, (Op::Rms, Dtype::F64), deviation, (Op::Norm, Dtype::F64)]), 2);
    let bytes = sliding(Dtype::U8, [4096, 4096, 1], [15, 15], true);
    assert_eq!([Dtype::U8, Dtype::F32].map(|dtype| passes(bytes, &[(Op::Mean, dtype), (Op::Stddev, dtype)])), [2, 1]);
}

#[test]
fn huge_windows_slide_within_the_scratch_memory() {
    let problems = [
        sliding(Dtype::F64, [2048, 2048, 16], [513, 513], true),
        sliding(Dtype::F32, [2048, 2048, 16], [769, 769], true),
        sliding(Dtype::F32, [8192, 8192, 1], [6145, 6145], true),
        sliding(Dtype::F32, [32768, 32768, 1], [16385, 16385], true),
        sliding(Dtype::F32, [8192, 8192, 1], [8192, 8192], false),
        sliding(Dtype::F64, [4096, 4096, 3], [4096, 4096], false),
        sliding(Dtype::F64, [1_000_000, 16, 1], [1_000_000, 1], false),
        sliding(Dtype::F64, [1, 100_000_000, 1], [1, 100_000_000], false),
    ];
    let ops = [(Op::Max, Traversal::Sliding), (Op::Mean, Traversal::SlidingSums)];
    let cases = problems.iter().flat_map(|problem| ops.map(|(op, traversal)| (Problem { op, ..*problem }, traversal)));
    for ((problem, traversal), shared_kib) in cases.flat_map(|case| [(case, 64), (case, 227)]) {
        let plan = plan(Bundle::single(&problem), &device(shared_kib)).unwrap();
        let slides = plan.launches.iter().all(|launch| launch.kernel.traversal() == traversal);
        assert!(slides && plan.scratch_bytes <= MAX_SCRATCH_BYTES, "{problem} with {shared_kib} KiB: {plan}");
    }
}

/// Counting its phases one by one would take hours.
#[test]
fn the_phases_of_a_huge_dilation_stand_side_by_side() {
    let axis = |size, dilation| WindowAxis { size, stride: 1, pad_before: 0, pad_after: 0, dilation };
    let problem = windowed(Op::Max, Dtype::U8, [1, 1 << 38, 1], [axis(1, 1), axis(2, 1 << 36)]);
    assert_eq!(problem.normalised().phases(crate::problem::INNER).count(), 1);
}

#[test]
fn results_that_are_transposed_share_the_scratch_memory_with_tables() {
    for (side, size) in [(2048, 513), (2800, 1025), (2800, 2049), (2800, 2799), (8192, 6145)] {
        let mut problem = Problem { op: Op::Max, ..sliding(Dtype::F32, [side, side, 1], [size, size], true) };
        problem.indices = Some(1 << 45);
        let [_, columns, rows, _] = &mut problem.axes;
        (columns.indices_stride, rows.indices_stride) = (8, 8 * side as isize);
        std::mem::swap(&mut columns.stride, &mut rows.stride);
        let plan = plan(Bundle::single(&problem), &device(64)).unwrap();
        assert!(plan.scratch_bytes <= MAX_SCRATCH_BYTES, "{problem}: {plan}");
    }
}

#[test]
fn with_little_shared_memory_narrow_elements_with_holes_stay_packed_where_that_is_faster() {
    use Traversal::*;
    let sieve = Some(Sieve { nodata: Some(1), map: None, skips_nan: false });
    let cases = [
        (64, Op::Max, Dtype::U8, 15, Filter),
        (64, Op::Max, Dtype::I16, 15, Filter),
        (64, Op::Mean, Dtype::U8, 15, Filter),
        (99, Op::Max, Dtype::U8, 47, Filter),
        (99, Op::Mean, Dtype::U8, 47, SlidingSums),
    ];
    for (shared_kib, op, dtype, size, traversal) in cases {
        let problem = Problem { op, sieve, ..sliding(dtype, [2160, 3840, 1], [size; 2], true) };
        let plan = plan(Bundle::single(&problem), &device(shared_kib)).unwrap();
        assert_eq!(plan.launches[0].kernel.traversal(), traversal, "{problem}, with {shared_kib} KiB: {plan}");
    }
}

/// With the limits of Turing, Ada and Hopper.
#[test]
fn large_windows_slide_with_any_gpus_shared_memory() {
    use Traversal::*;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let dtype = random.choice([Dtype::U8, Dtype::I16, Dtype::F16, Dtype::F32, Dtype::I64, Dtype::F64]).unwrap();
        let channels = random.choice([1, 3, 4, 8, 13, 16, 64]).unwrap();
        let mut sizes =
            [64 + (random.usize(..2000) >> random.u32(..6)), 1 + (random.usize(..1000) >> random.u32(..10))];
        random.shuffle(&mut sizes);
        let op = random.choice([Op::Max, Op::Mean, Op::Stddev]).unwrap();
        let mut problem = Problem { op, ..sliding(dtype, [2160, 3840, channels], sizes, true) };
        problem.sieve = random.bool().then_some(Sieve { nodata: Some(1), map: None, skips_nan: false });
        if op == Op::Max && random.bool() {
            problem.indices = Some(1 << 45);
            for axis in &mut problem.axes {
                axis.indices_stride = axis.values_stride / dtype.size() as isize * 8;
            }
        }
        for shared_kib in [64, 99, 227] {
            let plan = plan(Bundle::single(&problem), &device(shared_kib)).unwrap();
            let slides =
                plan.launches.iter().all(|launch| matches!(launch.kernel.traversal(), Filter | Sliding | SlidingSums));
            assert!(slides, "{problem} in windows of {sizes:?}, with {shared_kib} KiB: {plan}");
        }
    }
}
