//! The `patch` kernel: the smallest square windows, with results of the elements' type.

use super::reducer::Reducer;
use super::{DeviceTraits, Launch, Plan, along, job, tuning};
use crate::backend::cuda::params::{
    CHUNK_BYTES, PATCH_CENTRED, PATCH_ELEMENTS, PATCH_LANES, PATCH_LAP_WORDS, PATCH_ROWS, PATCH_RUN, PatchParams,
    WIDE_BLOCK,
};
use crate::problem::{Axis, INNER, OUTER, Op, Problem};

/// The sizes and steps that the kernel is compiled for.
const GEOMETRIES: [(usize, usize); 4] = [(2, 2), (3, 1), (3, 2), (3, 3)];
/// The kernel counts positions, strides and threads in 32 bits.
const LIMIT: usize = 1 << 30;
const WORD_BYTES: usize = size_of::<u32>();

/// What a thread takes of a row: see `patch_forms.cuh`.
struct Form {
    code: u32,
    branch: &'static str,
    lanes: usize,
    windows: usize,
    words: usize,
}

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let [_, inner, outer, _] = problem.axes;
    let suits = |axis: &Axis| {
        let numbers =
            [axis.len.saturating_mul(WORD_BYTES), axis.stride.unsigned_abs(), axis.values_stride.unsigned_abs()];
        (axis.size, axis.step, axis.dilation) == (inner.size, inner.step, 1) && numbers.iter().all(|&n| n < LIMIT)
    };
    let is_integer_sum = problem.op == Op::Sum && !problem.dtype.is_float();
    if !(GEOMETRIES.contains(&(inner.size, inner.step)) && suits(&inner) && suits(&outer) && problem.has_elements())
        || job::converts(problem)
        || is_integer_sum
    {
        return None;
    }
    let mut plan = Plan::from(launch(problem, device)?);
    for slot in [INNER, OUTER].into_iter().filter(|&slot| !problem.op.is_extreme() && clips(&problem.axes[slot], 0)) {
        if clips(&problem.axes[slot], 1) || inner.results.min(outer.results) < tuning::PATCH_CLIPPED_RESULTS {
            return None;
        }
        // Sums of nine elements are never split, so they need no scratch memory.
        plan.append(along::plan(&edges(problem, slot), device));
    }
    Some(plan)
}

/// Whether a window is clipped, other than the `spared` first and last ones.
fn clips(axis: &Axis, spared: usize) -> bool {
    let last = axis.results.saturating_sub(spared + 1);
    axis.window_start(spared) < 0 || axis.window_start(last) + axis.size as isize > axis.len as isize
}

/// The first and the last results along an axis.
fn edges(problem: &Problem, slot: usize) -> Problem {
    let mut edges = *problem;
    let axis = &mut edges.axes[slot];
    let apart = axis.results - 1;
    *axis = Axis { results: 2, step: axis.step * apart, values_stride: axis.values_stride * apart as isize, ..*axis };
    edges
}

fn launch(problem: &Problem, device: &DeviceTraits) -> Option<Launch> {
    let reducer = Reducer::of(problem);
    let kernel = reducer.kernel_if_built("patch_")?;
    let Axis { size, step, stride: pixel_bytes, .. } = problem.axes[INNER];
    let elements = Form { code: PATCH_ELEMENTS, branch: "elements", lanes: 1, windows: 1, words: size };
    let (problem, form) = match (step, problem.dtype.size()) {
        (1, _) if reducer.always_settles => centred_form(problem),
        (3, ..WORD_BYTES) if problem.op.is_extreme() => return None,
        (2, ..WORD_BYTES) if reducer.always_settles || (reducer.is_quick_f16() && size == 2) => {
            halving_form(problem).map(|form| (*problem, form))
        }
        _ => None,
    }
    .unwrap_or((*problem, elements));
    let [lanes, inner, outer, batch] = problem.axes;
    let columns = lanes.len / form.lanes * (inner.results / form.windows) * batch.len;

    // Whole laps, less the rows that a column starts early. Narrow elements take more laps to pay for the set-up,
    // unless a thread halves whole chunks.
    let (lap, early) = ((PATCH_LAP_WORDS / (step * form.words)).max(1), (size - step).div_ceil(step));
    let narrowness = if form.code == PATCH_ELEMENTS || step == 1 { WORD_BYTES / problem.dtype.size() } else { 1 };
    let wanted = (early * tuning::PATCH_ROWS_PER_REREAD).div_ceil(lap).clamp(1, tuning::PATCH_LAPS) * narrowness;
    let busy_rows = columns * outer.results / (device.multiprocessors * tuning::PATCH_THREADS);
    let laps = wanted.min((busy_rows + early).div_ceil(lap)).min(PATCH_ROWS / lap).max(early / lap + 1);
    let rows = laps * lap - early;
    let strips = outer.results.div_ceil(rows);
    let threads = Some(columns * strips).filter(|&threads| threads < LIMIT)?;

    let params = PatchParams {
        job: job::job(&problem),
        lanes: job::divisor(lanes.len / form.lanes),
        windows: job::divisor(inner.results / form.windows),
        strips: job::divisor(strips),
        rows: rows as u32,
        form: form.code,
        pixel_bits: 8 * pixel_bytes.unsigned_abs() as u64,
    };
    Some(Launch::new(kernel, form.branch, threads.div_ceil(WIDE_BLOCK), WIDE_BLOCK, &params))
}

