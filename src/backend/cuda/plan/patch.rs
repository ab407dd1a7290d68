//! The `patch` kernel: the smallest square windows, with results of the elements' type.

use super::reducer::Reducer;
use super::{DeviceTraits, Launch, Plan, job, tuning};
use crate::backend::cuda::params::{
    CHUNK_BYTES, PATCH_ELEMENTS, PATCH_LANES, PATCH_LAP_WORDS, PATCH_ROWS, PATCH_RUN, PatchParams, WIDE_BLOCK,
};
use crate::problem::{Axis, Op, Problem};

/// The sizes and steps that the kernel is compiled for.
const GEOMETRIES: [(usize, usize); 4] = [(2, 2), (3, 1), (3, 2), (3, 3)];
/// The kernel counts positions, strides and threads in 32 bits.
const LIMIT: usize = 1 << 30;

/// What a thread takes of a row.
struct Form {
    code: u32,
    branch: &'static str,
    lanes: usize,
    windows: usize,
    words: usize,
}

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let [lanes, inner, outer, batch] = problem.axes;
    let (size, step) = (inner.size, inner.step);
    let suits = |axis: &Axis| {
        let numbers = [axis.len, axis.stride.unsigned_abs(), axis.values_stride.unsigned_abs()];
        (axis.size, axis.step, axis.dilation) == (size, step, 1) && numbers.iter().all(|&number| number < LIMIT)
    };
    if !(GEOMETRIES.contains(&(size, step)) && suits(&inner) && suits(&outer) && problem.has_elements()) {
        return None;
    }
    let reducer = Reducer::of(problem);
    let kernel = reducer.kernel_if_built("patch_")?;
    // A clipped sum is finished apart, so few may be.
    let clips = !problem.op.is_extreme() && (is_clipped(&inner) || is_clipped(&outer));
    let is_plain = !job::converts(problem) && !(problem.op == Op::Sum && reducer.always_settles);
    if !is_plain || (clips && inner.results.min(outer.results) < tuning::PATCH_CLIPPED_RESULTS) {
        return None;
    }

    let has_vectors =
        problem.dtype.size() < size_of::<u32>() && step == 2 && (problem.op.is_extreme() || (size == 2 && !clips));
    let elements = Form { code: PATCH_ELEMENTS, branch: "elements", lanes: 1, windows: 1, words: size };
    let form = has_vectors.then(|| vector_form(problem)).flatten().unwrap_or(elements);
    let columns = lanes.len / form.lanes * (inner.results / form.windows);

    // Whole laps, less the rows that a column starts early.
    let (lap, early) = ((PATCH_LAP_WORDS / (step * form.words)).max(1), (size - step).div_ceil(step));
    let busy_rows = (columns * batch.len * outer.results) / (device.multiprocessors * tuning::PATCH_THREADS);
    let laps = if early > 0 { tuning::PATCH_OVERLAPPING_LAPS } else { tuning::PATCH_LAPS };
    let rows = (busy_rows + early).div_ceil(lap).clamp(early / lap + 1, laps).min(PATCH_ROWS / lap) * lap - early;
    let strips = outer.results.div_ceil(rows);
    let threads = Some(columns * batch.len * strips).filter(|&threads| threads < LIMIT)?;

    let params = PatchParams {
        job: job::job(problem),
        lanes: job::divisor(lanes.len / form.lanes),
        windows: job::divisor(inner.results / form.windows),
        strips: job::divisor(strips),
        rows: rows as u32,
        form: form.code,
    };
    Some(Launch::new(kernel, form.branch, threads.div_ceil(WIDE_BLOCK), WIDE_BLOCK, &params).into())
}

fn is_clipped(axis: &Axis) -> bool {
    axis.start < 0 || axis.window_start(axis.results - 1) + axis.size as isize > axis.len as isize
}

/// For narrow elements, where all loads and stores can be aligned vectors.
fn vector_form(problem: &Problem) -> Option<Form> {
    let [lanes, inner, outer, batch] = problem.axes;
    let size = problem.dtype.size();
    let (slots, chunk_words, lead) = (CHUNK_BYTES / size, CHUNK_BYTES / size_of::<u32>(), inner.size - inner.step);
    let (form, packed, others): (_, _, &[Axis]) = if lanes.len > 1 {
        let words = inner.size * chunk_words;
        (Form { code: PATCH_LANES, branch: "lanes", lanes: slots, windows: 1, words }, lanes, &[inner, outer, batch])
    } else {
        let (windows, words) = (slots / inner.step, chunk_words + lead);
        (Form { code: PATCH_RUN, branch: "run", lanes: 1, windows, words }, inner, &[outer, batch])
    };
    let results = form.lanes * form.windows;
    let is_aligned = |address: usize, stride: fn(&Axis) -> isize, bytes: usize| {
        stride(&packed) == size as isize
            && address.is_multiple_of(bytes)
            && others.iter().all(|axis| stride(axis) % bytes as isize == 0)
    };
    let ends_with_chunks = inner.start == -(lead as isize) && inner.results * inner.step <= inner.len;
    let applies = packed.results % results == 0
        && (lanes.len > 1 || ends_with_chunks)
        && is_aligned(problem.data, |axis| axis.stride, CHUNK_BYTES)
        && is_aligned(problem.values?, |axis| axis.values_stride, results * size);
    applies.then_some(form)
}
