//! The line that `MATREDUCE_LOG=1` prints for each call.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

use arrayvec::ArrayString;

use super::environment;

/// Each name once, joined by `+`. Those that do not fit are left out, so that a line stays within one atomic write to a
/// pipe.
#[derive(Default)]
struct Names<const BYTES: usize>(RefCell<ArrayString<BYTES>>);

impl<const BYTES: usize> Names<BYTES> {
    /// Takes names that are joined by `+`.
    #[cold]
    fn merge(&self, names: &dyn Display) {
        let (mut known, mut new) = (self.0.borrow_mut(), ArrayString::<BYTES>::new());
        let _ = write!(new, "{names}");
        for name in new.split('+') {
            if !known.split('+').any(|other| other == name) && name.len() < known.remaining_capacity() {
                let separator = if known.is_empty() { "" } else { "+" };
                let _ = write!(known, "{separator}{name}");
            }
        }
    }
}

/// The kernels that a GPU call's pieces used, and the forms in which those were loaded.
#[derive(Default)]
pub struct Trace {
    kernels: Names<512>,
    forms: Names<32>,
}

impl Trace {
    /// Takes names that are joined by `+`.
    #[inline]
    pub fn add(&self, kernels: &dyn Display) {
        if environment::logs() {
            self.kernels.merge(kernels);
        }
    }

    #[inline]
    pub fn add_form(&self, name: impl FnOnce() -> &'static str) {
        if environment::logs() {
            self.forms.merge(&name());
        }
    }

    #[inline]
    pub fn log(&self, shape: &impl Display) {
        call("cuda", self.kernels.0.borrow(), &format_args!("{shape}, from {}", self.forms.0.borrow()));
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
            trace.kernels.merge(&kernels);
        }
        assert_eq!(trace.kernels.0.borrow().as_str(), "contiguous:lines+exact:unsettled+contiguous:chunks");
    }
}
