//! The line that `MATREDUCE_LOG=1` prints for each call.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

use arrayvec::ArrayString;

use super::environment;

/// Names that do not fit are left out. With the rest of the line, it stays within one atomic write to a pipe.
type Names = ArrayString<512>;

/// The kernels that a call's pieces used, each once, joined by `+`.
#[derive(Default)]
pub struct Trace(RefCell<Names>);

impl Trace {
    /// Takes names that are joined by `+`.
    #[inline]
    pub fn add(&self, kernels: &dyn Display) {
        if environment::logs() {
            self.merge(kernels);
        }
    }

    #[cold]
    fn merge(&self, kernels: &dyn Display) {
        let (mut known, mut new) = (self.0.borrow_mut(), Names::new());
        let _ = write!(new, "{kernels}");
        for name in new.split('+') {
            if !known.split('+').any(|other| other == name) && name.len() < known.remaining_capacity() {
                let separator = if known.is_empty() { "" } else { "+" };
                let _ = write!(known, "{separator}{name}");
            }
        }
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.borrow())
    }
}

#[inline]
pub fn call(backend: &str, kernels: impl Display, shape: &impl Display) {
    if environment::logs() {
        print(format_args!("matreduce: {backend} {kernels} {shape}\n"));
    }
}

/// One `write`, so that threads never mix their lines, and without the lock of Rust's `stderr`.
#[cold]
fn print(text: fmt::Arguments) {
    let mut line = ArrayString::<1024>::new();
    let _ = line.write_fmt(text);
    // SAFETY: the pointer and the length are the line's.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_names_each_kernel_once() {
        let trace = Trace::default();
        for kernels in ["contiguous:lines+exact:unsettled", "contiguous:lines+exact:unsettled", "contiguous:chunks"] {
            trace.merge(&kernels);
        }
        assert_eq!(trace.to_string(), "contiguous:lines+exact:unsettled+contiguous:chunks");
    }
}
