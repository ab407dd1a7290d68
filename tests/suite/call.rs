//! From a case to the arguments of a call, and from its outputs to a verdict.

use crate::abi::{self, Status};
use crate::case::{Case, Op, Results, Scope, Spelling};
use crate::library::{LIBRARY, assert_failed, last_error};
use crate::oracle;
use crate::region::{Layout, Region};
use crate::settings::{SETTINGS, Target};
use std::fmt::LowerHex;
use std::ptr::null_mut;

const OUTPUT_GUARD: u64 = 0xa5a5_a5a5_a5a5_a5a5;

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
            flags: u32::from(case.skip_nan) * abi::SKIP_NAN,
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
fn unless<T: Default + PartialEq>(value: T, default: T) -> T {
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
pub fn spoiler(case: &Case) -> u64 {
    match (case.dtype.float(), case.op) {
        (Some(float), _) if !case.skip_nan => float.nan(),
        (_, Op::Min) => case.dtype.lowest(),
        (_, Op::MaxAbs) if case.dtype.is_signed() => case.dtype.lowest(),
        _ => case.dtype.highest(),
    }
}

/// A case with its guarded buffers, ready to be called.
pub struct Staged {
    pub call: Call,
    case: Case,
    input: Region,
    values: Option<Region>,
    indices: Option<Region>,
}

impl Staged {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        assert_eq!(elements.len(), case.len());
        let side = SETTINGS.target.input_side();
        let input = Region::new(side, case.dtype.size(), case.shape, case.layout, spoiler(case), elements);
        let [rows, cols] = oracle::spans(case).expect("valid windows").map(|spans| spans.list.len());
        let (rows, row_len) = (case.shape[0] * rows, cols * case.shape[3]);
        let pitch = (row_len + case.output_gap) as isize * if case.output_flipped { -1 } else { 1 };
        let output = |side, width, pitch| {
            let layout = Layout { strides: [0, pitch, 1, 0], margins: case.output_margins };
            Region::new(side, width, [1, rows, row_len, 1], layout, OUTPUT_GUARD, &[])
        };
        let values = case.output.map(|dtype| output(case.output_sides[0], dtype.size(), pitch));
        let indices = case.indices.then(|| output(case.output_sides[1], 8, row_len as isize));

        let mut call = Call::new(case);
        call.input.data = input.pointer();
        call.output.values = values.as_ref().map_or(null_mut(), Region::pointer);
        call.output.indices = indices.as_ref().map_or(null_mut(), Region::pointer);
        call.output.len = rows * row_len;
        let pitch = if case.spelling == Spelling::Terse { unless(pitch, row_len as isize) } else { pitch };
        call.output.row_stride_bytes = pitch * case.output.map_or(0, |dtype| dtype.size() as isize);
        Self { call, case: *case, input, values, indices }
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
        let written = |region: &Option<Region>| region.as_ref().map_or(Some(Vec::new()), Region::written);
        let (Some(values), Some(indices)) = (written(&self.values), written(&self.indices)) else {
            panic!("an output's guard has changed\n{case:?}");
        };
        let results = Results { values, indices: indices.into_iter().map(u64::cast_signed).collect() };
        let elements = self.input.elements();
        let expected = oracle::reduce(case, &elements);
        if results != expected {
            let values = differences("values", &results.values, &expected.values);
            let indices = differences("indices", &results.indices, &expected.indices);
            let start = &elements[..elements.len().min(48)];
            panic!("{values}{indices}{case:?}\nthe input starts with {start:x?}");
        }
        results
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
        let mut regions = [&self.values, &self.indices].into_iter().flatten().chain([&self.input]);
        assert!(regions.all(Region::is_untouched), "a buffer has changed\n{:?}", self.case);
    }
}

fn differences<T: PartialEq + LowerHex>(name: &str, found: &[T], expected: &[T]) -> String {
    let wrong: Vec<_> = (0..expected.len()).filter(|&i| found[i] != expected[i]).collect();
    if wrong.is_empty() {
        return String::new();
    }
    let first = wrong.iter().take(4).map(|&i| format!(" [{i}] is {:#x}, not {:#x};", found[i], expected[i]));
    format!("{} of {} {name} are wrong:{}\n", wrong.len(), expected.len(), first.collect::<String>())
}
