//! Fills the argument structs of the general calls. Each buffer is exactly as large as its arguments say, so
//! AddressSanitizer sees an accepted call that reaches outside. No call may panic, a refused one writes nothing, and
//! `matreduce_statistics` agrees with the single calls, and with `matreduce_prepare`.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/suite/abi.rs"]
mod abi;

use abi::{Input, Options, Output, Status, Window};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use matreduce as _;
use std::ptr::null_mut;

unsafe extern "C" {
    fn matreduce_global(op: i32, input: &Input, output: &Output, options: &Options) -> Status;
    fn matreduce_per_row(op: i32, input: &Input, output: &Output, options: &Options) -> Status;
    fn matreduce_per_col(op: i32, input: &Input, output: &Output, options: &Options) -> Status;
    fn matreduce_per_window(op: i32, input: &Input, window: &Window, output: &Output, options: &Options) -> Status;
    fn matreduce_statistics(
        scope: i32,
        input: &Input,
        window: Option<&Window>,
        ops: *const i32,
        outputs: *const Output,
        count: usize,
        options: &Options,
    ) -> Status;
    fn matreduce_prepare(
        scope: i32,
        input: &Input,
        window: Option<&Window>,
        ops: *const i32,
        outputs: *const Output,
        count: usize,
        options: &Options,
        workspace_bytes: &mut usize,
    ) -> Status;
    safe fn matreduce_window_shape(rows: usize, cols: usize, window: &Window, _: &mut usize, _: &mut usize) -> Status;
}

/// A call that needs more is given no room for results, so it still meets the checks, and must be refused.
const MOST_BYTES: u128 = 1 << 20;
/// Counts each element of each result: broadcasts and overlapping windows read far more than a buffer holds.
const MOST_READS: u128 = 1 << 19;

const U8: i32 = 5;
const I8: i32 = 6;

const UNWRITTEN: u8 = 0xa5;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    call(&mut Unstructured::new(bytes)).expect("numbers are zero once the bytes run out");
});

/// Mostly small, since few other numbers are accepted; sometimes next to a power of two.
fn count(source: &mut Unstructured) -> Result<usize> {
    Ok(match source.arbitrary::<u8>()? {
        small @ ..192 => usize::from(small % 12),
        192..232 => source.int_in_range(0..=600)?,
        232..252 => (1usize << source.int_in_range(0..=63)?).wrapping_add_signed(source.int_in_range(-2..=2)?),
        _ => source.arbitrary()?,
    })
}

fn stride(source: &mut Unstructured, size: usize) -> Result<isize> {
    let unit = *source.choose(&[0, 0, size as isize, size as isize, -(size as isize), 1])?;
    Ok(count(source)?.cast_signed().wrapping_mul(unit))
}

/// Some of `known`; seldom anything else.
fn flags(source: &mut Unstructured, known: u32) -> Result<u32> {
    let mask = if source.arbitrary::<u8>()? == 255 { u32::MAX } else { known };
    Ok(source.arbitrary::<u32>()? & mask)
}

fn size_of_dtype(dtype: i32) -> usize {
    *[1, 4, 8, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8].get(dtype as usize).unwrap_or(&1)
}

fn input(source: &mut Unstructured) -> Result<Input> {
    let dtype = source.int_in_range(0..=13)?;
    let size = size_of_dtype(dtype);
    Ok(Input {
        dtype,
        flags: flags(source, abi::INPUT_LITERAL)?,
        rows: count(source)?,
        cols: count(source)?,
        channels: count(source)?,
        batch: count(source)?,
        row_stride_bytes: stride(source, size)?,
        col_stride_bytes: stride(source, size)?,
        channel_stride_bytes: stride(source, size)?,
        batch_stride_bytes: stride(source, size)?,
        ..Default::default()
    })
}

/// As a rule one that the input accepts, though with any strides. Its pointers are still NULL.
fn mask(source: &mut Unstructured, of: &Input) -> Result<Option<Input>> {
    let kind = source.arbitrary::<u8>()?;
    if kind < 160 {
        return Ok(None);
    }
    if kind >= 248 {
        return input(source).map(Some);
    }
    let [batch, rows, cols, channels] = axes(of).map(|(len, _)| len);
    let (batch, channels) = (*source.choose(&[batch, 1])?, *source.choose(&[channels, 1])?);
    let packed = Input { dtype: source.int_in_range(U8..=I8)?, batch, rows, cols, channels, ..Default::default() };
    Ok(Some(if kind < 200 {
        packed
    } else {
        Input {
            flags: flags(source, abi::INPUT_LITERAL)?,
            row_stride_bytes: stride(source, 1)?,
            col_stride_bytes: stride(source, 1)?,
            channel_stride_bytes: stride(source, 1)?,
            batch_stride_bytes: stride(source, 1)?,
            ..packed
        }
    }))
}

