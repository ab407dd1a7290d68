//! Which of the catalog's reducers serves a problem.

use super::job;
use crate::backend::cuda::catalog::{Kernel, Method, Reducer, Traversal, Type};
use crate::problem::{Dtype, INNER, OUTER, Problem, Reduction};

/// The one that takes results of any length.
pub fn general(problem: &Problem) -> Reducer {
    let plain = without_sieve(problem);
    let stand_in = match plain.method {
        Method::Extreme => Method::IndexedExtreme.of(plain.element),
        _ => Method::DoubleMoments.of(rare_element(problem.dtype)),
    };
    sifting_as(plain, problem).or(stand_in.sifting()).expect("those two are built for every type")
}

/// Whether a sum has no reducer of its own, so that it must be taken as a member of the moments.
pub fn needs_moments(problem: &Problem) -> bool {
    match problem.op.reduction() {
        Reduction::Moments => true,
        Reduction::Sum => sifting_as(without_sieve(problem), problem).is_none(),
        Reduction::Extreme(_) => false,
    }
}

fn sifting_as(reducer: Reducer, problem: &Problem) -> Option<Reducer> {
    if problem.sieve.is_some() { reducer.sifting() } else { Some(reducer) }
}

fn without_sieve(problem: &Problem) -> Reducer {
    let word = unsigned(problem.dtype);
    match problem.op.reduction() {
        // Leaving the magnitudes of integers to this reducer saves the common one an instruction for each word.
        Reduction::Extreme(_) if problem.indices.is_some() || job::negates(problem) => Method::IndexedExtreme.of(word),
        Reduction::Extreme(_) => Method::Extreme.of(word),
        Reduction::Sum if !problem.dtype.is_float() => Method::IntegerSum.of(word),
        Reduction::Sum if needs_doubles(problem) => Method::DoubleSum.of(rare_element(problem.dtype)),
        Reduction::Sum => Method::FloatSum.of(element(problem.dtype)),
        Reduction::Moments if !problem.dtype.is_float() => Method::IntegerMoments.of(word),
        Reduction::Moments if needs_doubles(problem) => Method::DoubleMoments.of(rare_element(problem.dtype)),
        Reduction::Moments => Method::FloatMoments.of(element(problem.dtype)),
    }
}

/// The one that takes the min beside this max.
pub fn both(max: &Problem) -> Reducer {
    if max.indices.is_some() { Method::BothIndexedExtremes } else { Method::BothExtremes }.of(unsigned(max.dtype))
}

/// The one whose running sums give the results, if the op has one.
pub fn reversible(problem: &Problem) -> Option<Reducer> {
    match problem.op.reduction() {
        Reduction::Moments => sifting_as(Method::FixedPointMoments.of(element(problem.dtype)), problem),
        Reduction::Sum => sifting_as(Method::FixedPointSum.of(element(problem.dtype)), problem),
        Reduction::Extreme(_) => None,
    }
}

/// The pass that sums the problem's elements without rounding.
pub fn exact(problem: &Problem) -> Kernel {
    let reducer = match problem.op.reduction() {
        Reduction::Moments => Method::KulischMoments.of(rare_element(problem.dtype)),
        Reduction::Sum => Method::KulischSum.of(Type::Any),
        Reduction::Extreme(_) => unreachable!("an extreme always settles, and is streamed by its keys"),
    };
    sifting_as(reducer, problem)
        .and_then(|reducer| Kernel::find(Traversal::Exact, reducer))
        .expect("it is built for each of those")
}

/// `FloatSum` and `FloatMoments` count skipped NaNs in 32 bits.
fn needs_doubles(problem: &Problem) -> bool {
    [problem.dtype, problem.output_dtype].contains(&Dtype::F64)
        || (problem.skip_nan && problem.most_taps() > u32::MAX as usize)
}

/// The traversal for the general reducer, or for its short form where that holds the windows with their padding.
pub fn kernel(traversal: Traversal, problem: &Problem) -> Option<Kernel> {
    let reducer = general(problem);
    let area = problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size);
    let is_plain = !problem.skip_nan && !job::converts(problem);
    let short = if is_plain { reducer.short() } else { reducer.replacement() };
    let short = short.and_then(|short| Kernel::find(traversal, short));
    // Behind a sieve, some traversals count in 32 bits.
    let counts_all = |kernel: &Kernel| kernel.counter() != Some(Type::U32) || problem.most_taps() <= i32::MAX as usize;
    let short = short.filter(|short| area <= 1 << short.state().capacity_log2);
    short.or_else(|| Kernel::find(traversal, reducer).filter(counts_all))
}

/// Whether the reducer's direct rounding to the elements' type gives the problem's results.
pub fn rounds_to_element(kernel: Kernel, problem: &Problem) -> bool {
    // A sum of integers, unlike their mean, may have to be clamped.
    let may_clamp = !problem.dtype.is_float() && !problem.op.reduction().selects() && !problem.op.divides();
    kernel.reducer().rounds_directly() && !may_clamp && !job::converts(problem)
}

/// The same for its direct rounding to a float type.
pub fn rounds_to_float(kernel: Kernel, problem: &Problem) -> bool {
    kernel.reducer().direct_float() == Some(element(problem.output_dtype))
}

pub fn element(dtype: Dtype) -> Type {
    match dtype {
        Dtype::F16 => Type::F16,
        Dtype::Bf16 => Type::Bf16,
        Dtype::F32 => Type::F32,
        Dtype::F64 => Type::F64,
        Dtype::U8 | Dtype::I8 | Dtype::U16 | Dtype::I16 | Dtype::U32 | Dtype::I32 | Dtype::U64 | Dtype::I64 => {
            unsigned(dtype)
        }
    }
}

/// For the kernels that take both floats of 16 bits.
fn rare_element(dtype: Dtype) -> Type {
    if dtype.is_float() && dtype.size() == 2 { Type::Any16 } else { element(dtype) }
}

pub fn unsigned(dtype: Dtype) -> Type {
    [Type::U8, Type::U16, Type::U32, Type::U64][dtype.size().ilog2() as usize]
}
