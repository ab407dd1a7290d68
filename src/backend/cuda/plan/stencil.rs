//! The `stencil` kernel: the smallest square windows.

use arrayvec::ArrayVec;

use super::launch::{DeviceTraits, Launch, Plan};
use super::{job, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Method, Traversal};
use crate::backend::cuda::params::{STENCIL_ROWS, StencilParams};
use crate::backend::cuda::tuning::{self, WIDE_BLOCK};
use crate::problem::{Axis, INNER, OUTER, Problem};

/// The kernel counts positions, strides and threads in 32 bits.
const LIMIT: usize = 1 << 30;
const WORD_BYTES: usize = size_of::<u32>();

/// What a thread takes of a row: see `stencil/forms.cuh`.
struct Form {
    branch: Branch,
    channels: usize,
    windows: usize,
    words: usize,
}

/// Also returns the results at the edges that must be written again afterwards. The kernel reads a real element in
/// place of padding, which changes no extreme, but spoils a sum or a count of values.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<(Plan, ArrayVec<Problem, 2>)> {
    let [_, inner, outer, batch] = problem.axes;
    let suits = |axis: &Axis| {
        let numbers =
            [axis.len.saturating_mul(WORD_BYTES), axis.stride.unsigned_abs(), axis.values_stride.unsigned_abs()];
        (axis.size, axis.step, axis.dilation) == (inner.size, inner.step, 1) && numbers.iter().all(|&n| n < LIMIT)
    };
    let elements = elements_form(problem).filter(|_| suits(&inner) && suits(&outer) && problem.has_elements())?;
    let kernel = reducer::kernel(Traversal::Stencil, problem)?;
    let counts_taps = !problem.op.reduction().selects() || problem.sieve.is_some();
    let is_direct = reducer::rounds_to_element(kernel, problem) || reducer::rounds_to_float(kernel, problem);
    if !(is_direct || kernel.reducer().method == Method::IndexedExtreme) {
        return None;
    }
    let integer_bytes = (!problem.dtype.is_float()).then_some(problem.dtype.size());
    let fewest = tuning::stencil_clipped_results(inner.step == 1 && batch.len > 1, integer_bytes);
    let mut spoiled = ArrayVec::new();
    for (axis_index, axis) in [(INNER, &inner), (OUTER, &outer)] {
        if counts_taps && clips(axis, 0) {
            if clips(axis, 1) || inner.results.min(outer.results) < fewest {
                return None;
            }
            spoiled.push(edges(problem, axis_index));
        }
    }
    let (problem, form) =
        vector_form(problem, kernel).or_else(|| kernel.has(elements.branch).then_some((*problem, elements)))?;
    Some((launch(&problem, kernel, &form, inner.stride, device)?.into(), spoiled))
}

fn sum_skips(problem: &Problem) -> bool {
    problem.skip_nan && !problem.op.reduction().selects()
}

/// With the problem as that form takes it.
fn vector_form(problem: &Problem, kernel: Kernel) -> Option<(Problem, Form)> {
    match problem.axes[INNER].step {
        _ if !reducer::rounds_to_element(kernel, problem) || sum_skips(problem) => None,
        1 => centred_form(problem, kernel),
        2 => halving_form(problem).map(|form| (*problem, form)),
        _ => None,
    }
    .filter(|(_, form)| kernel.has(form.branch))
}

fn elements_form(problem: &Problem) -> Option<Form> {
    let axis = &problem.axes[INNER];
    let branch = match (axis.size, axis.step) {
        (2, 2) => Branch::Elements2By2,
        (3, 1) => Branch::Elements3By1,
        (3, 2) => Branch::Elements3By2,
        (3, 3) => Branch::Elements3By3,
        _ => return None,
    };
    Some(Form { branch, channels: 1, windows: 1, words: axis.size * problem.dtype.size().div_ceil(WORD_BYTES) })
}

/// Whether a window is clipped, other than the `spared` first and last ones.
fn clips(axis: &Axis, spared: usize) -> bool {
    let last = axis.results.saturating_sub(spared + 1);
    axis.window_start(spared) < 0 || axis.window_start(last) + axis.size as isize > axis.len as isize
}

/// The first and the last results along an axis.
fn edges(problem: &Problem, axis_index: usize) -> Problem {
    let mut edges = *problem;
    let axis = &mut edges.axes[axis_index];
    let apart = axis.results - 1;
    *axis = Axis { results: 2, step: axis.step * apart, values_stride: axis.values_stride * apart as isize, ..*axis };
    edges
}