fn window(source: &mut Unstructured) -> Result<Window> {
    Ok(Window {
        rows: count(source)?,
        cols: count(source)?,
        stride_rows: count(source)?,
        stride_cols: count(source)?,
        pad_top: count(source)?,
        pad_bottom: count(source)?,
        pad_left: count(source)?,
        pad_right: count(source)?,
        dilation_rows: count(source)?,
        dilation_cols: count(source)?,
        flags: flags(source, abi::WINDOW_CEIL | abi::WINDOW_COUNT_PADDING)?,
        border: if source.arbitrary()? { source.int_in_range(-1..=abi::BORDER_WRAP + 1)? } else { 0 },
        ..Default::default()
    })
}

/// A length, and a stride in bytes.
type Axis = (usize, i128);

/// Batch, rows, columns and channels, with the defaults filled in.
fn axes(input: &Input) -> [Axis; 4] {
    let literal = input.flags & abi::INPUT_LITERAL != 0;
    let or_packed = |given: isize, (len, stride): Axis| {
        if given != 0 || literal { given as i128 } else { stride.saturating_mul(len as i128) }
    };
    let [batch, channels] = [input.batch, input.channels].map(|count| count.max(usize::from(!literal)));
    let channel = (channels, or_packed(input.channel_stride_bytes, (1, size_of_dtype(input.dtype) as i128)));
    let col = (input.cols, or_packed(input.col_stride_bytes, channel));
    let row = (input.rows, or_packed(input.row_stride_bytes, col));
    [(batch, or_packed(input.batch_stride_bytes, (row.0, row.1.saturating_abs()))), row, col, channel]
}

fn product(factors: &[usize]) -> u128 {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor as u128))
}

#[derive(Clone, Default, PartialEq)]
struct Buffer {
    bytes: Vec<u8>,
    /// Where the first element stands.
    origin: usize,
}

impl Buffer {
    /// Ends with the last byte of the elements, and starts `lead` bytes before their first. `None` if too large.
    fn new(size: usize, axes: &[Axis], lead: usize) -> Option<Self> {
        if axes.iter().any(|&(len, _)| len == 0) {
            return Some(Self::default());
        }
        let (mut origin, mut total) = (lead, lead + size);
        for &(len, stride) in axes {
            let reach = stride.unsigned_abs().checked_mul(len as u128 - 1).filter(|&reach| reach <= MOST_BYTES)?;
            total += reach as usize;
            origin += if stride < 0 { reach as usize } else { 0 };
        }
        Some(Self { bytes: vec![UNWRITTEN; total], origin })
    }

    /// For a call that is too large to serve, and so must be refused.
    fn token() -> Self {
        Self { bytes: vec![UNWRITTEN; 8], origin: 0 }
    }

    /// For a no-data value, a fill or a border's constant: none, one value, or seldom a misaligned one.
    fn value(source: &mut Unstructured, size: usize) -> Result<Self> {
        let lead = match source.arbitrary::<u8>()? {
            ..160 => return Ok(Self::default()),
            kind => usize::from(kind == 255),
        };
        let mut bytes = vec![0; lead + size];
        source.fill_buffer(&mut bytes)?;
        Ok(Self { bytes, origin: lead })
    }

    fn fill_with(&mut self, pattern: impl Iterator<Item = u8> + Clone) {
        self.bytes.iter_mut().zip(pattern.cycle()).for_each(|(byte, value)| *byte = value);
    }

    fn pointer<T>(&mut self) -> *mut T {
        if self.bytes.is_empty() { null_mut() } else { self.bytes.as_mut_ptr().wrapping_add(self.origin).cast() }
    }
}

/// An op, and buffers for its results.
#[derive(Clone)]
struct Request {
    op: i32,
    output: Output,
    /// The values and the indices, where they are asked for.
    buffers: [Option<Buffer>; 2],
    fill: Buffer,
}

