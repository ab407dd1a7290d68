//! From several cases over one input to a call of `matreduce_statistics`, and from its outputs to a verdict.

use crate::abi::{self, Status};
use crate::case::{Case, Results, Scope};
use crate::input::Input;
use crate::library::{LIBRARY, assert_failed, assert_ok, last_error};
use crate::output::Output;
use std::ptr::{from_ref, null};

/// The arguments. `None` and an empty list are passed as NULL.
#[derive(Clone, Debug)]
pub struct StatisticsCall {
    pub scope: i32,
    pub input: Option<abi::Input>,
    /// The input points to it during the call.
    pub mask: Option<abi::Input>,
    pub window: Option<abi::Window>,
    pub ops: Vec<i32>,
    pub outputs: Vec<abi::Output>,
    pub count: usize,
    pub options: Option<abi::Options>,
}

impl StatisticsCall {
    /// # Safety
    /// The lists and buffers are as large as the arguments say, or the library must refuse the arguments.
    pub unsafe fn invoke(&self) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.invoke_or_prepare(None) }
    }

    /// # Safety
    /// As for [`Self::invoke`], and the same goes for the size.
    pub unsafe fn prepare(&self, workspace_bytes: *mut usize) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.invoke_or_prepare(Some(workspace_bytes)) }
    }

    /// # Safety
    /// As for [`Self::prepare`].
    unsafe fn invoke_or_prepare(&self, workspace_bytes: Option<*mut usize>) -> Status {
        fn pointer<T>(first: Option<&T>) -> *const T {
            first.map_or(null(), from_ref)
        }
        fn start<T>(list: &[T]) -> *const T {
            if list.is_empty() { null() } else { list.as_ptr() }
        }
        let masked = self.input.map(|input| input.under(&self.mask));
        let (input, window) = (pointer(masked.as_ref()), pointer(self.window.as_ref()));
        let (ops, outputs, options) = (start(&self.ops), start(&self.outputs), pointer(self.options.as_ref()));
        // SAFETY: the caller's promise.
        unsafe {
            match workspace_bytes {
                None => (LIBRARY.statistics)(self.scope, input, window, ops, outputs, self.count, options),
                Some(bytes) => (LIBRARY.prepare)(self.scope, input, window, ops, outputs, self.count, options, bytes),
            }
        }
    }
}

/// Cases that differ only in their ops and outputs, with their guarded buffers, ready to be called together.
pub struct Statistics {
    pub call: StatisticsCall,
    input: Input,
    outputs: Vec<Output>,
}

impl Statistics {
    pub fn new(cases: &[Case], elements: &[u64]) -> Self {
        let (input, outputs) = (Input::new(&cases[0], elements), cases.iter().map(Output::new).collect::<Vec<_>>());
        let single = input.call(&cases[0]);
        let (scope, window) = match single.scope {
            Scope::Global => (abi::GLOBAL, None),
            Scope::PerRow => (abi::PER_ROW, None),
            Scope::PerCol => (abi::PER_COL, None),
            Scope::PerWindow(_) => (abi::PER_WINDOW, Some(single.window)),
        };
        let call = StatisticsCall {
            scope,
            input: Some(single.input),
            mask: single.mask,
            window,
            ops: cases.iter().map(|case| case.op as i32).collect(),
            outputs: outputs.iter().map(|output| output.raw).collect(),
            count: cases.len(),
            options: Some(single.options),
        };
        Self { call, input, outputs }
    }

    #[track_caller]
    pub fn run(&self) -> Vec<Results> {
        // SAFETY: the arguments describe these cases' buffers.
        self.verify(unsafe { self.call.invoke() })
    }

    /// The call that returned `status` has written the oracle's results to every output, and nothing else.
    #[track_caller]
    pub fn verify(&self, status: Status) -> Vec<Results> {
        assert!(status == abi::OK, "status {status}: {}\n{:?}", last_error(), self.call);
        assert!(self.input.is_untouched(), "the input has changed\n{:?}", self.call);
        let elements = self.input.elements();
        self.outputs.iter().map(|output| output.verify(&elements)).collect()
    }

    /// The size of the workspace. Preparing writes nothing else.
    #[track_caller]
    pub fn prepare(&self) -> usize {
        let mut bytes = usize::MAX;
        // SAFETY: the arguments describe these cases' buffers.
        assert_ok(unsafe { self.call.prepare(&mut bytes) });
        self.assert_untouched(&self.call);
        bytes
    }

    /// With `spoil` applied, the call fails with `status`, names `words`, and writes nothing. So does its preparation.
    #[track_caller]
    pub fn assert_refused(&self, status: Status, words: &[&str], spoil: impl FnOnce(&mut StatisticsCall)) {
        let (call, mut bytes) = (self.assert_only_the_call_is_refused(status, words, spoil), 7);
        // SAFETY: preparing touches no buffer.
        assert_failed(unsafe { call.prepare(&mut bytes) }, status, words);
        assert_eq!(bytes, 7);
    }

    /// As [`Self::assert_refused`], for a fault that preparing ignores. Gives the spoilt call.
    #[track_caller]
    pub fn assert_only_the_call_is_refused(
        &self,
        status: Status,
        words: &[&str],
        spoil: impl FnOnce(&mut StatisticsCall),
    ) -> StatisticsCall {
        let mut call = self.call.clone();
        spoil(&mut call);
        // SAFETY: the library checks its arguments before it touches a buffer.
        assert_failed(unsafe { call.invoke() }, status, words);
        self.assert_untouched(&call);
        call
    }

    #[track_caller]
    fn assert_untouched(&self, call: &StatisticsCall) {
        let is_untouched = self.input.is_untouched() && self.outputs.iter().all(Output::is_untouched);
        assert!(is_untouched, "a buffer has changed\n{call:?}");
    }
}