fn launch(
    problem: &Problem,
    kernel: Kernel,
    form: &Form,
    pixel_stride: isize,
    device: &DeviceTraits,
) -> Option<Launch> {
    let Axis { size, step, .. } = problem.axes[INNER];
    let [channels, inner, outer, batch] = problem.axes;
    let columns = channels.len / form.channels * (inner.results / form.windows) * batch.len;

    // Whole laps, less the rows that a column starts early. Narrow elements take more laps to pay for the set-up,
    // unless a thread halves whole chunks. So do large states that slide, whose early rows cost instructions.
    let lap_words = if sum_skips(problem) { kernel.skipping_lap_words()? } else { kernel.lap_words() };
    let (lap, early) = ((lap_words / (step * form.words)).max(1), (size - step).div_ceil(step));
    let halves_chunks = step == 2 && form.channels * form.windows > 1;
    let held_bytes = if step == 1 { kernel.state().bytes } else { WORD_BYTES };
    let narrowness = if halves_chunks { 1 } else { held_bytes.div_ceil(problem.dtype.size()) };
    let wanted = (early * tuning::STENCIL_ROWS_PER_REREAD).div_ceil(lap).clamp(1, tuning::STENCIL_LAPS) * narrowness;
    // A sieve makes the set-up cost more than scattered accesses do.
    let wanted = if problem.sieve.is_some() { tuning::STENCIL_LAPS } else { wanted };
    let busy_rows = columns * outer.results / (device.multiprocessors * tuning::STENCIL_THREADS);
    let laps = wanted.min((busy_rows + early).div_ceil(lap)).min(STENCIL_ROWS / lap).max(early / lap + 1);
    let rows = laps * lap - early;
    let strips = outer.results.div_ceil(rows);
    let threads = Some(columns * strips).filter(|&threads| threads < LIMIT)?;

    let params = StencilParams {
        job: job::job(problem),
        channels: job::divisor(channels.len / form.channels),
        windows: job::divisor(inner.results / form.windows),
        strips: job::divisor(strips),
        rows: rows as u32,
        branch: form.branch as u32,
        results: (form.channels * form.windows) as u32,
        pixel_bits: 8 * pixel_stride.unsigned_abs().min(WORD_BYTES) as u32,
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

/// Whether these windows are halved a whole vector at a time.
pub fn halves_in_vectors(problem: &Problem) -> bool {
    let is_halved = |axis: &Axis| (axis.size, axis.step) == (2, 2);
    problem.axes[INNER..=OUTER].iter().all(is_halved)
        && reducer::kernel(Traversal::Stencil, problem).and_then(|kernel| vector_form(problem, kernel)).is_some()
}

/// For a step of 2.
fn halving_form(problem: &Problem) -> Option<Form> {
    let [channels, inner, outer, batch] = problem.axes;
    let (slots, chunk_words) = (CHUNK_BYTES / problem.dtype.size(), CHUNK_BYTES / WORD_BYTES);
    let by_size = |two, three| if inner.size == 2 { two } else { three };
    if channels.len > 1 {
        let form = Form {
            branch: by_size(Branch::Channels2By2, Branch::Channels3By2),
            channels: slots,
            windows: 1,
            words: inner.size * chunk_words,
        };
        return has_vectors(problem, &channels, &[inner, outer, batch], slots).then_some(form);
    }
    let (lead, windows) = (inner.size - inner.step, slots / inner.step);
    let ends_with_chunks = inner.start == -(lead as isize) && inner.results * inner.step <= inner.len;
    let form =
        Form { branch: by_size(Branch::Run2By2, Branch::Run3By2), channels: 1, windows, words: chunk_words + lead };
    (ends_with_chunks && has_vectors(problem, &inner, &[outer, batch], windows)).then_some(form)
}

/// For a step of 1. Also returns the problem with its channels made part of the inner axis.
fn centred_form(problem: &Problem, kernel: Kernel) -> Option<(Problem, Form)> {
    let [channels, inner, outer, batch] = problem.axes;
    let size = problem.dtype.size() as isize;
    let pixel_bytes = size.checked_mul(channels.len as isize).filter(|&bytes| bytes <= WORD_BYTES as isize)?;
    let is_packed = (channels.len == 1 || (channels.stride, channels.values_stride) == (size, size))
        && (inner.stride, inner.values_stride) == (pixel_bytes, pixel_bytes);
    let len = inner.len * channels.len;
    let line = Axis { len, results: len, stride: size, values_stride: size, ..inner };
    let windows = CHUNK_BYTES / size as usize;
    let words = (CHUNK_BYTES / WORD_BYTES + 2).max(windows * kernel.state().bytes * 3 / 16);
    let form = Form { branch: Branch::Centred3, channels: 1, windows, words };
    let is_centred = inner.start == -1 && inner.results == inner.len;
    // A result is redone from the job's own windows, which that line has only for one channel.
    let can_finish = channels.len == 1 || kernel.state().always_settles;
    (is_packed && is_centred && can_finish && has_vectors(problem, &line, &[outer, batch], windows))
        .then_some((Problem { axes: [Axis::UNIT, line, outer, batch], ..*problem }, form))
}