impl Request {
    /// `results` are the rows of results and their length, or `None` if the call gets no room for them.
    fn new(source: &mut Unstructured, results: Option<(usize, usize)>) -> Result<Self> {
        let (op, wanted) = (source.int_in_range(0..=14)?, source.int_in_range(0..=5)?);
        let mut output = Output { dtype: source.int_in_range(0..=13)?, flags: flags(source, 0)?, ..Default::default() };
        let size = size_of_dtype(output.dtype);
        output.row_stride_bytes = stride(source, size)?;
        output.min_count = if source.arbitrary()? { count(source)? as u64 } else { 0 };
        let fill = Buffer::value(source, size)?;
        let buffers = results.and_then(|(rows, row_len)| {
            let pitch = if output.row_stride_bytes == 0 { (row_len * size) as isize } else { output.row_stride_bytes };
            let values = Buffer::new(size, &[(rows, pitch as i128), (row_len, size as i128)], 0)?;
            let indices = Buffer::new(8, &[(rows * row_len, 8)], 0)?;
            output.len = rows * row_len;
            Some([values, indices])
        });
        let [values, indices] = buffers.unwrap_or_else(|| [Buffer::token(), Buffer::token()]);
        Ok(Self { op, output, fill, buffers: [(wanted < 5).then_some(values), (wanted > 3).then_some(indices)] })
    }

    fn output(&mut self) -> Output {
        let [values, indices] =
            self.buffers.each_mut().map(|buffer| buffer.as_mut().map_or(null_mut(), Buffer::pointer));
        Output { values, indices: indices.cast(), fill: self.fill.pointer(), ..self.output }
    }

    fn is_unwritten(&self) -> bool {
        self.buffers.iter().flatten().flat_map(|buffer| &buffer.bytes).all(|&byte| byte == UNWRITTEN)
    }
}

/// What the requests of one call share. The input and its mask are as large as they say, or no request has room for a
/// result.
#[derive(Debug)]
struct Shared {
    scope: i32,
    input: Input,
    /// What the input points to, for the messages.
    #[expect(dead_code, reason = "it is only printed")]
    mask: Option<Input>,
    window: Window,
    options: Options,
    results: u128,
}

impl Shared {
    fn call(&self, request: &mut Request) -> Status {
        let (Self { input, window, options, .. }, op, output) = (self, request.op, &request.output());
        // SAFETY: the buffers are as large as the arguments say, or `output.len` is 0 and nothing may be touched.
        let status = unsafe {
            match self.scope {
                abi::GLOBAL => matreduce_global(op, input, output, options),
                abi::PER_ROW => matreduce_per_row(op, input, output, options),
                abi::PER_COL => matreduce_per_col(op, input, output, options),
                _ => matreduce_per_window(op, input, window, output, options),
            }
        };
        self.check(status, request);
        status
    }

    fn call_together(&self, scope: i32, with_window: bool, requests: &mut [Request]) -> Status {
        let (ops, outputs): (Vec<_>, Vec<_>) =
            requests.iter_mut().map(|request| (request.op, request.output())).unzip();
        let window = with_window.then_some(&self.window);
        let (input, options, count, mut bytes) = (&self.input, &self.options, ops.len(), 1);
        // SAFETY: both lists have the given length, and no buffer is touched.
        let prepared = unsafe {
            matreduce_prepare(scope, input, window, ops.as_ptr(), outputs.as_ptr(), count, options, &mut bytes)
        };
        assert!(requests.iter().all(Request::is_unwritten), "preparing has written: {self:?}");
        // SAFETY: as in `call`, and both lists have the given length.
        let status =
            unsafe { matreduce_statistics(scope, input, window, ops.as_ptr(), outputs.as_ptr(), count, options) };
        assert_eq!((prepared, bytes), (status, usize::from(status != abi::OK)), "{self:?}");
        requests.iter().for_each(|request| self.check(status, request));
        status
    }

    fn check(&self, status: Status, request: &Request) {
        let arguments = (self, request.op, &request.output);
        match status {
            abi::OK => assert_eq!(request.output.len as u128, self.results, "{arguments:?}"),
            abi::ERROR_ARGUMENT | abi::ERROR_OUTPUT_TOO_SMALL | abi::ERROR_EMPTY | abi::ERROR_UNSUPPORTED => {
                assert!(request.is_unwritten(), "a refused call has written: {arguments:?}");
            }
            _ => panic!("status {status}: {arguments:?}"),
        }
    }
}

