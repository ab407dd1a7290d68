//! The `serial` kernel: a thread for each small result.

use super::job;
use super::launch::{DeviceTraits, Launch, MAX_BLOCKS, Plan, are_aligned};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Method, Reducer, Traversal, Type};
use crate::backend::cuda::params::SerialParams;
use crate::backend::cuda::tuning::{self, WIDE_BLOCK};
use crate::problem::{CHANNELS, INNER, OUTER, Problem};

pub fn plan(problem: &Problem, reducer: Reducer, device: &DeviceTraits) -> Option<Plan> {
    let kernel = Kernel::find(Traversal::Serial, reducer).filter(|_| problem.has_elements())?;
    let problem = &along_rows(problem);
    let (unit, size) = (unit_bytes(problem), problem.dtype.size());
    let loads = problem.most_taps().saturating_mul(size) / unit;
    let is_busy = problem.results() >= device.multiprocessors * tuning::BUSY_THREADS;
    // Neighbouring threads must read neighbouring memory, or near enough for the cache to hold what they share.
    let is_near = problem.axes[CHANNELS].len > 1
        || problem.axes[INNER].most_taps().saturating_mul(size) <= tuning::SERIAL_ROW_BYTES;
    let most_loads = if is_busy && is_near { tuning::SERIAL_LOADS } else { tuning::LOADS_WORTH_SPLITTING };
    let branch = if unit > size { Branch::Vectors } else { Branch::Elements };
    if loads <= most_loads { launch(problem, kernel, branch, unit) } else { None }
}

/// For counts that the windows alone decide.
pub fn plan_without_reading(problem: &Problem) -> Option<Plan> {
    let kernel = Kernel::find(Traversal::Serial, Method::IntegerMoments.of(Type::U8))?;
    launch(problem, kernel, Branch::Unread, 0)
}

/// Whether each load would bring a whole word.
pub fn loads_words(problem: &Problem) -> bool {
    unit_bytes(&along_rows(problem)) >= size_of::<u32>()
}

fn along_rows(problem: &Problem) -> Problem {
    let mut problem = *problem;
    if problem.axes[INNER].size == 1 {
        problem.axes.swap(INNER, OUTER);
    }
    problem
}

/// The widest aligned load of which every window's rows consist.
fn unit_bytes(problem: &Problem) -> usize {
    let [channels, inner, outer, batch] = &problem.axes;
    let size = problem.dtype.size();
    let end = if inner.unclipped().end == inner.results { 0 } else { inner.len as isize };
    let step = if inner.results > 1 { inner.step as isize } else { 0 };
    let is_whole = |&unit: &usize| {
        are_aligned([inner.start, step, inner.size as isize, end], unit / size)
            && are_aligned([problem.data as isize, channels.stride, outer.stride, batch.stride], unit)
    };
    let is_run = inner.stride == size as isize && inner.dilation == 1;
    let is_built = |unit: usize| unit != 8 || problem.sieve.is_none();
    [CHUNK_BYTES, 8, 4]
        .into_iter()
        .filter(|&unit| is_run && unit > size && is_built(unit))
        .find(is_whole)
        .unwrap_or(size)
}

/// `None` where the results are too many to number in 31 bits.
fn launch(problem: &Problem, kernel: Kernel, branch: Branch, unit_bytes: usize) -> Option<Plan> {
    let params = SerialParams { job: job::job(problem), unit_bytes: unit_bytes as u64 };
    let blocks = (problem.results() <= MAX_BLOCKS).then(|| problem.results().div_ceil(WIDE_BLOCK))?;
    Some(Launch::new(kernel, branch, blocks, WIDE_BLOCK, &params).into())
}