/// Whether a thread's loads are aligned chunks along the `packed` axis, and its `results` one aligned vector.
fn has_vectors(problem: &Problem, packed: &Axis, others: &[Axis], results: usize) -> bool {
    let size = problem.dtype.size();
    let is_aligned = |address: usize, stride: fn(&Axis) -> isize, bytes: usize| {
        let strides_are = others.iter().all(|axis| stride(axis) % bytes as isize == 0);
        stride(packed) == size as isize && address.is_multiple_of(bytes) && strides_are
    };
    packed.results.is_multiple_of(results)
        && is_aligned(problem.data, |axis| axis.stride, CHUNK_BYTES)
        && problem.values.is_some_and(|values| is_aligned(values, |axis| axis.values_stride, results * size))
}

/// Whether these windows are halved a whole vector at a time, which nothing beats.
pub fn halves_in_vectors(problem: &Problem) -> bool {
    let is_halved = |axis: &Axis| (axis.size, axis.step) == (2, 2);
    problem.axes[INNER..=OUTER].iter().all(is_halved) && halving_form(problem).is_some()
}

/// For narrow elements, and a step of 2.
fn halving_form(problem: &Problem) -> Option<Form> {
    let [lanes, inner, outer, batch] = problem.axes;
    let (slots, chunk_words) = (CHUNK_BYTES / problem.dtype.size(), CHUNK_BYTES / WORD_BYTES);
    if lanes.len > 1 {
        let form =
            Form { code: PATCH_LANES, branch: "lanes", lanes: slots, windows: 1, words: inner.size * chunk_words };
        return has_vectors(problem, &lanes, &[inner, outer, batch], slots).then_some(form);
    }
    let (lead, windows) = (inner.size - inner.step, slots / inner.step);
    let ends_with_chunks = inner.start == -(lead as isize) && inner.results * inner.step <= inner.len;
    let form = Form { code: PATCH_RUN, branch: "run", lanes: 1, windows, words: chunk_words + lead };
    (ends_with_chunks && has_vectors(problem, &inner, &[outer, batch], windows)).then_some(form)
}

/// For a step of 1. Also returns the problem with its lanes made part of the inner axis.
fn centred_form(problem: &Problem) -> Option<(Problem, Form)> {
    let [lanes, inner, outer, batch] = problem.axes;
    let size = problem.dtype.size() as isize;
    let pixel_bytes = size.checked_mul(lanes.len as isize).filter(|&bytes| bytes <= WORD_BYTES as isize)?;
    let is_packed = (lanes.len == 1 || (lanes.stride, lanes.values_stride) == (size, size))
        && (inner.stride, inner.values_stride) == (pixel_bytes, pixel_bytes);
    let len = inner.len * lanes.len;
    let line = Axis { len, results: len, stride: size, values_stride: size, ..inner };
    let windows = CHUNK_BYTES / size as usize;
    let words = (CHUNK_BYTES / WORD_BYTES + 2).max(windows * 3 / 4);
    let form = Form { code: PATCH_CENTRED, branch: "centred", lanes: 1, windows, words };
    let is_centred = inner.start == -1 && inner.results == inner.len;
    (is_packed && is_centred && has_vectors(problem, &line, &[outer, batch], windows))
        .then_some((Problem { axes: [Axis::UNIT, line, outer, batch], ..*problem }, form))
}
