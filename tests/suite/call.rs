//! From a case to the arguments of a call, and from its outputs to a verdict.

use crate::abi::{self, Status};
use crate::case::{Case, Op, Results, Scope, Spelling};
use crate::library::{LIBRARY, assert_failed, last_error};
use crate::output::Output;
use crate::region::Region;
use crate::settings::{SETTINGS, Target};

/// The arguments of a general call.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Picks the function.
    pub scope: Scope,
    pub op: i32,
    pub input: abi::Input,
    pub window: abi::Window,
    pub output: abi::Output,
    pub options: abi::Options,
}

impl Call {
    /// The call for `case` on this run's target, with its pointers and `output.len` still zero.
    pub fn new(case: &Case) -> Self {
        let options = abi::Options {
            backend: if SETTINGS.target == Target::Upload { abi::BACKEND_CUDA } else { abi::BACKEND_AUTO },
            flags: (u32::from(case.skip_nan) * abi::SKIP_NAN) | (u32::from(case.keep_squares) * abi::KEEP_SQUARES),
            threads: case.threads,
            ..Default::default()
        };
        let mut window = if let Scope::PerWindow(window) = case.scope { window.raw() } else { Default::default() };
        if case.spelling == Spelling::Terse {
            window.dilation_rows = unless(window.dilation_rows, 1);
            window.dilation_cols = unless(window.dilation_cols, 1);
        }
        let output = abi::Output { dtype: case.output.map_or(0, |dtype| dtype as i32), ..Default::default() };
        Self { scope: case.scope, op: case.op as i32, input: input(case), window, output, options }
    }

    /// # Safety
    /// The buffers are as large as the arguments say, or the library must refuse the arguments.
    pub unsafe fn invoke(&self) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.invoke_with(&self.input, &self.output, &self.options) }
    }

    /// # Safety
    /// As for [`Self::invoke`]; each pointer is valid or NULL.
    pub unsafe fn invoke_with(
        &self,
        input: *const abi::Input,
        output: *const abi::Output,
        options: *const abi::Options,
    ) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            match self.scope {
                Scope::Global => (LIBRARY.global)(self.op, input, output, options),
                Scope::PerRow => (LIBRARY.per_row)(self.op, input, output, options),
                Scope::PerCol => (LIBRARY.per_col)(self.op, input, output, options),
                Scope::PerWindow(_) => (LIBRARY.per_window)(self.op, input, &self.window, output, options),
            }
        }
    }
}

/// `value`, or zero if that is the `default`.
pub fn unless<T: Default + PartialEq>(value: T, default: T) -> T {
    if value == default { T::default() } else { value }
}

fn input(case: &Case) -> abi::Input {
    let size = case.dtype.size() as isize;
    let [mut batch, rows, cols, mut channels] = case.shape;
    let mut strides = case.layout.strides.map(|stride| stride * size);
    if case.spelling == Spelling::Terse {
        let [matrix, row, col, channel] = strides;
        strides = if [col, channel] == [channels as isize * size, size] {
            [unless(matrix, rows as isize * row.abs()), unless(row, cols as isize * col), 0, 0]
        } else {
            std::array::from_fn(|axis| if case.shape[axis] > 1 { strides[axis] } else { 0 })
        };
        (batch, channels) = (unless(batch, 1), unless(channels, 1));
    }
    abi::Input {
        dtype: case.dtype as i32,
        flags: u32::from(case.spelling == Spelling::Literal) * abi::INPUT_LITERAL,
        rows,
        cols,
        channels,
        batch,
        batch_stride_bytes: strides[0],
        row_stride_bytes: strides[1],
        col_stride_bytes: strides[2],
        channel_stride_bytes: strides[3],
        ..Default::default()
    }
}

/// The input guard that would spoil any result that took it in.
fn spoiler(case: &Case) -> u64 {
    match (case.dtype.float(), case.op) {
        (Some(float), _) if !case.skip_nan => float.nan(),
        (_, Op::Min) => case.dtype.lowest(),
        (_, Op::MaxAbs) if case.dtype.is_signed() => case.dtype.lowest(),
        _ => case.dtype.highest(),
    }
}

/// The elements between guards, on this run's side.
pub fn input_region(case: &Case, elements: &[u64]) -> Region {
    assert_eq!(elements.len(), case.len());
    Region::new(SETTINGS.target.input_side(), case.dtype.size(), case.shape, case.layout, spoiler(case), elements)
}

/// A case with its guarded buffers, ready to be called.
pub struct Staged {
    pub call: Call,
    case: Case,
    input: Region,
    output: Output,
}

impl Staged {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        let (input, output) = (input_region(case, elements), Output::new(case));
        let mut call = Call { output: output.raw, ..Call::new(case) };
        call.input.data = input.pointer();
        Self { call, case: *case, input, output }
    }

    #[track_caller]
    pub fn run(&self) -> Results {
        // SAFETY: the arguments describe this case's buffers.
        self.verify(unsafe { self.call.invoke() })
    }

    /// The call that returned `status` has written the oracle's results, and nothing else.
    #[track_caller]
    pub fn verify(&self, status: Status) -> Results {
        let case = &self.case;
        assert!(status == abi::OK, "status {status}: {}\n{case:?}", last_error());
        assert!(self.input.is_untouched(), "the input has changed\n{case:?}");
        self.output.verify(&self.input.elements())
    }

    /// With `spoil` applied, the call fails with `status`, names `words`, and writes nothing.
    #[track_caller]
    pub fn assert_refused(&self, status: Status, words: &[&str], spoil: impl FnOnce(&mut Call)) {
        let mut call = self.call;
        spoil(&mut call);
        // SAFETY: the library checks its arguments before it touches a buffer.
        assert_failed(unsafe { call.invoke() }, status, words);
        self.assert_untouched();
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert!(self.input.is_untouched() && self.output.is_untouched(), "a buffer has changed\n{:?}", self.case);
    }
}
