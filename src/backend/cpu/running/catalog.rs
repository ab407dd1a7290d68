//! Which terms serve each type.

use super::floats::Floats;
use super::integers::{Halves, Integers};
use super::terms::Terms;
use crate::backend::cpu::arithmetic::{Bf16, F16};
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::reducers::sum_bits;
use crate::exact::Summand;
use crate::problem::{Dtype, Problem};

/// The terms are lent rather than returned, so that they can live on the stack. Integers take the narrowest lanes that
/// a window's sum fits.
pub fn with_terms<M: Summand, T>(isa: impl Isa, problem: &Problem, then: &dyn Fn(&dyn Terms) -> T) -> T {
    let bits = sum_bits(problem);
    match (problem.dtype, bits) {
        (Dtype::F32, _) => then(&Floats::<_, M, f32>::new(isa, problem)),
        (Dtype::F64, _) => then(&Floats::<_, M, f64>::new(isa, problem)),
        (Dtype::F16, _) => then(&Floats::<_, M, F16>::new(isa, problem)),
        (Dtype::Bf16, _) => then(&Floats::<_, M, Bf16>::new(isa, problem)),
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
