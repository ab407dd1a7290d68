//! The `gather` pass, which gives the elements at a border's edge plain addresses.

use super::launch::{Launch, Plan};
use super::{job, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Method, Traversal};
use crate::backend::cuda::tuning::WIDE_BLOCK;
use crate::error::Result;
use crate::problem::{Axis, INNER, Map, Problem, Sieve};

/// The most memory that the elements along these axes take once they are gathered, with their mask bytes.
pub fn bytes(problem: &Problem, lens: [usize; 4]) -> usize {
    let elements = strides(problem, lens).1;
    let has_mask = problem.map().is_some_and(|map| map.mask.is_some());
    elements.saturating_add(if has_mask { elements / problem.dtype.size() } else { 0 })
}

/// The strides of the gathered elements, and all their bytes. Rows start at whole chunks, and a broadcast stays one.
fn strides(problem: &Problem, lens: [usize; 4]) -> ([usize; 4], usize) {
    let (mut strides, mut bytes) = ([0; 4], problem.dtype.size());
    for (axis_index, axis) in problem.axes.iter().enumerate() {
        if axis.stride != 0 {
            (strides[axis_index], bytes) = (bytes, bytes.saturating_mul(lens[axis_index]));
        }
        if axis_index == INNER {
            bytes = bytes.saturating_add(bytes.wrapping_neg() % CHUNK_BYTES);
        }
    }
    (strides, bytes)
}

/// Takes a problem with a map, and the address of aligned memory that has room for [`bytes`]. Returns the launch, and
/// the problem that gives the same results after it.
pub fn plan(problem: &Problem, to: usize) -> Result<(Plan, Problem)> {
    let (strides, bytes) = strides(problem, problem.axes.map(|axis| axis.len));
    let mask = problem.map().and_then(|map| map.mask).map(|_| to + bytes);
    let (mut copy, mut gathered) = (Problem { values: Some(to), indices: mask, ..*problem }, *problem);
    for (axis_index, Axis { len, stride, .. }) in problem.axes.into_iter().enumerate() {
        let values_stride = strides[axis_index] as isize;
        copy.axes[axis_index] = Axis { values_stride, ..Axis::kept(if stride == 0 { 1 } else { len }, stride) };
        gathered.axes[axis_index].stride = values_stride;
    }
    let map = mask.map(|mask| Map::packed(to, problem.dtype, bytes / problem.dtype.size(), mask));
    (gathered.data, gathered.sieve) = (to, problem.sieve.map(|sieve| Sieve { map, ..sieve }));

    let reducer = Method::IndexedExtreme.of(reducer::unsigned(problem.dtype)).sifting();
    let kernel =
        reducer.and_then(|reducer| Kernel::find(Traversal::Gather, reducer)).expect("it is built for each width");
    let launch =
        Launch::new(kernel, Branch::Elements, copy.results().div_ceil(WIDE_BLOCK), WIDE_BLOCK, &job::job(&copy));
    Ok((Plan::from(launch).with_sieve(problem).checked()?, gathered))
}