fn call(source: &mut Unstructured) -> Result<()> {
    let scope = source.int_in_range(abi::GLOBAL..=6)?.min(abi::PER_WINDOW);
    let request_count = *source.choose(&[1, 1, 1, 2, 2, 2, 3, 5, 16, 17, 0])?;
    let (input, window) = (input(source)?, window(source)?);
    let (mask, nesting) = (mask(source, &input)?, source.arbitrary::<u8>()?);
    let options = Options {
        backend: *source.choose(&[abi::BACKEND_AUTO, abi::BACKEND_CPU, abi::BACKEND_CPU, -1])?,
        flags: flags(source, abi::SKIP_NAN | abi::ASYNC | abi::KEEP_SQUARES)?,
        threads: source.int_in_range(0..=3)?,
        workspace: std::ptr::without_provenance_mut(*source.choose(&[0, 0, 1, 256])?),
        workspace_bytes: *source.choose(&[0, usize::MAX])?,
        ..Default::default()
    };
    let input_size = size_of_dtype(input.dtype);
    let lead = *source.choose(&[0, 0, 0, input_size, 3 * input_size, 1])?;
    let (mut nodata, mut border_value) = (Buffer::value(source, input_size)?, Buffer::value(source, input_size)?);
    let (given_scope, is_window_misplaced) = match source.arbitrary::<u8>()? {
        254 => (*source.choose(&[0, 5, -1, i32::MAX])?, false),
        other => (scope, other == 255),
    };

    let mask_bytes =
        mask.map_or(Some(Buffer::default()), |mask| Buffer::new(size_of_dtype(mask.dtype), &axes(&mask), 0));
    let axes = axes(&input);
    let [batch, rows, cols, channels] = axes.map(|(len, _)| len);
    let (mut out_rows, mut out_cols) = (1, 1);
    let mut covered = [rows, cols];
    match scope {
        abi::GLOBAL => {}
        abi::PER_ROW => (out_rows, covered[0]) = (rows, 1),
        abi::PER_COL => (out_cols, covered[1]) = (cols, 1),
        _ => {
            let status = matreduce_window_shape(rows, cols, &window, &mut out_rows, &mut out_cols);
            assert_ne!(status, abi::ERROR_INTERNAL);
            let most = if window.border == 0 { covered } else { [usize::MAX; 2] };
            covered = [most[0].min(window.rows), most[1].min(window.cols)];
        }
    }
    let results = product(&[batch, out_rows, out_cols, channels]);
    let reads = results.saturating_mul(product(&covered).max(1)).saturating_mul(request_count.max(1));
    let data = if reads <= MOST_READS && mask_bytes.is_some() { Buffer::new(input_size, &axes, lead) } else { None };
    let shape = data.is_some().then(|| if results == 0 { (0, 0) } else { (batch * out_rows, out_cols * channels) });
    let mut singles = (0..request_count).map(|_| Request::new(source, shape)).collect::<Result<Vec<_>>>()?;
    let mut together = singles.clone();

    let (mut data, pattern) = (data.unwrap_or_else(Buffer::token), source.bytes(source.len())?);
    let mut mask_bytes = mask_bytes.unwrap_or_else(Buffer::token);
    data.fill_with(pattern.iter().copied());
    mask_bytes.fill_with(pattern.iter().rev().map(|byte| byte & 0x81));
    let before = [data.clone(), mask_bytes.clone()];

    let mut mask = mask.map(|mask| Input { data: mask_bytes.pointer(), ..mask });
    match (&mut mask, nesting) {
        (Some(mask), 254) => mask.nodata = nodata.pointer(),
        (Some(mask), 255) => mask.mask = &input,
        _ => {}
    }
    let input = Input { data: data.pointer(), nodata: nodata.pointer(), ..input }.under(&mask);
    let window = Window { border_value: border_value.pointer(), ..window };
    let shared = Shared { scope, input, mask, window, options, results };

    let accepted = singles.iter_mut().map(|request| shared.call(request)).filter(|&status| status == abi::OK).count();
    let status = shared.call_together(given_scope, (scope == abi::PER_WINDOW) != is_window_misplaced, &mut together);
    let is_valid = (1..=16).contains(&request_count) && given_scope == scope && !is_window_misplaced;
    assert_eq!(status == abi::OK, is_valid && accepted == singles.len(), "status {status}: {shared:?}");
    for (single, joint) in singles.iter().zip(&together) {
        assert!(status != abi::OK || single.buffers == joint.buffers, "op {} differs: {shared:?}", single.op);
    }
    assert!([data, mask_bytes] == before, "the input has changed: {shared:?}");
    Ok(())
}
