//! Fills the argument structs of the general calls. Each buffer is exactly as large as its arguments say, so
//! AddressSanitizer sees an accepted call that reaches outside. No call may panic, and a refused one writes nothing.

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
    safe fn matreduce_window_shape(rows: usize, cols: usize, window: &Window, _: &mut usize, _: &mut usize) -> Status;
}

/// A call that needs more is given no room for results, so it still meets the checks, and must be refused.
const MOST_BYTES: u128 = 1 << 20;
/// Counts each element of each result: broadcasts and overlapping windows read far more than a buffer holds.
const MOST_READS: u128 = 1 << 19;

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

#[derive(Default)]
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

    fn pointer<T>(&mut self) -> *mut T {
        if self.bytes.is_empty() { null_mut() } else { self.bytes.as_mut_ptr().wrapping_add(self.origin).cast() }
    }
}

fn call(source: &mut Unstructured) -> Result<()> {
    let (op, scope, wanted) = (source.int_in_range(0..=6)?, source.int_in_range(0..=5)?, source.int_in_range(0..=3)?);
    let (mut input, window) = (input(source)?, window(source)?);
    let mut output = Output { dtype: source.int_in_range(0..=13)?, flags: flags(source, 0)?, ..Default::default() };
    let (input_size, output_size) = (size_of_dtype(input.dtype), size_of_dtype(output.dtype));
    output.row_stride_bytes = stride(source, output_size)?;
    let options = Options {
        backend: *source.choose(&[abi::BACKEND_AUTO, abi::BACKEND_CPU, abi::BACKEND_CPU, -1])?,
        flags: flags(source, abi::SKIP_NAN | abi::ASYNC)?,
        threads: source.int_in_range(0..=3)?,
        ..Default::default()
    };
    let lead = *source.choose(&[0, 0, 0, input_size, 3 * input_size, 1])?;

    let axes = axes(&input);
    let [batch, rows, cols, channels] = axes.map(|(len, _)| len);
    let (mut out_rows, mut out_cols) = (1, 1);
    let mut covered = [rows, cols];
    match scope {
        0 => {}
        1 => (out_rows, covered[0]) = (rows, 1),
        2 => (out_cols, covered[1]) = (cols, 1),
        _ => {
            let status = matreduce_window_shape(rows, cols, &window, &mut out_rows, &mut out_cols);
            assert_ne!(status, abi::ERROR_INTERNAL);
            covered = [rows.min(window.rows), cols.min(window.cols)];
        }
    }
    let results = product(&[batch, out_rows, out_cols, channels]);
    let buffers = (results.saturating_mul(product(&covered).max(1)) <= MOST_READS).then(|| {
        let (rows, row_len) = if results == 0 { (0, 0) } else { (batch * out_rows, out_cols * channels) };
        let pitch =
            if output.row_stride_bytes == 0 { (row_len * output_size) as isize } else { output.row_stride_bytes };
        Some([
            Buffer::new(input_size, &axes, lead)?,
            Buffer::new(output_size, &[(rows, pitch as i128), (row_len, output_size as i128)], 0)?,
            Buffer::new(8, &[(rows * row_len, 8)], 0)?,
        ])
    });
    let [mut data, mut values, mut indices] = match buffers.flatten() {
        Some(buffers) => {
            output.len = results as usize;
            buffers
        }
        None => [(); 3].map(|()| Buffer { bytes: vec![UNWRITTEN; 8], origin: 0 }),
    };

    let pattern = source.bytes(source.len())?;
    data.bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(byte, value)| *byte = *value);
    let before = data.bytes.clone();
    input.data = data.pointer();
    output.values = if wanted == 3 { null_mut() } else { values.pointer() };
    output.indices = if wanted < 2 { null_mut() } else { indices.pointer() };

    // SAFETY: the buffers are as large as the arguments say, or `output.len` is 0 and nothing may be touched.
    let status = unsafe {
        match scope {
            0 => matreduce_global(op, &input, &output, &options),
            1 => matreduce_per_row(op, &input, &output, &options),
            2 => matreduce_per_col(op, &input, &output, &options),
            _ => matreduce_per_window(op, &input, &window, &output, &options),
        }
    };
    let arguments = (op, scope, &input, &window, &output, &options);
    assert!(data.bytes == before, "the input has changed: {arguments:?}");
    match status {
        abi::OK => assert_eq!(output.len as u128, results, "{arguments:?}"),
        abi::ERROR_ARGUMENT | abi::ERROR_OUTPUT_TOO_SMALL | abi::ERROR_EMPTY | abi::ERROR_UNSUPPORTED => {
            let unwritten = values.bytes.iter().chain(&indices.bytes).all(|&byte| byte == UNWRITTEN);
            assert!(unwritten, "a refused call has written: {arguments:?}");
        }
        _ => panic!("status {status}: {arguments:?}"),
    }
    Ok(())
}
