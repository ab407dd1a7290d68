//! Accumulators, the parts that go into them, and the verdict on what they hold.

use crate::abi::{self, Accumulator, Status};
use crate::call::{Call, input_region};
use crate::case::{Case, Op, Results, Scope};
use crate::dtype::Dtype;
use crate::library::{LIBRARY, assert_ok};
use crate::oracle::{self, Fields};
use crate::region::Region;
use std::ops::Range;
use std::ptr::null_mut;

impl Accumulator {
    pub const EMPTY: Self = Self([0; 1024]);

    /// Of one row, whose first element has the index 0.
    pub fn of(dtype: Dtype, elements: &[u64], skip_nan: bool) -> Self {
        let case = Case { skip_nan, ..Case::new(Op::Max, Scope::Global, dtype, 1, elements.len()) };
        Matrices::new(&case, elements).accumulated()[0]
    }

    /// The same in format 2, where no NaN is skipped.
    pub fn with_squares(dtype: Dtype, elements: &[u64]) -> Self {
        let case = Case { keep_squares: true, ..Case::new(Op::Max, Scope::Global, dtype, 1, elements.len()) };
        Matrices::new(&case, elements).accumulated()[0]
    }

    pub fn merge(&mut self, from: &Self) -> Status {
        // SAFETY: both are accumulators' bytes.
        unsafe { (LIBRARY.merge)(self, from) }
    }

    pub fn count(&self) -> Result<u64, Status> {
        let mut count = u64::MAX;
        // SAFETY: the count can be written.
        let status = unsafe { (LIBRARY.accumulator_count)(self, &mut count) };
        assert!(status == abi::OK || count == u64::MAX, "a refused call wrote the count");
        if status == abi::OK { Ok(count) } else { Err(status) }
    }

    /// The value's bits, and for an extreme its index.
    pub fn finish(&self, op: Op, dtype: Dtype) -> Result<(u64, Option<i64>), Status> {
        const GUARD: u64 = 0xa5a5_a5a5_a5a5_a5a5;
        let (mut bits, mut index) = (GUARD, i64::MIN);
        let indices = if op.is_extreme() { &raw mut index } else { null_mut() };
        let values = (&raw mut bits).cast();
        let output = abi::Output { values, dtype: dtype as i32, len: 1, indices, ..Default::default() };
        // SAFETY: the output has room for a result of any type.
        let status = unsafe { (LIBRARY.finish)(op as i32, self, &output) };
        if status != abi::OK {
            assert_eq!((bits, index), (GUARD, i64::MIN), "a refused call wrote a result");
            return Err(status);
        }
        assert_eq!(bits & !dtype.mask(), GUARD & !dtype.mask(), "the call wrote past its result");
        Ok((bits & dtype.mask(), op.is_extreme().then_some(index)))
    }
}

/// The arguments of `matreduce_accumulate` that describe the part.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub input: abi::Input,
    pub first_index: i64,
    pub whole_cols: usize,
    pub options: abi::Options,
}

impl Part {
    /// The part's matrices must still exist, or the library must refuse the arguments.
    pub fn add_to(&self, accumulators: &mut [Accumulator]) -> Status {
        // SAFETY: as above.
        unsafe { self.add_at(accumulators.as_mut_ptr(), accumulators.len()) }
    }

    /// # Safety
    /// As for [`Self::add_to`], and the same holds for the accumulators.
    pub unsafe fn add_at(&self, accumulators: *mut Accumulator, len: usize) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            (LIBRARY.accumulate)(&self.input, self.first_index, self.whole_cols, accumulators, len, &self.options)
        }
    }
}

/// A case's input between guards, on this run's side. Its parts keep squares if the case does, or its op needs them.
pub struct Matrices {
    case: Case,
    region: Region,
}

impl Matrices {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        let keep_squares = case.keep_squares || case.op.is_moment();
        Self { case: Case { scope: Scope::Global, keep_squares, ..*case }, region: input_region(case, elements) }
    }

    pub fn whole(&self) -> Part {
        Part { whole_cols: 0, ..self.part(0..self.case.shape[1], 0..self.case.shape[2]) }
    }

    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Part {
        let Case { shape: [batch, _, whole_cols, channels], layout, dtype, .. } = self.case;
        let Call { input, options, .. } =
            Call::new(&Case { shape: [batch, rows.len(), cols.len(), channels], ..self.case });
        let offset = rows.start as isize * layout.strides[1] + cols.start as isize * layout.strides[2];
        let data = self.region.pointer::<u8>().wrapping_offset(offset * dtype.size() as isize).cast_const().cast();
        let first_index = (rows.start * whole_cols + cols.start) as i64;
        Part { input: abi::Input { data, ..input }, first_index, whole_cols, options }
    }

    pub fn empty_accumulators(&self) -> Vec<Accumulator> {
        vec![Accumulator::EMPTY; self.case.shape[0] * self.case.shape[3]]
    }

    /// All in one call.
    #[track_caller]
    pub fn accumulated(&self) -> Vec<Accumulator> {
        let mut accumulators = self.empty_accumulators();
        assert_ok(self.whole().add_to(&mut accumulators));
        accumulators
    }

    /// The accumulators have the documented bytes for all the elements, and give the oracle's result for the op.
    #[track_caller]
    pub fn verify(&self, accumulators: &[Accumulator]) {
        let (case, elements) = (&self.case, self.region.elements());
        assert!(self.region.is_untouched(), "the input has changed\n{case:?}");
        for (i, (found, expected)) in accumulators.iter().zip(Fields::of(case, &elements)).enumerate() {
            let byte = found.0.iter().zip(expected.encode().0).position(|(found, expected)| *found != expected);
            assert!(byte.is_none(), "byte {byte:?} of accumulator {i} is wrong\n{found:x?}\n{expected:x?}\n{case:?}");
            assert_eq!(found.count(), Ok(expected.count));
        }
        assert_gives(accumulators, case, &elements);
    }
}

/// The accumulators give what `matreduce_global` must give for the case.
#[track_caller]
pub fn assert_gives(accumulators: &[Accumulator], case: &Case, elements: &[u64]) {
    let dtype = case.output.unwrap_or(case.dtype);
    let results = accumulators.iter().map(|accumulator| accumulator.finish(case.op, dtype).expect("it finishes"));
    let (values, indices): (_, Vec<_>) = results.unzip();
    let found = Results { values, indices: indices.into_iter().flatten().collect() };
    let case = Case { output: Some(dtype), indices: case.op.is_extreme(), ..*case };
    assert_eq!(found, oracle::reduce(&case, elements), "{case:?}");
}
