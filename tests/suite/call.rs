//! From a case to the arguments of a call, and from its outputs to a verdict.

use crate::abi::{self, Status};
use crate::case::{Case, Results, Scope, Spelling};
use crate::input::{Input, view};
use crate::library::{LIBRARY, assert_failed, last_error};
use crate::output::Output;
use crate::settings::{SETTINGS, Target};

/// The arguments of a general call.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Picks the function.
    pub scope: Scope,
    pub op: i32,
    pub input: abi::Input,
    /// The input points to it during the call.
    pub mask: Option<abi::Input>,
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
        let input = view(case.dtype, case.shape, case.layout, case.spelling);
        let mask = case.mask.map(|mask| view(mask.dtype, mask.shape, mask.layout, mask.spelling));
        Self { scope: case.scope, op: case.op as i32, input, mask, window, output, options }
    }

    /// # Safety
    /// The buffers are as large as the arguments say, or the library must refuse the arguments.
    pub unsafe fn invoke(&self) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.invoke_with(&self.input.under(&self.mask), &self.output, &self.options) }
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

/// A case with its guarded buffers, ready to be called.
pub struct Staged {
    pub call: Call,
    case: Case,
    input: Input,
    output: Output,
}

impl Staged {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        let (input, output) = (Input::new(case, elements), Output::new(case));
        Self { call: Call { output: output.raw, ..input.call(case) }, case: *case, input, output }
    }

    /// Changes the no-data value, the border's constant and the fill, which no call reads once it has returned.
    pub fn spoil_host_values(&self) {
        self.input.spoil_host_values();
        self.output.fill.spoil();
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
