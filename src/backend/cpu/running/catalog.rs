//! Which terms serve each type.

use super::floats::Floats;
use super::integers::{Digits, Halves, Integers};
use super::terms::Terms;
use crate::backend::cpu::arithmetic::{Bf16, F16};
use crate::backend::cpu::census;
use crate::backend::cpu::memory::HostProblem;
use crate::backend::cpu::reducers::{DigitSums, sum_bits};
use crate::backend::isa::Isa;
use crate::exact::{Identity, Summand};
use crate::problem::{Dtype, Reduction};

/// What to do with the terms, and with those that count a sieve's values where they are needed. They are lent rather
/// than returned, so that they can live on the stack.
type Then<'a, T> = &'a dyn Fn(&dyn Terms, Option<&dyn Terms>) -> T;

pub fn with_terms<M: Summand, T>(isa: impl Isa, problem: &HostProblem, then: Then<T>) -> T {
    if census::sums_flags(problem.bundle()) {
        of_flags(isa, problem.most_taps(), &|counts| then(counts, None))
    } else if census::needs_counts(problem.bundle()) {
        of_flags(isa, problem.most_taps(), &|counts| {
            of_elements::<M, T>(isa, problem, &|terms| then(terms, Some(counts)))
        })
    } else {
        of_elements::<M, T>(isa, problem, &|terms| then(terms, None))
    }
}

fn of_flags<T>(isa: impl Isa, most_taps: usize, then: &dyn Fn(&dyn Terms) -> T) -> T {
    match most_taps.ilog2() + 1 {
        bits @ ..=16 => then(&Integers::<_, Identity, u8, u16>::new(isa, bits)),
        bits @ ..32 => then(&Integers::<_, Identity, u8, i32>::new(isa, bits)),
        bits => then(&Integers::<_, Identity, u8, i64>::new(isa, bits)),
    }
}

/// Integers take the narrowest lanes that a window's sum fits; that of the squares of bytes has 8 bits more.
#[inline(never)]
fn of_elements<M: Summand, T>(isa: impl Isa, problem: &HostProblem, then: &dyn Fn(&dyn Terms) -> T) -> T {
    let (bits, has_moments) = (sum_bits(problem), problem.reduction() == Reduction::Moments);
    let digits = || DigitSums::new(problem);
    match (problem.dtype, bits) {
        (Dtype::F32, _) => then(&Floats::<_, M, f32>::new(isa, problem)),
        (Dtype::F64, _) => then(&Floats::<_, M, f64>::new(isa, problem)),
        (Dtype::F16, _) => then(&Floats::<_, M, F16>::new(isa, problem)),
        (Dtype::Bf16, _) => then(&Floats::<_, M, Bf16>::new(isa, problem)),
        (Dtype::U8, ..24) if has_moments => then(&Digits::<_, u8, i32>::new(isa, digits())),
        (Dtype::I8, ..24) if has_moments => then(&Digits::<_, i8, i32>::new(isa, digits())),
        (Dtype::U8, _) if has_moments => then(&Digits::<_, u8, i64>::new(isa, digits())),
        (Dtype::I8, _) if has_moments => then(&Digits::<_, i8, i64>::new(isa, digits())),
        (Dtype::U16, _) if has_moments => then(&Digits::<_, u16, i64>::new(isa, digits())),
        (Dtype::I16, _) if has_moments => then(&Digits::<_, i16, i64>::new(isa, digits())),
        (Dtype::U32, _) if has_moments => then(&Digits::<_, u32, i64>::new(isa, digits())),
        (Dtype::I32, _) if has_moments => then(&Digits::<_, i32, i64>::new(isa, digits())),
        (Dtype::U64, _) if has_moments => then(&Digits::<_, u64, i64>::new(isa, digits())),
        (Dtype::I64, _) if has_moments => then(&Digits::<_, i64, i64>::new(isa, digits())),
        (Dtype::U8, ..=16) => then(&Integers::<_, M, u8, u16>::new(isa, bits)),
        (Dtype::I8, ..16) => then(&Integers::<_, M, i8, i16>::new(isa, bits)),
        (Dtype::U8, ..32) => then(&Integers::<_, M, u8, i32>::new(isa, bits)),
        (Dtype::I8, ..32) => then(&Integers::<_, M, i8, i32>::new(isa, bits)),
        (Dtype::U16, ..32) => then(&Integers::<_, M, u16, i32>::new(isa, bits)),
        (Dtype::I16, ..32) => then(&Integers::<_, M, i16, i32>::new(isa, bits)),
        (Dtype::U8, _) => then(&Integers::<_, M, u8, i64>::new(isa, bits)),
        (Dtype::I8, _) => then(&Integers::<_, M, i8, i64>::new(isa, bits)),
        (Dtype::U16, _) => then(&Integers::<_, M, u16, i64>::new(isa, bits)),
        (Dtype::I16, _) => then(&Integers::<_, M, i16, i64>::new(isa, bits)),
        (Dtype::U32, _) => then(&Integers::<_, M, u32, i64>::new(isa, bits)),
        (Dtype::I32, _) => then(&Integers::<_, M, i32, i64>::new(isa, bits)),
        (Dtype::U64, _) => then(&Halves::<_, M, u64>::new(isa, problem)),
        (Dtype::I64, _) => then(&Halves::<_, M, i64>::new(isa, problem)),
    }
}
