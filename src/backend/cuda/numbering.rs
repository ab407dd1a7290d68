//! The numbers of PTX's registers and labels. The build script shares this file.
//!
//! Kernels have much code in common, but nvcc numbers it differently in each. Counted back from the newest of their
//! kind, the numbers agree, and the modules of a traversal compress to a 25th together.

use std::io::{self, Write};

/// A name is one of these and a number.
const PREFIXES: [&[u8]; 7] = [b"%rs", b"%r", b"%d", b"%e", b"%f", b"%p", b"$"];

/// How many names of each kind a function has used so far.
pub type Counts = [usize; PREFIXES.len()];

/// Copies PTX with other numbers. `renumber` gets the counts, which are 0 at the start of a function, the kind of a name,
/// and its digits, among which a label may have an underscore.
pub fn rewrite<'a>(
    ptx: &'a [u8],
    to: &mut impl Write,
    mut renumber: impl FnMut(&mut Counts, usize, &'a [u8]) -> usize,
) -> io::Result<()> {
    let mut counts = Counts::default();
    for mut rest in ptx.split_inclusive(|&byte| byte == b'\n') {
        if rest.starts_with(b".func") || rest.starts_with(b".visible") {
            counts = Counts::default();
        }
        while let Some((start, kind)) = (0..rest.len()).find_map(|start| Some((start, kind_of(&rest[start..])?))) {
            let (before, digits) = rest.split_at(start + PREFIXES[kind].len());
            let len = digits.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'_').count();
            to.write_all(before)?;
            write!(to, "{}", renumber(&mut counts, kind, &digits[..len]))?;
            rest = &digits[len..];
        }
        to.write_all(rest)?;
    }
    Ok(())
}

fn kind_of(text: &[u8]) -> Option<usize> {
    let is_name = |prefix: &&[u8]| text.strip_prefix(*prefix).and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit);
    if matches!(text[0], b'%' | b'$') { PREFIXES.iter().position(is_name) } else { None }
}

/// What the numbers of some PTX say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    /// Each kind's names count up from 1, in the order in which they first appear.
    #[allow(dead_code, reason = "for the build script")]
    InOrder,
    /// 0 for a name that is new, 1 for the newest before it, and so on.
    Backwards,
}

/// Copies PTX from one form to the other.
pub fn turn(ptx: &[u8], from: Numbers, to: &mut impl Write) -> io::Result<()> {
    rewrite(ptx, to, |counts, kind, digits| {
        let number = digits.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0'));
        let turned = counts[kind] + 1 - number;
        counts[kind] += usize::from(if from == Numbers::Backwards { number } else { turned } == 0);
        turned
    })
}
