//! Accumulators, the parts that go into them, and the verdict on what they hold.

use crate::abi::{self, Accumulator, Status};
use crate::buffer::HostValue;
use crate::call::Call;
use crate::case::{Case, Op, Results, Scope};
use crate::dtype::{Dtype, Float};
use crate::input::Input;
use crate::library::{LIBRARY, assert_ok};
use crate::mask::Mask;
use crate::oracle::{self, Fields};
use crate::region::Layout;
use crate::settings::{SETTINGS, Target};
use fastrand::Rng;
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
        self.finish_with(op, dtype, 0, None)
    }

    pub fn finish_with(
        &self,
        op: Op,
        dtype: Dtype,
        min_count: u64,
        fill: Option<u64>,
    ) -> Result<(u64, Option<i64>), Status> {
        const GUARD: u64 = 0xa5a5_a5a5_a5a5_a5a5;
        let (mut bits, mut index) = (GUARD, i64::MIN);
        let indices = if op.is_extreme() { &raw mut index } else { null_mut() };
        let (values, fill) = ((&raw mut bits).cast(), HostValue::new(fill, dtype.size()));
        let output = abi::Output { values, dtype: dtype as i32, len: 1, indices, ..Default::default() };
        let output = abi::Output { min_count, fill: fill.pointer(), ..output };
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
    /// The input points to it during the call.
    pub mask: Option<abi::Input>,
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
        let input = self.input.under(&self.mask);
        // SAFETY: the caller's promise.
        unsafe { (LIBRARY.accumulate)(&input, self.first_index, self.whole_cols, accumulators, len, &self.options) }
    }
}

/// A case's input between guards, on this run's side. Its parts keep squares if the case does, or its op needs them.
pub struct Matrices {
    case: Case,
    input: Input,
}

impl Matrices {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        let keep_squares = case.keep_squares || case.op.is_moment();
        Self { case: Case { scope: Scope::Global, keep_squares, ..*case }, input: Input::new(case, elements) }
    }

    pub fn whole(&self) -> Part {
        Part { whole_cols: 0, ..self.part(0..self.case.shape[1], 0..self.case.shape[2]) }
    }

    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Part {
        let Case { shape, layout, dtype, mask, .. } = self.case;
        let cut = |[batch, _, _, channels]: [usize; 4]| [batch, rows.len(), cols.len(), channels];
        let mask = mask.map(|mask| Mask { shape: cut(mask.shape), ..mask });
        let Call { input, mask: view, options, .. } = self.input.call(&Case { shape: cut(shape), mask, ..self.case });
        let moved = |view: abi::Input, layout: Layout, size: usize| {
            let offset = rows.start as isize * layout.strides[1] + cols.start as isize * layout.strides[2];
            abi::Input { data: view.data.wrapping_byte_offset(offset * size as isize), ..view }
        };
        Part {
            input: moved(input, layout, dtype.size()),
            mask: view.zip(mask).map(|(view, mask)| moved(view, mask.layout, 1)),
            first_index: (rows.start * shape[2] + cols.start) as i64,
            whole_cols: shape[2],
            options,
        }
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

    /// In random tiles, which several machines add in any order and then merge.
    #[track_caller]
    pub fn accumulated_in_parts(&self, rng: &mut Rng) -> Vec<Accumulator> {
        let (strips, columns) = (cuts(rng, self.case.shape[1]), cuts(rng, self.case.shape[2]));
        let tiles = strips.iter().flat_map(|rows| columns.iter().map(|cols| self.part(rows.clone(), cols.clone())));
        let mut parts: Vec<_> = tiles.collect();
        rng.shuffle(&mut parts);

        let mut machines = vec![self.empty_accumulators(); rng.usize(1..6)];
        for mut part in parts {
            if SETTINGS.target == Target::Upload && rng.bool() {
                part.options.backend = abi::BACKEND_CPU;
            }
            assert_ok(part.add_to(rng.choice(&mut machines).unwrap()));
        }
        while machines.len() > 1 {
            let from = machines.swap_remove(rng.usize(..machines.len()));
            let into = rng.choice(&mut machines).unwrap();
            into.iter_mut().zip(&from).for_each(|(into, from)| assert_ok(into.merge(from)));
        }
        machines.remove(0)
    }

    /// The accumulators have the documented bytes for all the elements, and give the oracle's result for the op.
    #[track_caller]
    pub fn verify(&self, accumulators: &[Accumulator]) {
        let (case, elements) = (&self.case, self.input.elements());
        assert!(self.input.is_untouched(), "the input has changed\n{case:?}");
        for (i, (found, expected)) in accumulators.iter().zip(Fields::of(case, &elements)).enumerate() {
            let bytes = if expected.count + expected.skipped == 0 { Accumulator::EMPTY } else { expected.encode() };
            let byte = found.0.iter().zip(bytes.0).position(|(found, expected)| *found != expected);
            assert!(byte.is_none(), "byte {byte:?} of accumulator {i} is wrong\n{found:x?}\n{expected:x?}\n{case:?}");
            assert_eq!(found.count(), Ok(expected.count));
        }
        assert_gives(accumulators, case, &elements);
    }
}

/// Ranges that cover `len`, some of them empty.
fn cuts(rng: &mut Rng, len: usize) -> Vec<Range<usize>> {
    let mut ends: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(..=len)).chain([0, len]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The accumulators give what `matreduce_global` must give for the case.
#[track_caller]
pub fn assert_gives(accumulators: &[Accumulator], case: &Case, elements: &[u64]) {
    let dtype = case.output.unwrap_or(case.dtype);
    let finish = |accumulator: &Accumulator| match accumulator.finish_with(case.op, dtype, case.min_count, case.fill) {
        // Integers that are all left out leave it empty. That is an error where the call on them has a missing result.
        result if *accumulator == Accumulator::EMPTY && case.fill.is_none() && !Op::TOTALS.contains(&case.op) => {
            assert_eq!(result, Err(abi::ERROR_EMPTY));
            (dtype.float().map_or(0, Float::nan), case.op.is_extreme().then_some(-1))
        }
        result => result.expect("it finishes"),
    };
    let results = accumulators.iter().map(finish);
    let (values, indices): (_, Vec<_>) = results.unzip();
    let found = Results { values, indices: indices.into_iter().flatten().collect() };
    let case = Case { output: Some(dtype), indices: case.op.is_extreme(), ..*case };
    assert_eq!(found, oracle::reduce(&case, elements), "{case:?}");
}
