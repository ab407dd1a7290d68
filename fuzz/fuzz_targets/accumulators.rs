//! Edits the bytes of real accumulators, and mostly mends their checksums, so that the edits reach the reader. No call
//! may panic, a refused one changes nothing, and what the reader accepts must stay acceptable through any merge.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/suite/abi.rs"]
mod abi;

use abi::{Accumulator, ERROR_ARGUMENT, ERROR_EMPTY, ERROR_UNSUPPORTED, Input, OK, Options, Output, Status};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use matreduce as _;
use std::ptr::null_mut;

unsafe extern "C" {
    fn matreduce_accumulate(_: &Input, index: i64, cols: usize, _: &mut Accumulator, len: usize, _: &Options)
    -> Status;
    fn matreduce_finish(op: i32, accumulator: &Accumulator, output: &Output) -> Status;
    safe fn matreduce_merge(into: &mut Accumulator, from: &Accumulator) -> Status;
    safe fn matreduce_accumulator_count(accumulator: &Accumulator, count: &mut u64) -> Status;
}

const EMPTY: Accumulator = Accumulator([0; _]);
/// Offsets in both formats.
const FORMAT: usize = 8;
const SUM: usize = 64;
const SQUARES: usize = 336;
const RESERVED: usize = 872;
const CHECKSUM: usize = 1020;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(&mut Unstructured::new(bytes)).expect("numbers are zero once the bytes run out");
});

/// The element type of the parts, and the flags that most of them have.
type Kind = (i32, u32);

/// Adds a few elements, and gives the status.
fn add_part(source: &mut Unstructured, (dtype, usual_flags): Kind, accumulator: &mut Accumulator) -> Result<Status> {
    let elements: [u64; 3] = source.arbitrary()?;
    let (cols, first_index) = (source.int_in_range(0..=elements.len())?, source.arbitrary::<u8>()?);
    let input = Input { data: elements.as_ptr().cast(), dtype, rows: 1, cols, ..Default::default() };
    let flags = usual_flags ^ *source.choose(&[0, 0, 0, abi::SKIP_NAN, abi::SKIP_NAN, abi::KEEP_SQUARES])?;
    let options = Options { flags, ..Default::default() };
    // SAFETY: no element is wider than a word.
    Ok(unsafe { matreduce_accumulate(&input, first_index.into(), 0, accumulator, 1, &options) })
}

fn forged(source: &mut Unstructured, kind: Kind) -> Result<Accumulator> {
    let mut accumulator = EMPTY;
    assert_eq!(add_part(source, kind, &mut accumulator)?, OK);
    // Counts and sums near their limits.
    for _ in 0..*source.choose(&[0, 0, 0, 60, 61, 62])? {
        let copy = accumulator;
        matreduce_merge(&mut accumulator, &copy);
    }
    let (edits, mends) = (source.int_in_range(0..=6)?, source.int_in_range(0..=15)? < 15);
    for _ in 0..edits {
        let end = *source.choose(&[SUM, SUM, SQUARES, RESERVED, RESERVED, size_of::<Accumulator>()])?;
        let (start, len) = (source.int_in_range(0..=end - 1)?, source.int_in_range(1..=8)?);
        let run = &mut accumulator.0[start..end];
        match source.arbitrary()? {
            Some(byte) => run.fill(byte),
            None => source.fill_buffer(&mut run[..len.min(end - start)])?,
        }
    }
    if edits > 0 && mends {
        let checksum = crc32fast::hash(&accumulator.0[..CHECKSUM]);
        accumulator.0[CHECKSUM..].copy_from_slice(&checksum.to_le_bytes());
    }
    Ok(accumulator)
}

/// The count, or why the bytes are refused. Every op must come to the same verdict.
fn read(accumulator: &Accumulator, output_dtype: i32) -> Result<u64, Status> {
    const UNWRITTEN: u64 = 0xa5a5_a5a5_a5a5_a5a5;
    let mut count = UNWRITTEN;
    let verdict = matreduce_accumulator_count(accumulator, &mut count);
    assert!([OK, ERROR_ARGUMENT, ERROR_UNSUPPORTED].contains(&verdict) && (verdict == OK) == (count < 1 << 63));
    let is_float = |dtype| (1..=4).contains(&dtype);
    let output_fits = is_float(output_dtype) || !is_float(accumulator.0[12].into());
    for op in 1..=13 {
        let (is_extreme, is_count, needs_squares) = ([1, 2, 5].contains(&op), op == 6, op > 6);
        let is_total = [3, 6, 11, 12].contains(&op);
        let (mut value, mut index) = (UNWRITTEN, UNWRITTEN);
        let (values, indices) =
            ((&raw mut value).cast(), if is_extreme { (&raw mut index).cast() } else { null_mut() });
        let output = Output { values, dtype: output_dtype, len: 1, indices, ..Default::default() };
        // SAFETY: no result is wider than a word.
        let status = unsafe { matreduce_finish(op, accumulator, &output) };
        let expected = match verdict {
            OK if *accumulator == EMPTY && !is_total => ERROR_EMPTY,
            OK if !output_fits && !is_count => ERROR_ARGUMENT,
            OK if needs_squares && accumulator.0[FORMAT] == 1 => ERROR_ARGUMENT,
            _ => verdict,
        };
        assert_eq!(status, expected, "op {op}");
        assert!(status == OK || [value, index] == [UNWRITTEN; 2], "a refused call has written");
        if status == OK && needs_squares && output_dtype == 2 {
            assert!(value >> 63 == 0, "op {op} is negative");
        }
    }
    if verdict == OK { Ok(count) } else { Err(verdict) }
}

fn merged(into: &Accumulator, from: &Accumulator) -> Option<Accumulator> {
    let mut total = *into;
    match matreduce_merge(&mut total, from) {
        OK => return Some(total),
        ERROR_ARGUMENT | ERROR_UNSUPPORTED => assert!(total == *into, "a refused merge has written"),
        status => panic!("a merge gave the status {status}"),
    }
    None
}

fn check(source: &mut Unstructured) -> Result<()> {
    let (dtype, output_dtype) = (source.int_in_range(1..=12)?, source.int_in_range(1..=12)?);
    let kind = (dtype, *source.choose(&[0, abi::KEEP_SQUARES])?);
    let (a, b) = (forged(source, kind)?, forged(source, kind)?);
    let counts = [a, b].map(|accumulator| read(&accumulator, output_dtype));
    assert!(merged(&EMPTY, &a) == counts[0].is_ok().then_some(a), "accepted bytes are not written back as they were");

    let total = merged(&a, &b);
    assert!(total == merged(&b, &a), "the order of a merge matters");
    if let Some(total) = total {
        assert_eq!(read(&total, output_dtype), Ok(counts[0].unwrap() + counts[1].unwrap()));
    }

    let mut grown = a;
    match add_part(source, kind, &mut grown)? {
        OK => assert!(read(&grown, output_dtype).unwrap() >= counts[0].unwrap()),
        ERROR_ARGUMENT | ERROR_UNSUPPORTED => assert!(grown == a, "a refused part has been added"),
        status => panic!("a part gave the status {status}"),
    }
    Ok(())
}
